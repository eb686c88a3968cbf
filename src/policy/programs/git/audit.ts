import type { Review } from "../../entry.js";
import { expandHome } from "../../paths/home.js";
import { GIT_FOLDER } from "../../paths/protected.js";
import { statOf } from "../../paths/resolve.js";
// Refuses a repository that would lead git outside the roots, or to a program that cannot be switched off.
import {
  INCLUDE,
  pathFrom,
  pointsBack,
  type Repository,
  type Settings,
  settingsOf,
  textOf,
  UNREADABLE,
} from "./repository.js";

/** What a subcommand does that could lead git to a program named by the repository. */
export interface Traits {
  diffs?: boolean;
  convertsText?: boolean;
  /** It reads the work tree, through any filter. */
  readsFiles?: boolean;
  /** It rewrites the index, even with optional locks off. */
  refreshesIndex?: boolean;
  fetches?: boolean;
  /** It prints the config, in which our own settings must not appear. */
  showsConfig?: boolean;
  hooks?: readonly string[];
}

const ALWAYS = /^hook\..*\.command$|^lfs\.(extension|customtransfer)\./s;
const FILTER = /^filter\..*\.(clean|smudge|process)$/s;
export const DIFF_DRIVER = /^diff\.(external|.*\.(command|textconv))$/s;
export const SIGNER = /^gpg\.(.*\.)?(program|defaultkeycommand)$/s;
const SIGNATURE_FORMAT = /%[-+ ]?G|%\(\*?signature|^\*?-?signature/;
const TRANSPORT =
  /^(core\.(sshcommand|gitproxy|askpass|alternaterefscommand)|credential\.(.*\.)?helper|remote\..*\.(uploadpack|vcs)|url\..*\.insteadof|http\.(.*\.)?(cookiefile|sslcert|sslkey)|fetch\.bundleuri)$/s;
const NAMES_A_FILE = /^(include(if\..*)?\.path|blame\.ignorerevsfile|mailmap\.file|diff\.orderfile)$/s;
const REMOTE = /^(remote\..*\.url|branch\..*\.remote)$/s;

const valuesOf = (settings: Settings, pattern: RegExp): string[] =>
  settings.filter(({ name }) => pattern.test(name)).map(({ value }) => value);

/** Gives the repository's own settings. */
export function audit(review: Review, repository: Repository, traits: Traits): Settings {
  const settings = settingsOf(repository);
  if (!settings) {
    review.needExec("value", `${repository.commonDir}/config`, "is a git config that the policy cannot read");
    return [];
  }
  checkLocation(review, repository, settings);
  if (review.bounds.grants("exec")) return settings;
  checkNamedFiles(review, repository, settings);
  if (!traits.showsConfig) checkPrograms(review, settings, traits);
  if (traits.hooks) checkHooks(review, repository, settings, traits.hooks);
  if (traits.fetches) checkRemotes(review, repository, settings);
  return settings;
}

export function refuseSetting(review: Review, name: string): void {
  review.needExec("capability", name, "in the repository's config would make git start a program");
}

function reach(review: Review, path: string): void {
  if (path === UNREADABLE) {
    review.needExec("path", "git", "would use a path from this repository that cannot be followed");
  } else if (!review.bounds.reaches(path)) {
    review.refuseOutside(path, path, "is used by this git repository, and lies");
  }
}

function checkLocation(review: Review, repository: Repository, settings: Settings): void {
  const { top, gitDir, commonDir } = repository;
  if (review.bounds.reaches(gitDir) || !pointsBack(repository, settings)) {
    reach(review, gitDir);
    reach(review, commonDir);
  }
  for (const value of valuesOf(settings, /^core\.worktree$/)) {
    const workTree = pathFrom(gitDir, value);
    if (commonDir === gitDir) reach(review, workTree);
    if (workTree !== top) review.needExec("path", "core.worktree", "moves the work tree of this repository");
  }
}

function checkNamedFiles(review: Review, { top, gitDir, commonDir }: Repository, settings: Settings): void {
  for (const store of textOf(`${commonDir}/objects/info/alternates`).match(/^[^#\n].*/gm) ?? []) {
    reach(review, store.startsWith('"') ? UNREADABLE : pathFrom(`${commonDir}/objects`, store));
  }
  for (const file of valuesOf(settings, NAMES_A_FILE)) {
    if (file !== "") reach(review, pathFrom(top, expandHome(file)));
  }
  for (const file of [`${commonDir}/config`, `${gitDir}/config`, ...valuesOf(settings, INCLUDE)]) {
    const path = pathFrom("/", file);
    if (!GIT_FOLDER.test(path) && review.bounds.letsCommandsPlant(path)) {
      review.needExec("path", file, "is a git config that commands may write");
    }
  }
}

function checkPrograms(review: Review, settings: Settings, traits: Traits): void {
  const formats = [...review.argv, ...valuesOf(settings, /^(format|pretty|branch|tag)\./)];
  const usesSigner = traits.hooks !== undefined || formats.some((text) => SIGNATURE_FORMAT.test(text));
  for (const { name, value } of settings) {
    const startsProgram =
      ALWAYS.test(name) ||
      (traits.readsFiles && FILTER.test(name) && value !== "") ||
      (traits.fetches && TRANSPORT.test(name)) ||
      (usesSigner && SIGNER.test(name)) ||
      (traits.diffs && name === "log.diffmerges" && value.startsWith("r"));
    if (startsProgram) refuseSetting(review, name);
  }
}

function checkHooks(
  review: Review,
  { top, commonDir }: Repository,
  settings: Settings,
  hooks: readonly string[],
): void {
  const named = valuesOf(settings, /^core\.hookspath$/).map((path) => pathFrom(top, expandHome(path)));
  const folders = [`${commonDir}/hooks`, ...named];
  for (const hook of hooks) {
    const isSkipped = review.has("no-verify") && (hook === "pre-commit" || hook === "commit-msg");
    if (!isSkipped && folders.some((folder) => (statOf(`${folder}/${hook}`)?.mode ?? 0) & 0o111)) {
      review.needExec("capability", hook, "is a hook of this repository that git would run");
    }
  }
}

function checkRemotes(review: Review, { top }: Repository, settings: Settings): void {
  for (const url of [...review.operands, ...valuesOf(settings, REMOTE)]) {
    const local = url.replace(/^file:\/\/[^/]*/, "");
    if (local !== url && local.includes("%")) review.needExec("value", url, "is an encoded path");
    if (/^[^/]*:/.test(local)) continue;
    for (const suffix of ["", ".git"]) reach(review, pathFrom(top, expandHome(local) + suffix));
  }
}
