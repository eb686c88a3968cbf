// Programs that change files.
import { basename } from "node:path";

import { type Catalogue, type Entry, named, type Review } from "../entry.js";
import { GIT_FOLDER } from "../paths/protected.js";
import { parentOf, statOf, UNDECODABLE, walk } from "../paths/resolve.js";
import { checkMode, checkRemoval } from "../programs/destructive.js";

const writer = (options: string, more?: Entry): Entry => ({
  needs: "write",
  options,
  operands: "write...",
  ...more,
});
const PLACING = "t|target-directory=write T|no-target-directory f|force v|verbose";

/** Pairs each source of cp, mv or ln with the path that it would get. */
function placements(review: Review): [source: string, target: string][] {
  const named = review.values("t").at(-1) ?? (review.operands.length === 1 ? "." : undefined);
  const destination = named ?? review.operands.at(-1);
  if (destination === undefined) return [];
  const sources = named === undefined ? review.operands.slice(0, -1) : review.operands;
  const keepsLink = review.command.words[0] === "ln" && review.has("n");
  const isFolder = statOf(review.resolve(destination) ?? "")?.isDirectory();
  const isInto = named !== undefined || (isFolder && !review.has("T"));
  const into = sources.map((source): [string, string] => [
    source,
    `${destination}/${basename(source).replace(/^\.\.$/, ".")}`,
  ]);
  const onto = sources.map((source): [string, string] => [source, destination]);
  return !isInto ? onto : keepsLink ? into.concat(onto) : into;
}

/** A copy writes through any link that is already in its way, so each target is checked. */
export function checkCopies(
  review: Review,
  pairs: readonly (readonly [string, string])[],
  isRecursive: boolean,
): void {
  const copiedLinks = new Set<string | undefined>();
  const write = (target: string, isLink: boolean): void => {
    const path = review.path(isLink ? "remove" : "write", target);
    if (path && (copiedLinks.has(path) || target.includes(UNDECODABLE))) {
      review.refuse("path", target, "cannot be checked before the copy is made; copy one folder at a time");
    }
    if (isLink) copiedLinks.add(path);
  };
  for (const [source, target] of pairs) {
    const path = review.path("tree", source);
    write(target, false);
    if (path !== review.resolve(source, false)) copiedLinks.add(review.path("remove", target));
    if (!isRecursive || path === undefined) continue;
    for (const { suffix, isLink } of walk(path)) {
      if (review.isRefused) return;
      write(target + suffix, isLink);
    }
  }
}

function checkNoRepositoryBelow(review: Review, followLast: boolean): void {
  for (const operand of review.operands) {
    const path = review.resolve(operand, followLast);
    if (review.isRefused || path === undefined || path !== review.resolve(operand)) continue;
    const found = walk(path).find(({ suffix }) => GIT_FOLDER.test(suffix));
    if (found) review.refuse("path", operand, `holds ${found.suffix.slice(1)}, which only git may change`);
  }
}

export const WRITERS: Catalogue = {
  mkdir: writer("p|parents m|mode= v|verbose", {
    check(review) {
      // -p also makes the folders that a later `..` leaves again.
      for (const operand of review.operands) {
        for (const { index } of operand.slice(0, 4096).matchAll(/\/\.\.(?=\/|$)/g)) {
          review.path("write", operand.slice(0, index));
        }
      }
    },
  }),
  touch: writer("a m c|no-create d|date= t= r|reference=read"),
  tee: writer("a|append i|ignore-interrupts p"),
  truncate: writer("s|size= c|no-create r|reference=read"),
  rmdir: writer("p|parents v|verbose ignore-fail-on-non-empty", {
    operands: "remove...",
    check(review) {
      if (!review.has("p")) return;
      for (const operand of review.operands) review.path("remove", /^\/*[^/]*/.exec(operand)![0]);
    },
  }),
  rm: writer("f|force r|R|recursive d|dir v|verbose i I one-file-system preserve-root", {
    operands: "remove...",
    check(review) {
      checkRemoval(review);
      if (review.has("r")) checkNoRepositoryBelow(review, false);
    },
  }),
  // A mode such as -x looks like an option. One such as 755 passes as the name of a file in the working folder.
  chmod: writer("R|recursive c|changes f|silent|quiet v|verbose r w x X", {
    check(review) {
      checkMode(review);
      if (!review.has("R")) return;
      for (const operand of review.operands) review.path("remove", `${operand}/`);
      checkNoRepositoryBelow(review, true);
    },
  }),
  cp: writer(
    `${PLACING} r|R|recursive a|archive p preserve=? n|no-clobber u|update P|no-dereference i|interactive`,
    {
      operands: "text...",
      bsd: "r",
      check: (review) => checkCopies(review, placements(review), review.has("r") || review.has("a")),
    },
  ),
  mv: writer(`${PLACING} n|no-clobber u|update i|interactive`, {
    operands: "text...",
    check(review) {
      for (const path of placements(review).flat()) review.path("remove", path);
    },
  }),
  ln: writer(`${PLACING} s|symbolic n|no-dereference r|relative`, {
    operands: "text...",
    check(review) {
      for (const [source, target] of placements(review)) {
        const link = review.path("remove", target);
        // A hard link is a second way to write its file.
        if (!review.has("s")) review.path("write", source);
        else if (review.has("r") || source.startsWith("/")) review.path("read", source);
        else if (link !== undefined) review.path("read", `${parentOf(link)}/${source}`);
      }
    },
  }),
  // Only `exec` runs these. They are here so that writing to a disk is seen.
  dd: {
    needs: "exec",
    operands: "text...",
    check(review) {
      for (const operand of review.operands) {
        if (/^[io]f=/.test(operand)) {
          review.path(operand.startsWith("o") ? "write" : "read", operand.slice(3));
        }
      }
    },
  },
  ...named("shred wipefs blkdiscard", writer("n|iterations= s|size= o|offset= t|types=", { needs: "exec" })),
};
