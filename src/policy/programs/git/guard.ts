// git obeys the repository that it runs in, and the repository may not be the user's own.
import type { Env } from "../../../core/types.js";
import type { Review } from "../../entry.js";
import { isInside, listFolder, parentOf, statOf } from "../../paths/resolve.js";
import { givenSettings, globalValues, pinValues } from "./arguments.js";
import { audit, checkConfigIsFixed, checkNamedFiles } from "./audit.js";
import { checkSettings, stopPrograms } from "./programs.js";
import { pathFrom } from "./repository/files.js";
import { repositoriesAbove, repositoriesAt, type Repository, settingsOf } from "./repository/location.js";
import {
  mayBeOn,
  possibleValues,
  type Settings,
  settingsIn,
  userSettings,
  valuesOf,
} from "./repository/settings.js";
import { withTracked } from "./tracked.js";
import { pin, type Traits, type Visit } from "./visit.js";

const PATH_MAX = process.platform === "darwin" ? 1024 : 4096;

export function guardGit(review: Review, traits: Traits): void {
  const { bounds, cwd } = review;
  if (!bounds.grants("write")) review.start.env["GIT_OPTIONAL_LOCKS"] = "0";
  // It is judged again once its folder is known.
  if (cwd === undefined) return;
  const env = { ...bounds.environment(), ...review.changes };
  const isRedirected =
    "GIT_DIR" in env || ["--git-dir", "--work-tree"].some((name) => globalValues(review, name).length > 0);
  const visit = arrive(review, traits, cwd, env, isRedirected);
  if (!visit) return;

  pinValues(visit);
  if (traits.diffs) keepDiffOutOfSubmodules(visit);
  if (traits.refreshesIndex && !bounds.grants("write") && !isRedirected && !("GIT_INDEX_FILE" in env)) {
    keepIndexAsItIs(visit);
  }
  if (!visit.isTrusted && !traits.showsConfig) restrain(visit);
  traits.inspect?.(visit);
}

/** Finds and audits the repository, and reads the settings. Undefined if git may not work there at all. */
function arrive(
  review: Review,
  traits: Traits,
  cwd: string,
  env: Env,
  isRedirected: boolean,
): Visit | undefined {
  const { bounds, command, isVouched } = review;
  const isCovered = command.entries.at(-1)!.isCoveredByExec === true && (isVouched || bounds.grants("exec"));
  const [repository, rival] = repositoriesAbove(cwd);
  let own: Settings = [];
  if (repository && isCovered) own = settingsOf(repository) ?? [];
  else if (repository) {
    if (!enter(review, repository, isRedirected || rival !== undefined)) return undefined;
    own = audit(review, repository, traits.hooks !== undefined);
    checkConfigIsFixed(review, repository, own);
  }
  const users = userSettings(env);
  const exposed = [...new Set(users.map(({ file }) => file))].filter((file) =>
    bounds.letsCommandsPlant(file),
  );
  return {
    review,
    traits,
    cwd,
    isTrusted: isCovered || bounds.grants("exec"),
    repository,
    untrusted: [...users.filter(({ file }) => exposed.includes(file)), ...own],
    users: users.filter(({ file }) => !exposed.includes(file)),
    settings: [...users, ...own, ...givenSettings(review)],
  };
}

function enter(review: Review, { top }: Repository, isInDoubt: boolean): boolean {
  const { bounds, start } = review;
  if (!review.mayRead(top) && !review.refuseOutside(top, top, "is the top of the git work tree, and lies")) {
    return false;
  }
  // A colon would split the list of ceilings.
  if (isInDoubt || top.includes(":")) {
    return review.needExec("path", top, "may not be the repository that git would use");
  }
  if (!bounds.grants("exec")) start.env["GIT_CEILING_DIRECTORIES"] = parentOf(top);
  return true;
}

function restrain(visit: Visit): void {
  const { review, traits, repository, settings } = visit;
  // Another command in the line could turn a folder into a bare repository after this look.
  if (review.bounds.distrustsFolders && (!repository || repository.gitDir !== repository.top)) {
    pin(review, "safe.bareRepository=explicit");
  }
  checkNamedFiles(review, repository?.top ?? visit.cwd, settings, visit.users);
  stopPrograms(visit);
  if (!repository || review.isRefused) return;
  const recurses = mayBeOn(settings, "submodule.recurse") && (traits.readsFiles || traits.searches);
  const summarizes = traits.diffs && valuesOf(settings, "diff.submodule").includes("log");
  if (traits.readsFiles || recurses || summarizes) auditSubmodules(visit, repository, settings);
  if (recurses && traits.hooks) auditModules(visit, `${repository.commonDir}/modules`);
}

/** git enters each submodule, which has a config and a `.git` of its own. */
function auditSubmodules(visit: Visit, repository: Repository, settings: Settings): void {
  withTracked({ review: visit.review, repository, settings }, ({ submodules }) => {
    for (const name of submodules) {
      const folder = pathFrom(repository.top, `./${name}`);
      if (folder !== repository.top && isInside(folder, repository.top)) auditOther(visit, folder);
    }
  });
}

/** Judges a further repository that git would work in. */
export function auditOther(visit: Visit, top: string): void {
  const { review, traits, users } = visit;
  for (const repository of repositoriesAt(top)) {
    const own = audit(review, repository, traits.hooks !== undefined);
    checkConfigIsFixed(review, repository, own);
    checkNamedFiles(review, top, own, users);
    checkSettings(review, own, { ...traits, connects: false });
    if (!review.isRefused) auditSubmodules(visit, repository, own);
  }
}

/** A checkout that recurses also wakes submodules that only the other commit has. */
function auditModules(visit: Visit, folder: string): void {
  for (const entry of listFolder(folder)) {
    const path = `${folder}/${entry.name}`;
    const settings = statOf(`${path}/HEAD`) && settingsIn([`${path}/config`, `${path}/config.worktree`]);
    if (entry.isSymbolicLink() || (statOf(`${path}/HEAD`) && !settings)) {
      visit.review.needExec("path", path, "is the data of a submodule that the policy cannot read");
    } else if (entry.isDirectory()) {
      checkSettings(visit.review, settings || [], visit.traits);
      auditModules(visit, settings ? `${path}/modules` : path);
    }
  }
}

/** To show a submodule's own diff, git starts another git there, which none of our options reach. */
function keepDiffOutOfSubmodules({ review, repository, settings }: Visit): void {
  const isTrusted = review.bounds.grants("exec") && review.bounds.hidden.isEmpty;
  if (isTrusted || !possibleValues(settings, "diff.submodule").includes("diff")) return;
  pin(review, "diff.submodule=short");
  if (statOf(`${repository?.top}/.gitmodules`)) {
    review.start.warn("git: a submodule is shown by its commit alone; run git inside it to see more");
  }
}

/**
 * `git diff` refreshes the index if it can lock it, and quietly goes on if it cannot. Under a name of nearly the
 * greatest length, the index can be opened but `index.lock` cannot.
 */
function keepIndexAsItIs({ review, repository }: Visit): void {
  if (!repository) return;
  const path = pathFrom(repository.gitDir, "index");
  const padding = PATH_MAX - ".lock".length - Buffer.byteLength(path);
  if (path.startsWith("/")) review.start.env["GIT_INDEX_FILE"] = "/".repeat(Math.max(padding, 0)) + path;
}
