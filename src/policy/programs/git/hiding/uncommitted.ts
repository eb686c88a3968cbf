// Content of hidden files that git already holds, though no commit does: the user has staged or stashed it.
import { basename } from "node:path";

import type { Probe } from "../../../entry.js";
import { statOf } from "../../../paths/resolve.js";
import type { Repository } from "../repository/location.js";
import { type TrackedFile, type TrackedFiles, withTrackedFiles } from "../tracked.js";
import { askGit, unquoteName, type Visit } from "../visit.js";

const PLAIN_LISTING = ["--no-renames", "--no-relative", "--no-color", "--ignore-submodules"];

/** Calls `use` with what the repository tracks, which may be only once git has been asked. */
export function withTracked(visit: Visit, use: (files: TrackedFiles, repository: Repository) => void): void {
  const { review, repository, settings } = visit;
  if (!repository) return;
  withTrackedFiles({ review, repository, settings }, (files) => {
    if (files.forged !== undefined) {
      review.refuse("path", files.forged, "is in git's index, but is no name of a file in the work tree");
    }
    use(files, repository);
  });
}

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
    const history = await ask(
      ...[
        "log",
        "--format=",
        "--raw",
        "--no-abbrev",
        "--root",
        "--full-history",
        "--no-follow",
        ...PLAIN_LISTING,
      ],
      ...["--ignore-missing", "--exclude=refs/stash", "--all", "ORIG_HEAD", "--", ...patterns],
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

/** An operand can name a staged file as `:path`, or by the id that `git ls-files --stage` shows. */
export function checkObjectNames(visit: Visit, words: readonly string[], readsNames = false): void {
  const ids = words.flatMap((word) => word.toLowerCase().match(/[\da-f]{4,}/g) ?? []);
  const paths = words.flatMap((word) => /^:(?:\d:)?([^!^(/].*?)(?:\^\{\w*\})*$/s.exec(word)?.[1] ?? []);
  if (visit.review.bounds.hidden.isEmpty || (ids.length + paths.length === 0 && !readsNames)) return;
  const isNamed = ({ name, id }: TrackedFile): boolean =>
    readsNames ||
    ids.some((start) => id.startsWith(start)) ||
    paths.some((path) => basename(path).toLowerCase() === basename(name).toLowerCase());
  withTracked(visit, ({ hidden }) => refuseStaged(visit, hidden.filter(isNamed), "give out"));
}

/**
 * Where the command could show a stash that holds hidden files, it is refused, or `skip` gets their names. A stash
 * is made of commits, so one that is named by its id is not told from any other.
 */
export function checkStashes(visit: Visit, skip?: (names: string[]) => void): void {
  const { review, repository } = visit;
  const naming = [review.command.words[1]!, ...review.operands].filter((word) => /\bstash\b/i.test(word));
  const seesStash = naming.length > 0 || review.has("all");
  if (!repository || !seesStash || review.bounds.hidden.isEmpty) return;
  if (!["logs/refs/stash", "reftable"].some((name) => statOf(`${repository.commonDir}/${name}`))) return;
  review.start.before(async (probe) => {
    const names = (await stashedNames(visit, probe, repository)).filter((name) =>
      review.bounds.hidden.has(`${repository.top}/${name}`),
    );
    if (names.length === 0) return;
    if (skip && !naming.some((word) => word.includes(":"))) return skip(names);
    const hint = '"git diff stash^ stash" shows the rest';
    review.refuse("path", names[0]!, `is hidden, and a stash that git would show holds it; ${hint}`);
  });
}

async function stashedNames({ review }: Visit, probe: Probe, repository: Repository): Promise<string[]> {
  const ask = (...args: string[]): Promise<string[]> => askGit(review, probe, repository, ["log", ...args]);
  const stashes = await ask("--walk-reflogs", "--format=%H %P", "--ignore-missing", "refs/stash", "--");
  // A stash's first parent is a real commit. The others hold the index and the untracked files.
  const commits = stashes.flatMap((line) => line.split(" ").toSpliced(1, 1));
  if (commits.length === 0) return [];
  const listing = ["--no-walk", "--format=", "--name-only", "--root", "--diff-merges=first-parent"];
  return (await ask(...listing, ...PLAIN_LISTING, ...commits, "--")).map(unquoteName);
}
