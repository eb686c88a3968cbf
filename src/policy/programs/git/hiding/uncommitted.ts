// Content of hidden files that git already holds, though no commit does: the user has staged or stashed it.
import { basename } from "node:path";

import type { Probe, Review } from "../../../entry.js";
import { statOf } from "../../../paths/resolve.js";
import type { Repository } from "../repository/location.js";
import { type TrackedFile, withTracked } from "../tracked.js";
import { askGit, unquoteName, type Visit } from "../visit.js";

const PLAIN_LISTING = ["--no-renames", "--no-relative", "--no-color", "--ignore-submodules"];
const RAW_LISTING = ["--raw", "--no-abbrev", "--root", ...PLAIN_LISTING];
const FOLDER_MODE = "040000";

/** Alone, or at the end of a name from `git describe`. */
const OBJECT_ID = /(?<=^|[^\w/]|-g)[\da-f]{4,}\b/g;
/** `:/text` searches the messages of every commit, a stash's too. */
const NAMES_A_STASH = /(^|[.^+]|refs\/)stash(?![\w/-]|\.\w)|^:\/./i;

/** Calls `use` with those of `files` whose content in the index is in no commit. */
export function withStaged(
  { review, repository }: Visit,
  files: readonly TrackedFile[],
  use: (staged: TrackedFile[]) => void,
): void {
  if (files.length === 0 || !repository) return use([]);
  review.start.before(async (probe) => {
    const ask = (...args: string[]): Promise<string[]> => askGit(review, probe, repository, args);
    const changed = (await ask("diff", "--cached", "--name-only", ...PLAIN_LISTING)).map(unquoteName);
    const names = new Set(changed);
    const staged = files.filter(({ name }) => names.has(name));
    if (staged.length === 0) return use([]);
    // A merge, a move or a soft reset stages content that is committed already, under a name that ends alike.
    const patterns = [...new Set(staged.map(({ name }) => `*${basename(name)}`))];
    const everyCommit = ["--full-history", "--ignore-missing", "--exclude=refs/stash", "--all", "ORIG_HEAD"];
    const history = await ask(
      "log",
      "--format=",
      "--no-follow",
      ...RAW_LISTING,
      ...everyCommit,
      "--",
      ...patterns,
    );
    const committed = new Set(history.map((line) => line.split(" ")[3]));
    use(staged.filter(({ id }) => !committed.has(id)));
  });
}

/** For a command that would keep, or give out, all that is staged. */
export function refuseStaged(visit: Visit, files: readonly TrackedFile[], doing: string): void {
  withStaged(visit, files, (staged) => {
    for (const { name } of staged) {
      const remedy = 'unstage it with "git reset --", or take it back with a "!" pattern in hide';
      visit.review.refuse("path", name, `is hidden, and git would ${doing} its staged content; ${remedy}`);
    }
  });
}

/**
 * Judges words that name commits or other objects. One that could reach a hidden file in the index or in a stash
 * is refused, unless `skip` can leave that file out.
 */
export function checkRevisions(
  visit: Visit,
  words: readonly string[],
  skip?: (names: string[]) => void,
): void {
  if (visit.review.bounds.hidden.isEmpty) return;
  const ids = words.flatMap((word) => word.toLowerCase().match(OBJECT_ID) ?? []);
  checkStaged(visit, words, ids);
  checkStashed(visit, words, ids, skip);
}

/** A word can name a staged file as `:path`, or by the id that `git ls-files --stage` shows. */
function checkStaged(visit: Visit, words: readonly string[], ids: readonly string[]): void {
  const readsNames = visit.review.has("batch");
  const paths = words.flatMap((word) => /^:(?:\d:)?([^!^(/].*?)(?:\^\{\w*\})*$/s.exec(word)?.[1] ?? []);
  if (ids.length + paths.length === 0 && !readsNames) return;
  const isNamed = ({ name, id }: TrackedFile): boolean =>
    readsNames ||
    ids.some((start) => id.startsWith(start)) ||
    paths.some((path) => basename(path).toLowerCase() === basename(name).toLowerCase());
  withTracked(visit, ({ hidden }) => refuseStaged(visit, hidden.filter(isNamed), "give out"));
}

function checkStashed(
  { review, repository }: Visit,
  words: readonly string[],
  ids: readonly string[],
  skip?: (names: string[]) => void,
): void {
  const naming = words.filter((word) => NAMES_A_STASH.test(word));
  const seesAll = review.has("batch") || (review.has("all") && review.command.table.has("--walk-reflogs"));
  if (!repository || (naming.length + ids.length === 0 && !seesAll)) return;
  if (!["logs/refs/stash", "reftable"].some((name) => statOf(`${repository.commonDir}/${name}`))) return;
  review.start.before(async (probe) => {
    const stashed = await listStashes(review, probe, repository);
    const names = stashed.names.filter((name) => review.bounds.hidden.has(`${repository.top}/${name}`));
    const namesPart = ids.some((start) => stashed.ids.some((id) => id.startsWith(start)));
    if (names.length === 0 || (naming.length === 0 && !seesAll && !namesPart)) return;
    if (skip && !namesPart && !naming.some((word) => word.includes(":"))) return skip(names);
    const hint = '"git diff stash^ stash" shows the rest';
    review.refuse("path", names[0]!, `is hidden, and a stash that git would use holds it; ${hint}`);
  });
}

/** The files that the stashes change, and the ids of all that they add: commits, trees and contents. */
async function listStashes(review: Review, probe: Probe, repository: Repository) {
  const log = (...args: string[]): Promise<string[]> =>
    askGit(review, probe, repository, ["log", ...args, "--"]);
  const stashes = await log("--walk-reflogs", "--format=%H %P", "--ignore-missing", "refs/stash");
  // A stash's first parent is a real commit. The others hold the index and the untracked files.
  const commits = stashes.flatMap((line) => line.split(" ").toSpliced(1, 1));
  const listing = ["--no-walk", "--format=%T", "-t", "--diff-merges=first-parent", ...RAW_LISTING];
  const lines = commits.length > 0 ? await log(...listing, ...commits) : [];
  const changes = lines.map(
    (line) => /^:\d+ (\d+) \w+ (\w+) \w+\t(.*)$/s.exec(line) ?? [line, FOLDER_MODE, line],
  );
  return {
    ids: [...commits, ...changes.map(([, , id]) => id!)],
    names: changes.flatMap(([, mode, , name]) => (mode === FOLDER_MODE ? [] : unquoteName(name!))),
  };
}
