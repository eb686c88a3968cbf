// Programs that change files.
import { basename } from "node:path";

import { GIT_FOLDER } from "../access.js";
import type { Call } from "../call.js";
import { checkMode, checkRemoval } from "../destructive.js";
import { type Catalogue, type Entry, named } from "../entry.js";
import { parentOf, statOf, UNDECODABLE, walk } from "../paths.js";

const writer = (options: string, more?: Entry): Entry => ({
  needs: "write",
  options,
  operands: "write...",
  ...more,
});
const PLACING = "t|target-directory=write T|no-target-directory f|force v|verbose";

/** Pairs each source of cp, mv or ln with the path that it would get. */
function placements(call: Call): [source: string, target: string][] {
  const named = call.values("t").at(-1) ?? (call.operands.length === 1 ? "." : undefined);
  const destination = named ?? call.operands.at(-1);
  if (destination === undefined) return [];
  const sources = named === undefined ? call.operands.slice(0, -1) : call.operands;
  const keepsLink = call.command.words[0] === "ln" && call.has("n");
  const isFolder = statOf(call.resolve(destination) ?? "")?.isDirectory();
  const isInto = named !== undefined || (isFolder && !call.has("T"));
  const into = sources.map((source): [string, string] => [
    source,
    `${destination}/${basename(source).replace(/^\.\.$/, ".")}`,
  ]);
  const onto = sources.map((source): [string, string] => [source, destination]);
  return !isInto ? onto : keepsLink ? into.concat(onto) : into;
}

/** A copy writes through any link that is already in its way, so each target is checked. */
export function checkCopies(
  call: Call,
  pairs: readonly (readonly [string, string])[],
  isRecursive: boolean,
): void {
  const copiedLinks = new Set<string | undefined>();
  const write = (target: string, isLink: boolean): void => {
    const path = call.path(isLink ? "remove" : "write", target);
    if (path && (copiedLinks.has(path) || target.includes(UNDECODABLE))) {
      call.refuse("path", target, "cannot be checked before the copy is made; copy one folder at a time");
    }
    if (isLink) copiedLinks.add(path);
  };
  for (const [source, target] of pairs) {
    const path = call.path("tree", source);
    write(target, false);
    if (path !== call.resolve(source, false)) copiedLinks.add(call.path("remove", target));
    if (!isRecursive || path === undefined) continue;
    for (const { suffix, isLink } of walk(path)) {
      if (call.verdict.refusal) return;
      write(target + suffix, isLink);
    }
  }
}

function checkNoRepositoryBelow(call: Call, followLast: boolean): void {
  for (const operand of call.operands) {
    const path = call.resolve(operand, followLast);
    if (call.verdict.refusal || path === undefined || path !== call.resolve(operand)) continue;
    const found = walk(path).find(({ suffix }) => GIT_FOLDER.test(suffix));
    if (found) call.refuse("path", operand, `holds ${found.suffix.slice(1)}, which only git may change`);
  }
}

export const WRITERS: Catalogue = {
  mkdir: writer("p|parents m|mode= v|verbose", {
    check(call) {
      // -p also makes the folders that a later `..` leaves again.
      for (const operand of call.operands) {
        for (const { index } of operand.slice(0, 4096).matchAll(/\/\.\.(?=\/|$)/g)) {
          call.path("write", operand.slice(0, index));
        }
      }
    },
  }),
  touch: writer("a m c|no-create d|date= t= r|reference=read"),
  tee: writer("a|append i|ignore-interrupts p"),
  truncate: writer("s|size= c|no-create r|reference=read"),
  rmdir: writer("p|parents v|verbose ignore-fail-on-non-empty", {
    operands: "remove...",
    check(call) {
      if (!call.has("p")) return;
      for (const operand of call.operands) call.path("remove", /^\/*[^/]*/.exec(operand)![0]);
    },
  }),
  rm: writer("f|force r|R|recursive d|dir v|verbose i I one-file-system preserve-root", {
    operands: "remove...",
    check(call) {
      checkRemoval(call);
      if (call.has("r")) checkNoRepositoryBelow(call, false);
    },
  }),
  // A mode such as -x looks like an option. One such as 755 passes as the name of a file in the working folder.
  chmod: writer("R|recursive c|changes f|silent|quiet v|verbose r w x X", {
    check(call) {
      checkMode(call);
      if (!call.has("R")) return;
      for (const operand of call.operands) call.path("remove", `${operand}/`);
      checkNoRepositoryBelow(call, true);
    },
  }),
  cp: writer(
    `${PLACING} r|R|recursive a|archive p preserve=? n|no-clobber u|update P|no-dereference i|interactive`,
    {
      operands: "text...",
      bsd: "r",
      check: (call) => checkCopies(call, placements(call), call.has("r") || call.has("a")),
    },
  ),
  mv: writer(`${PLACING} n|no-clobber u|update i|interactive`, {
    operands: "text...",
    check(call) {
      for (const path of placements(call).flat()) call.path("remove", path);
    },
  }),
  ln: writer(`${PLACING} s|symbolic n|no-dereference r|relative`, {
    operands: "text...",
    check(call) {
      for (const [source, target] of placements(call)) {
        const link = call.path("remove", target);
        // A hard link is a second way to write its file.
        if (!call.has("s")) call.path("write", source);
        else if (call.has("r") || source.startsWith("/")) call.path("read", source);
        else if (link !== undefined) call.path("read", `${parentOf(link)}/${source}`);
      }
    },
  }),
  // Only `exec` runs these. They are here so that writing to a disk is seen.
  dd: {
    needs: "exec",
    operands: "text...",
    check(call) {
      for (const operand of call.operands) {
        if (/^[io]f=/.test(operand)) call.path(operand.startsWith("o") ? "write" : "read", operand.slice(3));
      }
    },
  },
  ...named("shred wipefs blkdiscard", writer("n|iterations= s|size= o|offset= t|types=", { needs: "exec" })),
};
