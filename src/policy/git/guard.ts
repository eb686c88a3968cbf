// git obeys the repository that it runs in, and the repository may not be the user's own.
import { copyFileSync, mkdtempSync, readFileSync, rmSync, utimesSync } from "node:fs";

import { GIT_FOLDER } from "../access.js";
import type { Call } from "../call.js";
import { expandHome } from "../guarded.js";
import { isInside, listFolder, parentOf, statOf } from "../paths.js";
import type { Probe } from "../verdict.js";
import {
  INCLUDE,
  pathFrom,
  pointsBack,
  repositoriesAbove,
  repositoriesAt,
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

/** Switching these off changes no answer. */
const SWITCHED_OFF = [
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
  "gc.auto=0",
  "maintenance.auto=false",
];

const ALWAYS = /^hook\..*\.command$|^lfs\.(extension|customtransfer)\./s;
const FILTER = /^filter\..*\.(clean|smudge|process)$/s;
const DIFF_DRIVER = /^diff\.(external|.*\.(command|textconv))$/s;
const SIGNER = /^gpg\.(.*\.)?(program|defaultkeycommand)$/s;
const SIGNATURE_FORMAT = /%[-+ ]?G|%\(\*?signature|^\*?-?signature/;
const TRANSPORT =
  /^(core\.(sshcommand|gitproxy|askpass|alternaterefscommand)|credential\.(.*\.)?helper|remote\..*\.(uploadpack|vcs)|url\..*\.insteadof|http\.(.*\.)?(cookiefile|sslcert|sslkey)|fetch\.bundleuri)$/s;
const NAMES_A_FILE = /^(include(if\..*)?\.path|blame\.ignorerevsfile|mailmap\.file|diff\.orderfile)$/s;
/** The mode of a submodule's entry in the index. */
const GITLINK_MODE = Buffer.from([0, 0, 0xe0, 0]);

export function guardGit(call: Call, traits: Traits): void {
  const { env, preparations, policy } = call.verdict;
  const isTrusted = policy.grants("exec");
  if (!policy.grants("write")) env["GIT_OPTIONAL_LOCKS"] = "0";
  if (!isTrusted && !traits.showsConfig) {
    call.insert(1, ...SWITCHED_OFF.flatMap((setting) => ["-c", setting]));
    // A partial clone fetches what it lacks, even for `git log`.
    env["GIT_ALLOW_PROTOCOL"] = traits.fetches ? "file:git:http:https:ssh" : "none";
    env["GIT_EDITOR"] = "false";
  }
  if (call.cwd === undefined) return;

  const [repository, rival] = repositoriesAbove(call.cwd);
  // Another command in the line could turn a folder into a bare repository after this look.
  const isBare = repository !== undefined && repository.gitDir === repository.top;
  if (policy.distrustsFolders && !traits.showsConfig && !isBare) {
    call.insert(1, "-c", "safe.bareRepository=explicit");
  }
  if (!repository) return;
  const { top, gitDir } = repository;
  if (!policy.reaches(top)) return call.outside(top, top, "is the top of the git work tree, and lies");
  const isRedirected =
    call.command.options.some(({ spec }) => spec?.needs === "exec") ||
    (process.env["GIT_DIR"] !== undefined && "GIT_DIR" in policy.environment());
  if (rival || top.includes(":") || isRedirected)
    call.unclear("path", top, "may not be the repository that git would use");
  else if (!isTrusted) env["GIT_CEILING_DIRECTORIES"] = parentOf(top);

  const settings = checkRepository(call, repository, traits);
  if (!isTrusted && !traits.showsConfig) {
    switchOff(call, settings, traits);
    if (traits.readsFiles || traits.diffs || traits.fetches)
      preparations.push((probe) => checkSubmodules(call, repository, traits, probe));
  }
  if (traits.refreshesIndex && !policy.grants("write") && !isRedirected)
    preparations.push(() => useCopyOfIndex(call, gitDir));
}

function refuseSetting(call: Call, name: string): void {
  call.unclear("capability", name, "in the repository's config would make git start a program");
}

function checkRepository(call: Call, repository: Repository, traits: Traits): Settings {
  const { top, gitDir, commonDir } = repository;
  const reach = (path: string): void => {
    if (path === UNREADABLE)
      call.unclear("path", top, "is a repository that names a path which cannot be followed");
    else if (!call.verdict.policy.reaches(path))
      call.outside(path, path, "is used by this git repository, and lies");
  };
  const settings = settingsOf(repository);
  if (!settings) call.unclear("value", `${commonDir}/config`, "is a git config that the policy cannot read");
  const valuesOf = (pattern: RegExp): string[] =>
    (settings ?? []).filter(({ name }) => pattern.test(name)).map(({ value }) => value);

  const workTrees = valuesOf(/^core\.worktree$/).map((path) => pathFrom(gitDir, path));
  if (call.verdict.policy.reaches(gitDir) || !pointsBack(repository, settings))
    [gitDir, commonDir].forEach(reach);
  if (commonDir === gitDir) workTrees.forEach(reach);
  if (workTrees.some((path) => path !== top))
    call.unclear("path", "core.worktree", "moves the work tree of this repository");
  if (call.verdict.policy.grants("exec")) return [];

  for (const store of textOf(`${commonDir}/objects/info/alternates`).match(/^[^#\n].*/gm) ?? [])
    reach(pathFrom(`${commonDir}/objects`, store));
  for (const file of valuesOf(NAMES_A_FILE)) if (file !== "") reach(pathFrom(top, expandHome(file)));
  for (const file of [`${commonDir}/config`, `${gitDir}/config`, ...valuesOf(INCLUDE)]) {
    const path = pathFrom("/", file);
    if (!GIT_FOLDER.test(path) && call.verdict.policy.letsCommandsPlant(path)) {
      call.unclear("path", file, "is a git config that commands may write");
    }
  }
  if (traits.showsConfig) return [];

  const usesSigner =
    traits.hooks !== undefined ||
    [...call.argv, ...valuesOf(/^(format|pretty|branch|tag)\./)].some((text) => SIGNATURE_FORMAT.test(text));
  for (const { name, value } of settings ?? []) {
    const startsProgram =
      ALWAYS.test(name) ||
      (traits.readsFiles && FILTER.test(name) && value !== "") ||
      (traits.fetches && TRANSPORT.test(name)) ||
      (usesSigner && SIGNER.test(name)) ||
      (traits.diffs && name === "log.diffmerges" && value.startsWith("r"));
    if (startsProgram) refuseSetting(call, name);
  }

  const hookFolders = [
    `${commonDir}/hooks`,
    ...valuesOf(/^core\.hookspath$/).map((path) => pathFrom(top, expandHome(path))),
  ];
  for (const hook of traits.hooks ?? []) {
    const isSkipped = call.has("no-verify") && (hook === "pre-commit" || hook === "commit-msg");
    if (!isSkipped && hookFolders.some((folder) => (statOf(`${folder}/${hook}`)?.mode ?? 0) & 0o111)) {
      call.unclear("capability", hook, "is a hook of this repository that git would run");
    }
  }

  for (const url of traits.fetches
    ? [...call.operands, ...valuesOf(/^(remote\..*\.url|branch\..*\.remote)$/s)]
    : []) {
    const local = url.replace(/^file:\/\/[^/]*/, "");
    if (local !== url && local.includes("%")) call.unclear("value", url, "is an encoded path");
    if (!/^[^/]*:/.test(local))
      for (const suffix of ["", ".git"]) reach(pathFrom(top, expandHome(local) + suffix));
  }
  return settings ?? [];
}

/** Drivers only dress up git's own answer, so it is given without them. The user's own stay on. */
function switchOff(call: Call, settings: Settings, { diffs, convertsText }: Traits): void {
  const names = (pattern: RegExp): boolean => settings.some(({ name }) => pattern.test(name));
  if (names(DIFF_DRIVER) && (diffs || convertsText)) {
    call.insert(call.command.argumentsAt, "--no-textconv", ...(diffs ? ["--no-ext-diff"] : []));
  }
  if (names(SIGNER)) {
    const signers = ["program", "openpgp.program", "x509.program", "ssh.program"].map(
      (key) => `gpg.${key}=false`,
    );
    call.insert(1, ...["log.showSignature=false", ...signers].flatMap((setting) => ["-c", setting]));
  }
}

/** git enters each submodule, which has a config of its own. Listing them takes git, so first see if there can be any. */
async function checkSubmodules(
  call: Call,
  { top, gitDir }: Repository,
  traits: Traits,
  probe: Probe,
): Promise<void> {
  const mayHaveSome =
    statOf(`${gitDir}/index`)?.isFile() &&
    (readFileSync(`${gitDir}/index`).includes(GITLINK_MODE) ||
      listFolder(gitDir).some(({ name }) => name.startsWith("sharedindex.")));
  if (!mayHaveSome) return;
  const env = { ...call.verdict.env, GIT_CEILING_DIRECTORIES: parentOf(top), GIT_ALLOW_PROTOCOL: "none" };
  const listing = await probe(["git", "-c", "core.fsmonitor=false", "ls-files", "--stage", "-z"], top, env);
  for (const [, path] of listing.matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]+)/g)) {
    const folder = pathFrom(top, `./${path}`);
    if (folder === top || !isInside(folder, top)) continue;
    for (const submodule of repositoriesAt(folder)) {
      const driver = checkRepository(call, submodule, traits).find(({ name }) => DIFF_DRIVER.test(name));
      if (driver && traits.diffs) refuseSetting(call, driver.name);
      if (!call.verdict.refusal) await checkSubmodules(call, submodule, traits, probe);
    }
  }
}

function useCopyOfIndex(call: Call, gitDir: string): void {
  const { verdict } = call;
  const index = statOf(`${gitDir}/index`);
  if (!index?.isFile()) return;
  const folder = mkdtempSync(`${process.env["TMPDIR"] || "/tmp"}/safespawn-`);
  verdict.cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  copyFileSync(`${gitDir}/index`, `${folder}/index`);
  // git compares this time with each file's, to know which entries it may not trust.
  utimesSync(`${folder}/index`, index.atime, index.mtime);
  verdict.env["GIT_INDEX_FILE"] = `${folder}/index`;
  // A split index keeps its other half in .git.
  call.insert(1, "-c", "core.splitIndex=false");
}
