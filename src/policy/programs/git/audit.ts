// Refuses a repository that would lead git to a file outside the roots, or to a hidden one.
import type { Dirent } from "node:fs";
import { basename } from "node:path";

import type { Review } from "../../entry.js";
import { GIT_FOLDER } from "../../paths/protected.js";
import { isInside, listFolder } from "../../paths/resolve.js";
import { Memory, pathFrom, pathIn, textOf, UNREADABLE } from "./repository/files.js";
import { pointsBack, type Repository, settingsOf } from "./repository/location.js";
import { INCLUDE, NAMES_A_FILE, type Settings, valuesOf } from "./repository/settings.js";

/** The folders of `.git` in which git opens files. Loose objects are many, and only found by their content. */
const OPENED_FOLDER =
  /^\/((refs|logs|info|reftable|rebase-\w+|sequencer|rr-cache|remotes|branches|objects\/(info|pack))(\/.*)?|objects|worktrees(\/[^/]*)?)$/is;
/** A hook is judged where it would run, and git-lfs is the user's own program. */
const MAY_BE_LINKED = /^\/(hooks|lfs)$/i;

/** Gives the repository's own settings. */
export function audit(review: Review, repository: Repository, writes: boolean): Settings {
  const settings = settingsOf(repository);
  if (!settings) {
    review.needExec("value", `${repository.commonDir}/config`, "is a git config that the policy cannot read");
    return [];
  }
  checkLocation(review, repository, settings);
  if (review.bounds.grants("exec") || review.isRefused) return settings;
  for (const file of valuesOf(settings, INCLUDE)) reach(review, pathFrom("/", file));
  checkAlternates(review, `${repository.commonDir}/objects`, new Set());
  for (const folder of new Set([repository.commonDir, repository.gitDir])) {
    checkLinks(review, repository, folder, "", writes, new Set());
  }
  return settings;
}

/** Judges a resolved path that git would use on its own. */
export function reach(review: Review, path: string): boolean {
  if (path === UNREADABLE) {
    return review.needExec("path", "git", "would use a path from this repository that cannot be followed");
  }
  if (!review.mayRead(path)) {
    return review.refuseOutside(path, path, "is used by this git repository, and lies");
  }
  return !review.bounds.hidden.has(path) || review.path("read", path) !== undefined;
}

/** The user may name any file in full. A relative name is one in the work tree, where it could be a link. */
export function checkNamedFiles(review: Review, top: string, settings: Settings, users: Settings): void {
  const namedByUser = valuesOf(users, NAMES_A_FILE).map(pathIn);
  for (const path of valuesOf(settings, NAMES_A_FILE).map(pathIn)) {
    const isUsersOwn = namedByUser.includes(path) && (path.startsWith("/") || path === UNREADABLE);
    if (path !== "" && !isUsersOwn) reach(review, pathFrom(top, path));
  }
}

/** Another command in the line could rewrite such a config after it has been read here. */
export function checkConfigIsFixed(review: Review, repository: Repository, settings: Settings): void {
  if (!review.bounds.distrustsFolders) return;
  const { gitDir, commonDir } = repository;
  for (const file of [`${commonDir}/config`, `${gitDir}/config`, ...valuesOf(settings, INCLUDE)]) {
    const path = pathFrom("/", file);
    if (!GIT_FOLDER.test(path) && review.bounds.letsCommandsPlant(path)) {
      review.needExec("path", file, "is a git config that commands may write");
    }
  }
}

function checkLocation(review: Review, repository: Repository, settings: Settings): void {
  const { top, gitDir, commonDir } = repository;
  if (review.mayRead(gitDir) || !pointsBack(repository, settings)) {
    reach(review, gitDir);
    reach(review, commonDir);
  }
  for (const value of valuesOf(settings, "core.worktree")) {
    const workTree = pathFrom(gitDir, value);
    if (commonDir === gitDir) reach(review, workTree);
    if (workTree !== top) review.needExec("path", "core.worktree", "moves the work tree of this repository");
  }
}

/** A store of objects may borrow from others, and those from others again. */
function checkAlternates(review: Review, store: string, seen: Set<string>): void {
  for (const line of textOf(`${store}/info/alternates`).match(/^[^#\n].*/gm) ?? []) {
    const other = line.startsWith('"') ? UNREADABLE : pathFrom(store, line);
    if (!seen.has(other) && reach(review, other)) checkAlternates(review, other, seen.add(other));
  }
}

/** There can be thousands of loose refs to pass over. */
const foldersAndLinks = new Memory<Dirent[]>();

/** git follows a link inside `.git`, to read and to write. `place` is where `folder` stands in `.git`. */
function checkLinks(
  review: Review,
  repository: Repository,
  folder: string,
  place: string,
  writes: boolean,
  seen: Set<string>,
): void {
  if (seen.has(folder)) return;
  seen.add(folder);
  const list = (): Dirent[] => listFolder(folder).filter((entry) => !entry.isFile());
  for (const entry of foldersAndLinks.of(folder, list) ?? []) {
    const inner = `${place}/${entry.name}`;
    let path = `${folder}/${entry.name}`;
    if (entry.isSymbolicLink()) {
      if (MAY_BE_LINKED.test(inner) || !checkLink(review, repository, path, writes)) continue;
      path = pathFrom("/", path);
    }
    if (OPENED_FOLDER.test(inner)) checkLinks(review, repository, path, inner, writes, seen);
  }
}

function checkLink(review: Review, { commonDir }: Repository, link: string, writes: boolean): boolean {
  const target = pathFrom("/", link);
  // Old versions of git make HEAD a link.
  if (basename(link) === "HEAD" && isInside(target, `${commonDir}/refs`)) return true;
  if (!isInside(target, commonDir) && target !== UNREADABLE && !review.mayRead(target)) {
    return review.refuseOutside(link, target, "is a link that git would follow");
  }
  if (!isInside(target, commonDir) && !reach(review, target)) return false;
  // Some tools share a repository's parts by links. Any other would let a commit's message become, say, its config.
  const isShared = GIT_FOLDER.test(target) && basename(target) === basename(link);
  return !writes || isShared || review.needExec("path", link, "is a link that git could write through");
}
