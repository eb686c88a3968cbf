// The parts of a repository's data that can make the user's own git run a program, and whether they do.
import { readFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";

import { expandHome, listFolder, realPath, repositoriesAt, settingsOf } from "../../policy/internal.js";
import { entryAt } from "./kernel.js";

const MAX_FILE_BYTES = 1 << 20;

/** What `git init`, `clone`, `submodule` and everyday use write. None names a program, or a file to read as config. */
const HARMLESS_SETTING = new RegExp(
  `^(${[
    "core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)",
    "core\\.(autocrlf|safecrlf|eol|quotepath|sharedrepository|sparsecheckout(cone)?|untrackedcache|whitespace)",
    "(advice|color|extensions|feature|index|pack|user)\\..*",
    "(commit|tag)\\.gpgsign|(gc|maintenance)\\.auto|init\\.defaultbranch|lfs\\.repositoryformatversion",
    "fetch\\.prune|merge\\.(ff|conflictstyle)|pull\\.(ff|rebase)|push\\.(default|autosetupremote)|rebase\\.auto\\w+",
    "receive\\.deny(nonfastforwards|deletes|currentbranch)",
    "remote\\..+\\.(url|pushurl|fetch|push|mirror|prune|tagopt|promisor|partialclonefilter|gh-resolved)",
    "branch\\..+\\.(remote|pushremote|merge|rebase|description)",
    "submodule\\.(active|.+\\.(url|active|branch))",
  ].join("|")})$`,
  "s",
);

/** By git's own test, so it finds a bare repository under any name too. */
export function isGitFolder(folder: string): boolean {
  const has = (name: string): boolean => entryAt(`${folder}/${name}`) !== undefined;
  return has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
}

export function repositoryTopOf(path: string): string | undefined {
  const folder = dirname(path);
  return entryAt(`${folder}/.git`) ? folder : folder === "/" ? undefined : repositoryTopOf(folder);
}

/** Undefined for anything but a plain file of a sensible size, with no second name to be changed by. */
export function contentOf(path: string): Buffer | undefined {
  const entry = entryAt(path);
  return entry?.isFile() && entry.nlink === 1 && entry.size <= MAX_FILE_BYTES
    ? readFileSync(path)
    : undefined;
}

/** Whether the folder lies where git keeps the data of a linked worktree. */
export const isLinked = (gitDir: string): boolean =>
  basename(dirname(gitDir)) === "worktrees" && isGitFolder(dirname(dirname(gitDir)));

/** The top of the linked worktree whose data this is. */
export function linkedTopOf(gitDir: string): string | undefined {
  const named = isLinked(gitDir) && contentOf(`${gitDir}/gitdir`)?.toString().trim();
  return named ? realPath(dirname(resolve(gitDir, named))) : undefined;
}

/** `commondir` says where the config is. git writes one only for a linked worktree, to name the folder two above. */
export function hasSoundCommonDir(gitDir: string): boolean {
  const named = contentOf(`${gitDir}/commondir`)?.toString().replace(/\n$/, "");
  return isLinked(gitDir) && (named === "../.." || named === dirname(dirname(gitDir)));
}

/** The hooks that git could run, or the link that stands in for their folder. */
export function activeHooks(gitDir: string): string[] {
  const hooks = `${gitDir}/hooks`;
  if (entryAt(hooks)?.isSymbolicLink()) return [hooks];
  return listFolder(hooks).flatMap(({ name }) => (name.includes(".") ? [] : `${hooks}/${name}`));
}

/** The files that a repository's config includes, and the folder that it names for hooks. */
export function pathsNamedBy(gitDir: string): string[] {
  const top = basename(gitDir) === ".git" ? dirname(gitDir) : gitDir;
  const settings = repositoriesAt(gitDir).flatMap((repository) => settingsOf(repository) ?? []);
  return settings
    .filter(({ name }) => /^(core\.hookspath|include(if\..*)?\.path)$/s.test(name))
    .map(({ value }) => resolve(top, expandHome(value)))
    .filter((path) => path !== top);
}

export type Setting = [name: string, value: string];

/** Reads the output of `git config -z`. */
export const settingsIn = (listing: string): Setting[] =>
  Array.from(listing.matchAll(/([^\0\n]+)(?:\n([^\0]*))?\0/g), ([, name, value = "true"]) => [name!, value]);

export function configText(settings: readonly Setting[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const entry = ([name, value]: Setting): string => {
    const [, section, subsection, key] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/s.exec(name)!;
    return `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n\t${key} = ${quoted(value)}\n`;
  };
  return settings.map(entry).join("");
}

export function isHarmless(
  [name, value]: Setting,
  gitDir: string,
  isOurs: (path: string) => boolean,
): boolean {
  // A submodule's config names its work tree, which git would write to.
  if (name === "core.worktree") return isOurs(realPath(resolve(gitDir, value)) ?? "");
  return HARMLESS_SETTING.test(name);
}
