// Finds a repository and reads its config as git would, without starting git.
import { readFileSync } from "node:fs";

import { homeFolder } from "../guarded.js";
import { listFolder, parentOf, realPath, statOf } from "../paths.js";

export interface Repository {
  /** The folder in which git finds it: the top of the work tree, or a bare repository itself. */
  top: string;
  gitDir: string;
  /** Differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

/** `name` is in lower case, as in `filter.lfs.clean`. */
export type Settings = readonly { name: string; value: string }[];

const MAX_INCLUDES = 100;
const CONFIG_TOKEN =
  /\s+|[#;][^\n]*|\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\[^\n])*)")?\]|([a-z][\w-]*)[ \t]*(?:=((?:"(?:[^"\\\n]|\\[^])*"|\\[^]|[^\n#;"\\])*))?/giy;

/** Empty unless it is a plain file, since reading a FIFO would block. */
export const textOf = (path: string): string => (statOf(path)?.isFile() ? readFileSync(path, "utf8") : "");

/** A path that git found in a file in `folder`. */
export const pathFrom = (folder: string, path: string): string => {
  const full = path.startsWith("/")
    ? path
    : path.startsWith("~/")
      ? homeFolder() + path.slice(1)
      : `${folder}/${path}`;
  return realPath(full) ?? "/proc";
};

/** More than one where git's choice would depend on which of them is sound. */
export function repositoriesAt(top: string): Repository[] {
  const dotGit = statOf(`${top}/.git`);
  const gitDirs = [];
  if (dotGit)
    gitDirs.push(
      pathFrom(top, dotGit.isFile() ? textOf(`${top}/.git`).replace(/^gitdir: |[\r\n]+$/g, "") : ".git"),
    );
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
  if (commonDir === gitDir)
    return settings.some(({ name, value }) => name === "core.worktree" && pathFrom(gitDir, value) === top);
  const backlink = textOf(`${gitDir}/gitdir`).trim();
  return (
    parentOf(parentOf(gitDir)) === commonDir &&
    backlink !== "" &&
    parentOf(pathFrom(gitDir, backlink)) === top
  );
}

/** The repository's own settings, with every include followed whatever its condition. Undefined if unreadable. */
export function settingsOf({ gitDir, commonDir }: Repository): Settings | undefined {
  const settings = [];
  const files = [`${commonDir}/config`, `${gitDir}/config.worktree`];
  for (const file of files) {
    const text = textOf(file)
      .replace(/^\uFEFF/, "")
      .replaceAll("\r\n", "\n");
    let section = "";
    let end = 0;
    for (const [token, header, subsection, key, raw = "true"] of text.matchAll(CONFIG_TOKEN)) {
      end += token.length;
      if (header)
        section = subsection === undefined ? header : `${header}.${subsection.replace(/\\([^])/g, "$1")}`;
      if (!key) continue;
      const name = `${section}.${key}`.toLowerCase();
      const value = raw.trim().replace(/\\\n|\\(["\\])|"/g, "$1");
      const isInclude = /^include(if\.[^]*)?\.path$/.test(name);
      // git expands these in ways that this reader does not.
      if (isInclude && /^(~[^/]|%\(|:\()|[\\\s\uFFFD]/.test(value.replaceAll(" ", ""))) return undefined;
      if (isInclude)
        files.push(
          value.startsWith("~/") || value.startsWith("/")
            ? pathFrom("/", value)
            : `${parentOf(file)}/${value}`,
        );
      settings.push({ name, value: isInclude ? files.at(-1)! : value });
    }
    if (end < text.length || files.length > MAX_INCLUDES) return undefined;
  }
  return settings;
}
