// What cp, mv, ln and their kin would put where.
import { basename } from "node:path";

import type { Review } from "../entry.js";
import { isInGitFolder } from "../paths/protected.js";
import { joinSuffix, linkTarget, parentOf, statOf, UNDECODABLE, walk } from "../paths/resolve.js";

type Pairs = readonly (readonly [source: string, target: string])[];

/** Pairs each source of cp, mv or ln with the path that it would get. */
export function placements(review: Review): Pairs {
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
  pairs: Pairs,
  isRecursive: boolean,
  keepsLinks = isRecursive,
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
    if (keepsLinks) checkMovedLink(review, source, target);
    if (!isRecursive || path === undefined) continue;
    for (const { suffix, entry } of walk(path)) {
      if (review.isRefused) return;
      if (isNewRepository(review, target, suffix)) continue;
      write(target + suffix, entry.isSymbolicLink());
      if (entry.isSymbolicLink()) checkMovedLink(review, path + suffix, target + suffix);
    }
    keepHidden(review, source, target);
  }
}

/** With `exec`, a whole repository may be copied to a place where there is none. */
const isNewRepository = (review: Review, target: string, suffix: string): boolean =>
  review.bounds.grants("exec") && isInGitFolder(suffix) && !statOf(review.resolve(target) ?? "/");

export function checkMoves(review: Review, pairs: Pairs): void {
  for (const [source, target] of pairs) {
    const [from, to] = [source, target].map((word) => review.path("remove", word));
    if (from === undefined || to === undefined) continue;
    checkMovedLink(review, source, target);
    // A link to a hidden file gives nothing away by being renamed.
    if (review.bounds.hidden.has(from)) review.path("read", source);
    if (linkTarget(from) !== undefined || !statOf(from)?.isDirectory()) continue;
    for (const { suffix, entry } of walk(from)) {
      if (entry.isSymbolicLink()) checkMovedLink(review, from + suffix, to + suffix);
    }
    keepHidden(review, source, target);
  }
}

/** A hidden file may go along with its folder, so long as it is hidden in its new place too. */
function keepHidden(review: Review, source: string, target: string): void {
  const to = review.resolve(target);
  review.readsAllBelow(
    source,
    (_, suffix) => to !== undefined && review.bounds.hidden.has(joinSuffix(to, suffix)),
  );
}

/** A relative link leads somewhere else once it stands in another folder. */
export function checkMovedLink(review: Review, source: string, target: string): void {
  const [from, to] = [review.resolve(source, false), review.resolve(target, false)];
  const text = from === undefined ? undefined : linkTarget(from);
  if (text === undefined || text.startsWith("/") || to === undefined) return;
  const before = review.resolve(from!);
  // One that leads out already gives nothing new by doing so from a folder beside it.
  if (before === undefined || !review.mayRead(before)) {
    if (review.resolve(`${parentOf(to)}/${text}`) === before) return;
  }
  checkNewLink(review, to, text);
}

/** A link with this text, at the resolved path `link`, may not lead outside the roots. */
export function checkNewLink(review: Review, link: string, text: string): void {
  // Where `a/..` leads depends on what `a` is, and a later command could change that.
  if (/(^|\/)(?!\.\.?\/)[^/]+\/+(\.\/+)*\.\.(\/|$)/.test(text)) {
    review.needExec(
      "path",
      text,
      "goes into a folder and back out, which a link may not",
      "leave that step out",
    );
  }
  const leadsTo = review.resolve(text.startsWith("/") ? text : `${parentOf(link)}/${text}`);
  if (leadsTo !== undefined && !review.mayRead(leadsTo) && !/^\/dev\/null$/.test(text)) {
    review.refuseOutside(text, leadsTo, `would make the link ${JSON.stringify(basename(link))} lead`);
  }
}
