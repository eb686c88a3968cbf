// git obeys the repository that it runs in, and the repository may not be the user's own.
import { copyFileSync, mkdtempSync, readFileSync, rmSync, utimesSync } from "node:fs";

import type { Call } from "../call.js";
import { isInside, listFolder, parentOf, statOf } from "../paths.js";
import type { Probe } from "../verdict.js";
import { audit, DIFF_DRIVER, refuseSetting, SIGNER, type Traits } from "./audit.js";
import { pathFrom, repositoriesAbove, repositoriesAt, type Repository, type Settings } from "./repository.js";

/** Switching these off changes no answer. */
const SWITCHED_OFF = [
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
  "gc.auto=0",
  "maintenance.auto=false",
];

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
  if (rival || top.includes(":") || isRedirected) {
    call.unclear("path", top, "may not be the repository that git would use");
  } else if (!isTrusted) env["GIT_CEILING_DIRECTORIES"] = parentOf(top);

  const settings = audit(call, repository, traits);
  if (!isTrusted && !traits.showsConfig) {
    switchOff(call, settings, traits);
    if (traits.readsFiles || traits.diffs || traits.fetches) {
      preparations.push((probe) => checkSubmodules(call, repository, traits, probe));
    }
  }
  if (traits.refreshesIndex && !policy.grants("write") && !isRedirected) {
    preparations.push(() => useCopyOfIndex(call, gitDir));
  }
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
      const settings = audit(call, submodule, traits);
      switchOff(call, settings, {});
      // Our options do not reach the `git diff` that git starts there.
      const driver = settings.find(({ name }) => DIFF_DRIVER.test(name));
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
