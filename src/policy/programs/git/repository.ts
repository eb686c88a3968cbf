// Finds a repository and reads its config as git would, without starting git.
import { lstatSync, readFileSync } from "node:fs";

import { expandHome } from "../../paths/home.js";
import { listFolder, parentOf, realPath, statOf, UNDECODABLE } from "../../paths/resolve.js";

export interface Repository {
  /** The folder in which git finds it: the top of the work tree, or a bare repository itself. */
  top: string;
  gitDir: string;
  /** Differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

/** `name` is in lower case, as in `filter.lfs.clean`. */
export type Settings = readonly { name: string; value: string }[];

export const INCLUDE = /^include(if\..*)?\.path$/s;
/** git expands or trims other spellings in ways that this reader does not. */
const PLAIN_PATH = /^[ \t]*("?)(?!~[^/]|%\(|:\()[^\s"\\\uFFFD]+( [^\s"\\\uFFFD]+)*\1[ \t]*$/;
const MAX_INCLUDES = 100;
const CONFIG_TOKEN =
  /\s+|[#;][^\n]*|\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\[^\n])*)")?\]|([a-z][\w-]*)[ \t]*(?:=((?:"(?:[^"\\\n]|\\[^])*"|\\[^]|[^\n#;"\\])*))?/giy;

/** Stands for a path or a text that git might read differently than we do. No real path holds a NUL. */
export const UNREADABLE = "\0";

/** A path that git found in a file in `folder`. */
export function pathFrom(folder: string, path: string): string {
  const full = path.startsWith("/") ? path : `${folder}/${path}`;
  return (!full.includes(UNREADABLE) && !full.includes(UNDECODABLE) && realPath(full)) || UNREADABLE;
}

/** Empty for a missing file. A device or a link to a stream would give git another text than us. */
export function textOf(path: string): string {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return "";
    return (stats.isFile() ? stats : statOf(pathFrom("/", path)))?.isFile()
      ? readFileSync(path, "utf8")
      : UNREADABLE;
  } catch (error) {
    return (error as ErrnoException).code === "ENOTDIR" ? "" : UNREADABLE;
  }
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

/** A linked worktree or a submodule keeps its data elsewhere. That place, unlike a forged `.git` file's, names it in turn. */
export function pointsBack({ top, gitDir, commonDir }: Repository, settings: Settings = []): boolean {
  if (commonDir === gitDir) {
    return settings.some(({ name, value }) => name === "core.worktree" && pathFrom(gitDir, value) === top);
  }
  const backlink = textOf(`${gitDir}/gitdir`).trim();
  return (
    parentOf(parentOf(gitDir)) === commonDir &&
    backlink !== "" &&
    parentOf(pathFrom(gitDir, backlink)) === top
  );
}

/** The repository's own settings, with every include followed whatever its condition. Undefined if unreadable. */
export const settingsOf = ({ gitDir, commonDir }: Repository): Settings | undefined =>
  settingsIn([`${commonDir}/config`, `${gitDir}/config.worktree`]);

export function settingsIn([...files]: readonly string[]): Settings | undefined {
  const settings = [];
  for (const file of files) {
    const text = textOf(file)
      .replace(/^\uFEFF/, "")
      .replaceAll("\r\n", "\n");
    let section = "";
    let end = 0;
    for (const [token, header, subsection, key, raw = "true"] of text.matchAll(CONFIG_TOKEN)) {
      end += token.length;
      if (header) {
        section = subsection === undefined ? header : `${header}.${subsection.replace(/\\([^])/g, "$1")}`;
      }
      if (!key) continue;
      const name = `${section}.${key}`.toLowerCase();
      const value = raw.trim().replace(/\\\n|\\(["\\])|"/g, "$1");
      if (!INCLUDE.test(name)) {
        settings.push({ name, value });
        continue;
      }
      if (!PLAIN_PATH.test(raw)) return undefined;
      files.push(/^~?\//.test(value) ? expandHome(value) : `${parentOf(file)}/${value}`);
      settings.push({ name, value: files.at(-1)! });
    }
    if (end < text.length || text.includes(UNREADABLE) || files.length > MAX_INCLUDES) return undefined;
  }
  return settings;
}
