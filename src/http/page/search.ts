// Finds flags by what a person types: a spelling, a name in plain words, or words from a description.
import type { FormFlag } from "../protocol.js";

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[^\s_-]+/g) ?? [];

/** How well a flag fits the query, where 0 is best. -1 where it does not fit. */
export function rank({ spellings, description }: FormFlag, query: string): number {
  const words = wordsOf(query);
  const phrase = words.join(" ");
  const names = spellings.map((spelling) => wordsOf(spelling).join(" "));
  const holdsEveryWord = (text: string): boolean => words.every((word) => text.includes(word));
  // `-H` means that flag, and not every description that has an h in it.
  const isSpelling = query.startsWith("-");
  return [
    spellings.includes(query) || spellings.includes(`-${query}`),
    names.includes(phrase),
    names.some((name) => name.startsWith(phrase)),
    !/^-.$/.test(query) && names.some(holdsEveryWord),
    !isSpelling && holdsEveryWord(`${names.join(" ")} ${description.toLowerCase()}`),
  ].indexOf(true);
}
