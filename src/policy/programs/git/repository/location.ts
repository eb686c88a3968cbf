// Finds a repository as git would, without starting git.
import { listFolder, parentOf, statOf } from "../../../paths/resolve.js";
import { pathFrom, textOf } from "./files.js";
import { type Settings, settingsIn, valuesOf } from "./settings.js";

export interface Repository {
  /** The folder in which git finds it: the top of the work tree, or a bare repository itself. */
  top: string;
  gitDir: string;
  /** Differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

/** More than one where git's choice would depend on which of them is sound. */
export function repositoriesAt(top: string): Repository[] {
  const dotGit = statOf(`${top}/.git`);
  const gitDirs = [];
  if (dotGit) {
    gitDirs.push(
      pathFrom(top, dotGit.isFile() ? textOf(`${top}/.git`).replace(/^gitdir: |[\r\n]+$/g, "") : ".git"),
    );
  }
  if (statOf(`${top}/commondir`) || (statOf(`${top}/objects`) && statOf(`${top}/refs`))) {
    if (listFolder(top).some(({ name }) => name.toUpperCase() === "HEAD")) gitDirs.push(top);
  }
  return gitDirs.map((gitDir) => {
    const common = textOf(`${gitDir}/commondir`).replace(/[\r\n]+$/, "");
    return { top, gitDir, commonDir: common ? pathFrom(gitDir, common) : gitDir };
  });
}

export function repositoriesAbove(folder: string): Repository[] {
  const found = repositoriesAt(folder);
  return found.length > 0 || folder === "/" ? found : repositoriesAbove(parentOf(folder));
}

/** The top of the linked worktree whose data is in `gitDir`, by that folder's own account. */
export function worktreeOf(gitDir: string): string | undefined {
  const backlink = textOf(`${gitDir}/gitdir`).trim();
  return backlink === "" ? undefined : parentOf(pathFrom(gitDir, backlink));
}

/** A linked worktree or a submodule keeps its data elsewhere. That place, unlike a forged `.git` file's, names it in turn. */
export function pointsBack({ top, gitDir, commonDir }: Repository, settings: Settings = []): boolean {
  return commonDir === gitDir
    ? valuesOf(settings, "core.worktree").some((value) => pathFrom(gitDir, value) === top)
    : parentOf(parentOf(gitDir)) === commonDir && worktreeOf(gitDir) === top;
}

/** The repository's own settings. Undefined if they cannot be read. */
export const settingsOf = ({ gitDir, commonDir }: Repository): Settings | undefined =>
  settingsIn([`${commonDir}/config`, `${gitDir}/config.worktree`]);
