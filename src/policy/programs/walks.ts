// What a program that reads a whole tree would meet there and must not read.
import type { Probe, Review } from "../entry.js";
import { type Found, joinSuffix, statOf, UNDECODABLE, walk } from "../paths/resolve.js";

/** That many take a few milliseconds. */
const ENTRIES_PER_TURN = 2000;

export const escapeGlob = (name: string): string => name.replace(/[*?[\]{}\\]/g, "\\$&");

export interface Walker {
  /** What it does with a link below its folder. `files`: it reads one that leads to a file, and enters none. */
  links: "unread" | "files" | "followed";
  /** A link that leads out of the roots is left to it. */
  mayLeaveRoots?: boolean;
  enters?(found: Found): boolean;
  /** Hears of each entry that it may read. */
  onReadable?(found: Found): void;
}

/**
 * The paths below `word`, spelt as the program would, that it must skip: hidden ones, and links that lead to them.
 * A link that leads out of the roots is among them if it is only to a file, and is refused where all are followed.
 */
export const findUnreadable = (review: Review, word: string, walker: Walker): string[] =>
  Array.from(search(review, word, walker).filter((path) => path !== undefined));

/**
 * The same for each folder of a command that is about to start. A large tree then stalls neither the host nor the
 * timeout.
 */
export async function findUnreadableInTurns(
  review: Review,
  words: readonly string[],
  walker: Walker,
  { pause }: Probe,
): Promise<string[][]> {
  const found = words.map((): string[] => []);
  for (const [index, word] of words.entries()) {
    for (const path of search(review, word, walker)) {
      if (path === undefined) await pause();
      else found[index]!.push(path);
    }
  }
  return found;
}

/** Gives undefined wherever a pause is due. */
function* search(
  review: Review,
  word: string,
  walker: Walker,
  seen = new Set<string>(),
): Generator<string | undefined> {
  const { hidden } = review.bounds;
  const folder = review.path("tree", word);
  if (folder === undefined || review.isRefused || seen.has(folder)) return;
  seen.add(folder);
  let [isHidden, entries] = [false, 0];

  for (const found of walk(folder, (found) => !isHidden && walker.enters?.(found) !== false)) {
    if (++entries % ENTRIES_PER_TURN === 0) yield undefined;
    const { suffix, entry } = found;
    const isRead = entry.isSymbolicLink() && walker.links !== "unread";
    if (suffix.includes(UNDECODABLE) && (isRead || entry.isDirectory())) {
      review.needExec("path", joinSuffix(word, suffix), "is not UTF-8 and cannot be checked");
    }
    const path = joinSuffix(folder, suffix);
    const target = isRead ? review.resolve(path) : path;
    isHidden = hidden.has(path) || (isRead && target !== undefined && hidden.has(target));
    const leadsOut = isRead && (target === undefined || !review.mayRead(target));
    if (leadsOut && walker.mayLeaveRoots && !isHidden) continue;
    if (isHidden || (leadsOut && walker.links === "files")) yield joinSuffix(word, suffix);
    else if (!isRead || walker.links === "files") walker.onReadable?.(found);
    else if (statOf(path)?.isFile()) {
      review.path("read", joinSuffix(word, suffix));
      walker.onReadable?.(found);
    } else if (statOf(path) && walker.enters?.(found) !== false) {
      yield* search(review, joinSuffix(word, suffix), walker, seen);
    }
  }
}
