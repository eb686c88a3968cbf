// Refuses a repository that would lead git outside the roots, or to a program that cannot be switched off.
import { GIT_FOLDER } from "../access.js";
import type { Call } from "../call.js";
import { expandHome } from "../guarded.js";
import { statOf } from "../paths.js";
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
export function audit(call: Call, repository: Repository, traits: Traits): Settings {
  const settings = settingsOf(repository);
  if (!settings) {
    call.unclear("value", `${repository.commonDir}/config`, "is a git config that the policy cannot read");
    return [];
  }
  checkLocation(call, repository, settings);
  if (call.verdict.policy.grants("exec")) return settings;
  checkNamedFiles(call, repository, settings);
  if (!traits.showsConfig) checkPrograms(call, settings, traits);
  if (traits.hooks) checkHooks(call, repository, settings, traits.hooks);
  if (traits.fetches) checkRemotes(call, repository, settings);
  return settings;
}

export function refuseSetting(call: Call, name: string): void {
  call.unclear("capability", name, "in the repository's config would make git start a program");
}

function reach(call: Call, path: string): void {
  if (path === UNREADABLE) {
    call.unclear("path", "git", "would use a path from this repository that cannot be followed");
  } else if (!call.verdict.policy.reaches(path)) {
    call.outside(path, path, "is used by this git repository, and lies");
  }
}

function checkLocation(call: Call, repository: Repository, settings: Settings): void {
  const { top, gitDir, commonDir } = repository;
  if (call.verdict.policy.reaches(gitDir) || !pointsBack(repository, settings)) {
    reach(call, gitDir);
    reach(call, commonDir);
  }
  for (const value of valuesOf(settings, /^core\.worktree$/)) {
    const workTree = pathFrom(gitDir, value);
    if (commonDir === gitDir) reach(call, workTree);
    if (workTree !== top) call.unclear("path", "core.worktree", "moves the work tree of this repository");
  }
}

function checkNamedFiles(call: Call, { top, gitDir, commonDir }: Repository, settings: Settings): void {
  for (const store of textOf(`${commonDir}/objects/info/alternates`).match(/^[^#\n].*/gm) ?? []) {
    reach(call, store.startsWith('"') ? UNREADABLE : pathFrom(`${commonDir}/objects`, store));
  }
  for (const file of valuesOf(settings, NAMES_A_FILE)) {
    if (file !== "") reach(call, pathFrom(top, expandHome(file)));
  }
  for (const file of [`${commonDir}/config`, `${gitDir}/config`, ...valuesOf(settings, INCLUDE)]) {
    const path = pathFrom("/", file);
    if (!GIT_FOLDER.test(path) && call.verdict.policy.letsCommandsPlant(path)) {
      call.unclear("path", file, "is a git config that commands may write");
    }
  }
}

function checkPrograms(call: Call, settings: Settings, traits: Traits): void {
  const formats = [...call.argv, ...valuesOf(settings, /^(format|pretty|branch|tag)\./)];
  const usesSigner = traits.hooks !== undefined || formats.some((text) => SIGNATURE_FORMAT.test(text));
  for (const { name, value } of settings) {
    const startsProgram =
      ALWAYS.test(name) ||
      (traits.readsFiles && FILTER.test(name) && value !== "") ||
      (traits.fetches && TRANSPORT.test(name)) ||
      (usesSigner && SIGNER.test(name)) ||
      (traits.diffs && name === "log.diffmerges" && value.startsWith("r"));
    if (startsProgram) refuseSetting(call, name);
  }
}

function checkHooks(
  call: Call,
  { top, commonDir }: Repository,
  settings: Settings,
  hooks: readonly string[],
): void {
  const named = valuesOf(settings, /^core\.hookspath$/).map((path) => pathFrom(top, expandHome(path)));
  const folders = [`${commonDir}/hooks`, ...named];
  for (const hook of hooks) {
    const isSkipped = call.has("no-verify") && (hook === "pre-commit" || hook === "commit-msg");
    if (!isSkipped && folders.some((folder) => (statOf(`${folder}/${hook}`)?.mode ?? 0) & 0o111)) {
      call.unclear("capability", hook, "is a hook of this repository that git would run");
    }
  }
}

function checkRemotes(call: Call, { top }: Repository, settings: Settings): void {
  for (const url of [...call.operands, ...valuesOf(settings, REMOTE)]) {
    const local = url.replace(/^file:\/\/[^/]*/, "");
    if (local !== url && local.includes("%")) call.unclear("value", url, "is an encoded path");
    if (/^[^/]*:/.test(local)) continue;
    for (const suffix of ["", ".git"]) reach(call, pathFrom(top, expandHome(local) + suffix));
  }
}
