// Reads the paths that a git command is given, and leaves others out of it.
import { normalize, relative, resolve } from "node:path";

import { UNKNOWN } from "../../../decision.js";
import { isInside, parentOf, realPath, UNDECODABLE } from "../../../paths/resolve.js";
import { entryAt } from "../repository/files.js";
import type { Visit } from "../visit.js";

const MAGIC = /^:(?:\(([^)]*)\)|([/!^]*):?)(.*)$/s;
export const WILDCARD = /[*?[\\]/;
const MAX_NAMED = 5;

export const topOf = ({ repository, cwd }: Visit): string => repository?.top ?? cwd;

/** The paths that a word could stand for. git takes `..` by its spelling, except after `:/`. None for an exclusion. */
function pathsOf(visit: Visit, word: string, isLiteral = false): string[] {
  const [, long = "", short = "", path = word] =
    (!isLiteral && !visit.review.has("literal-pathspecs") && MAGIC.exec(word)) || [];
  if (word.includes(UNKNOWN) || /(^|,)exclude(,|$)/.test(long) || /[!^]/.test(short)) return [];
  if (!/(^|,)(top|prefix:\d+)(,|$)/.test(long) && !short.includes("/")) return [resolve(visit.cwd, path)];
  return [resolve(topOf(visit), path), path.startsWith("/") ? path : `${topOf(visit)}/${path}`];
}

/** Refuses a word that names a hidden file, or one behind a link that leads out. Gives the hidden ones that may be used. */
export function checkNamed(visit: Visit, words: readonly string[], isLiteral = false): string[] {
  const { review } = visit;
  const { bounds } = review;
  return words.flatMap((word) =>
    pathsOf(visit, word, isLiteral).flatMap((named) => {
      // git stores a link as a link.
      const path = review.resolve(named, false) ?? named;
      if (!entryAt(path)) return [];
      if (!review.mayRead(path)) return review.refuseOutside(word, path) ? path : [];
      if (!bounds.hidden.has(path) || entryAt(path)?.isSymbolicLink()) return [];
      return review.path("read", review.resolve(word) === path ? word : path) ?? [];
    }),
  );
}

export const isPlainFile = (visit: Visit, word: string): boolean =>
  !word.startsWith(":") && !WILDCARD.test(word) && entryAt(resolve(visit.cwd, word))?.isFile() === true;

/** By git's own test, which counts `../top/a` as outside. */
export function liesOutsideWorkTree(visit: Visit, word: string): boolean {
  const top = topOf(visit);
  if (!word.startsWith("/")) {
    return /^\.\.(\/|$)/.test(normalize(`${relative(top, visit.cwd) || "."}/${word}`));
  }
  for (let folder = resolve(word); folder !== "/"; folder = parentOf(folder)) {
    if (realPath(folder) === top) return false;
  }
  return top !== "/";
}

/**
 * Leaves files and folders, named from the top, out of the command, and says so. `words` are its operands that
 * may be paths, and `lead` is what must come before the first exclusion.
 */
export function leaveOut(
  visit: Visit,
  names: readonly string[],
  {
    words,
    lead = [],
    why = "hidden by the policy",
  }: { words: readonly string[]; lead?: string[]; why?: string },
): void {
  const { review } = visit;
  const skipped = [...new Set(names.map((name) => outermostHidden(visit, name)))];
  if (skipped.length === 0) return;
  if (review.has("literal-pathspecs")) {
    review.refuse(
      "option",
      "--literal-pathspecs",
      `would keep git from skipping ${skipped[0]}, which is ${why}`,
    );
    return;
  }
  review.start.env["GIT_LITERAL_PATHSPECS"] = review.start.env["GIT_NOGLOB_PATHSPECS"] = "0";
  review.start.env["GIT_ICASE_PATHSPECS"] = review.start.env["GIT_GLOB_PATHSPECS"] = "0";
  review.start.insert(review.argv.length, ...lead, ...skipped.flatMap(exclusionsOf));

  const missed = skipped.filter((name) => concerns(visit, words, `${topOf(visit)}/${name}`));
  const more = missed.length > MAX_NAMED ? ` and ${missed.length - MAX_NAMED} more` : "";
  const listed = missed.slice(0, MAX_NAMED).map((name) => JSON.stringify(name));
  if (missed.length > 0) review.start.warn(`git: skipped ${listed.join(", ")}${more}: ${why}`);
}

/** One exclusion then serves for all that a hidden folder holds. */
function outermostHidden(visit: Visit, name: string): string {
  for (const { index } of name.matchAll(/\//g)) {
    if (visit.review.bounds.hidden.has(`${topOf(visit)}/${name.slice(0, index)}`)) {
      return name.slice(0, index);
    }
  }
  return name;
}

function exclusionsOf(name: string): string[] {
  // `git add` fails when a pattern starts with the plain name of something ignored, even to exclude it.
  const pattern = name.replace(/^[^\uFFFD]|[*?[\\]/g, "\\$&").replaceAll(UNDECODABLE, "*");
  return [`:(top,exclude)${pattern}`, `:(top,exclude)${pattern}/*`];
}

/** Whether the command may have been meant for this path. It only decides what is worth a warning. */
function concerns(visit: Visit, words: readonly string[], path: string): boolean {
  const positive = words.filter((word) => pathsOf(visit, word).length > 0);
  if (positive.some((word) => WILDCARD.test(word))) return true;
  const places = positive.flatMap((word) => pathsOf(visit, word)).filter(entryAt);
  return places.length === 0 || places.some((place) => isInside(path, place) || isInside(place, path));
}
