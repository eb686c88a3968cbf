// How `set -x` shows words.

const NEEDS_QUOTES = /^$|[ \t\n'"\\|&;()<>!{}*[?\]^$`]|^#|(^|[=:])~/;
// oxlint-disable-next-line no-control-regex -- these are what it spells out
const CONTROL = /[\x01-\x1f\x7f]/g;
const LETTERS: Readonly<Record<number, string>> = { 7: "a", 8: "b", 11: "v", 12: "f", 13: "r", 27: "E" };

export function showWord(word: string): string {
  if (word === "'") return "\\'";
  if (NEEDS_QUOTES.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  const escaped = word.replace(CONTROL, (character) => {
    const code = character.charCodeAt(0);
    return `\\${LETTERS[code] ?? code.toString(8).padStart(3, "0")}`;
  });
  return escaped === word ? word : `$'${escaped}'`;
}

export const showAssignment = (name: string, value: string): string => `${name}=${value && showWord(value)}`;
