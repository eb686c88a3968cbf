// Programs that change files.
import { type Catalogue, type Entry, named, type Review } from "../entry.js";
import { isInGitFolder } from "../paths/protected.js";
import { isInside, joinSuffix, statOf, walk } from "../paths/resolve.js";
import { checkCopies, checkMovedLink, checkMoves, checkNewLink, placements } from "../programs/copies.js";
import { checkDates } from "../programs/dates.js";
import { checkMode, checkRemoval } from "../programs/destructive.js";

const writer = (options: string, more?: Entry): Entry => ({
  needs: "write",
  options,
  operands: "write...",
  ...more,
});
const PLACING = "t|target-directory=write T|no-target-directory f|force v|verbose";

/** With `exec`, any program could do the same, so only a root's own repository is kept from it. */
function checkNoRepositoryBelow(review: Review, followLast: boolean): void {
  for (const operand of review.operands) {
    const path = review.resolve(operand, followLast);
    if (review.isRefused || path === undefined || path !== review.resolve(operand)) continue;
    const found = review.bounds.grants("exec")
      ? review.bounds.config.roots
          .map((root) => joinSuffix(root, "/.git"))
          .find((own) => isInside(own, path) && statOf(own))
          ?.slice(path.length)
      : walk(path).find(({ suffix }) => isInGitFolder(suffix))?.suffix;
    if (found) review.refuse("path", operand, `holds ${found.slice(1)}, which only git may change`);
  }
}

/** Each folder in which one mktemp or another would make its file. With `exec`, any program may make one anywhere. */
function checkTemporary(review: Review): void {
  if (review.bounds.grants("exec")) return;
  const [template] = review.operands;
  const given = [...review.values("p"), ...review.values("tmpdir")].filter(Boolean);
  const isRelative = template === undefined || ["p", "tmpdir", "t"].some((name) => review.has(name));
  const usesDefault = review.has("t") || (isRelative && given.length === 0);
  const folders = [...given, ...(usesDefault ? [review.bounds.environment()["TMPDIR"] || "/tmp"] : [])];
  const name = (template ?? "tmp.XXXXXXXXXX") + (review.values("suffix").at(-1) ?? "");
  for (const folder of folders) review.path("write", `${folder}/${name}`);
  // BSD's reads a template from the working folder even so.
  if (template !== undefined && (!isRelative || template.includes("/"))) review.path("write", name);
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
  touch: writer("a m c|no-create d|date= t= r|reference=stat", {
    check: (review) => checkDates(review, review.values("d")),
  }),
  mktemp: {
    needs: "nothing",
    listedUnder: "write",
    options: "d|directory q|quiet u|dry-run t p= tmpdir=? suffix=",
    operands: "text",
    check: checkTemporary,
  },
  tee: writer("a|append i|ignore-interrupts p"),
  truncate: writer("s|size= c|no-create r|reference=stat"),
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
      check(review) {
        const isRecursive = review.has("r") || review.has("a");
        checkCopies(review, placements(review), isRecursive, isRecursive || review.has("P"));
        // To BSD's cp, -r follows links and -R does not. To the others they are the same.
        for (const { spelling, index } of review.command.options) {
          if (spelling === "-r") {
            review.start.replace(
              index,
              review.argv[index]!.replace(/^-[^t]*/, (flags) => flags.replaceAll("r", "R")),
            );
          }
        }
      },
    },
  ),
  mv: writer(`${PLACING} n|no-clobber u|update i|interactive`, {
    operands: "text...",
    check: (review) => checkMoves(review, placements(review)),
  }),
  ln: writer(`${PLACING} s|symbolic n|no-dereference r|relative`, {
    operands: "text...",
    check(review) {
      for (const [source, target] of placements(review)) {
        const link = review.path("remove", target);
        if (!review.has("s")) {
          // A hard link is a second way to read and write its file.
          review.path("write", source);
          review.path("read", source);
          checkMovedLink(review, source, target);
        } else if (review.has("r")) review.path("read", source);
        else if (link !== undefined) checkNewLink(review, link, source);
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
