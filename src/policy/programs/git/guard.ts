// git obeys the repository that it runs in, and the repository may not be the user's own.
import { copyFileSync, mkdtempSync, readFileSync, rmSync, utimesSync } from "node:fs";

import type { Probe, Review } from "../../entry.js";
import { isInside, listFolder, parentOf, statOf } from "../../paths/resolve.js";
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

export function guardGit(review: Review, traits: Traits): void {
  const { bounds, start } = review;
  const { env } = start;
  const isTrusted = bounds.grants("exec");
  if (!bounds.grants("write")) env["GIT_OPTIONAL_LOCKS"] = "0";
  if (!isTrusted && !traits.showsConfig) {
    start.insert(1, ...SWITCHED_OFF.flatMap((setting) => ["-c", setting]));
    // A partial clone fetches what it lacks, even for `git log`.
    env["GIT_ALLOW_PROTOCOL"] = traits.fetches ? "file:git:http:https:ssh" : "none";
    env["GIT_EDITOR"] = "false";
  }
  if (review.cwd === undefined) return;

  const [repository, rival] = repositoriesAbove(review.cwd);
  // Another command in the line could turn a folder into a bare repository after this look.
  const isBare = repository !== undefined && repository.gitDir === repository.top;
  if (bounds.distrustsFolders && !traits.showsConfig && !isBare) {
    review.start.insert(1, "-c", "safe.bareRepository=explicit");
  }
  if (!repository) return;
  const { top, gitDir } = repository;
  if (!bounds.reaches(top) && !review.refuseOutside(top, top, "is the top of the git work tree, and lies")) {
    return;
  }
  const isRedirected =
    review.command.options.some(({ spec }) => spec?.needs === "exec") ||
    (process.env["GIT_DIR"] !== undefined && "GIT_DIR" in bounds.environment());
  if (rival || top.includes(":") || isRedirected) {
    review.needExec("path", top, "may not be the repository that git would use");
  } else if (!isTrusted) env["GIT_CEILING_DIRECTORIES"] = parentOf(top);

  const settings = audit(review, repository, traits);
  if (!isTrusted && !traits.showsConfig) {
    switchOff(review, settings, traits);
    if (traits.readsFiles || traits.diffs || traits.fetches) {
      start.before((probe) => checkSubmodules(review, repository, traits, probe));
    }
  }
  if (traits.refreshesIndex && !bounds.grants("write") && !isRedirected) {
    start.before(() => useCopyOfIndex(review, gitDir));
  }
}

/** Drivers only dress up git's own answer, so it is given without them. The user's own stay on. */
function switchOff(review: Review, settings: Settings, { diffs, convertsText }: Traits): void {
  const names = (pattern: RegExp): boolean => settings.some(({ name }) => pattern.test(name));
  if (names(DIFF_DRIVER) && (diffs || convertsText)) {
    review.start.insert(review.command.argumentsAt, "--no-textconv", ...(diffs ? ["--no-ext-diff"] : []));
  }
  if (names(SIGNER)) {
    const signers = ["program", "openpgp.program", "x509.program", "ssh.program"].map(
      (key) => `gpg.${key}=false`,
    );
    review.start.insert(1, ...["log.showSignature=false", ...signers].flatMap((setting) => ["-c", setting]));
  }
}

/** git enters each submodule, which has a config of its own. Listing them takes git, so first see if there can be any. */
async function checkSubmodules(
  review: Review,
  { top, gitDir }: Repository,
  traits: Traits,
  probe: Probe,
): Promise<void> {
  const mayHaveSome =
    statOf(`${gitDir}/index`)?.isFile() &&
    (readFileSync(`${gitDir}/index`).includes(GITLINK_MODE) ||
      listFolder(gitDir).some(({ name }) => name.startsWith("sharedindex.")));
  if (!mayHaveSome) return;
  const env = { ...review.start.env, GIT_CEILING_DIRECTORIES: parentOf(top), GIT_ALLOW_PROTOCOL: "none" };
  const listing = await probe(["git", "-c", "core.fsmonitor=false", "ls-files", "--stage", "-z"], top, env);
  for (const [, path] of listing.text.matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]+)/g)) {
    const folder = pathFrom(top, `./${path}`);
    if (folder === top || !isInside(folder, top)) continue;
    for (const submodule of repositoriesAt(folder)) {
      const settings = audit(review, submodule, traits);
      switchOff(review, settings, {});
      // Our options do not reach the `git diff` that git starts there.
      const driver = settings.find(({ name }) => DIFF_DRIVER.test(name));
      if (driver && traits.diffs) refuseSetting(review, driver.name);
      if (!review.isRefused) await checkSubmodules(review, submodule, traits, probe);
    }
  }
}

function useCopyOfIndex(review: Review, gitDir: string): void {
  const index = statOf(`${gitDir}/index`);
  if (!index?.isFile()) return;
  const folder = mkdtempSync(`${process.env["TMPDIR"] || "/tmp"}/safespawn-`);
  review.start.after(() => rmSync(folder, { recursive: true, force: true }));
  copyFileSync(`${gitDir}/index`, `${folder}/index`);
  // git compares this time with each file's, to know which entries it may not trust.
  utimesSync(`${folder}/index`, index.atime, index.mtime);
  review.start.env["GIT_INDEX_FILE"] = `${folder}/index`;
  // A split index keeps its other half in .git.
  review.start.insert(1, "-c", "core.splitIndex=false");
}
