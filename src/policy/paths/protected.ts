// What may not be written, even inside a root.
import { configFolder, homeFolder } from "./home.js";
import { foldCase, realPath } from "./resolve.js";

export const GIT_FOLDER = /\/\.git(\/|$)/i;

export const isInGitFolder = (path: string): boolean => GIT_FOLDER.test(foldCase(path));

export const DISK_DEVICE =
  /^\/dev\/((s|h|v|xv)d[a-z]|(nvme|mmcblk|md|dm-|loop|nbd|r?disk)\d|(mapper|disk|md)\/|root$)/;

const INSTALLED_IN = /^.*\/node_modules(?=\/safespawn\/)/.exec(import.meta.dir)?.[0];

/** The system's programs, and the settings that tell them what to start. To write one is to run code. */
export function protectedPaths(policyFile: string | undefined): string[] {
  const within = (folder: string, names: string): string[] =>
    names.split(" ").map((name) => `${folder}/${name}`);
  const paths = [
    ...["", "/usr", "/usr/local"].flatMap((prefix) => within(prefix, "bin sbin lib lib64 libexec")),
    ...within("/etc", "alternatives gitconfig ld.so.cache ld.so.preload ssh wgetrc"),
    ...within(homeFolder(), ".curlrc .digrc .gitconfig .gnupg .jq .popt .ssh .wgetrc"),
    ...[configFolder(), `${homeFolder()}/.config`].flatMap((folder) =>
      within(folder, "curlrc gh git safespawn"),
    ),
    ...(policyFile === undefined ? [] : [policyFile]),
    // Parts of this package are loaded on demand, so a command could change them first.
    ...(INSTALLED_IN === undefined ? [] : within(INSTALLED_IN, "safespawn unbash")),
  ];
  return [...new Set(paths.flatMap((path) => [path, realPath(path) ?? path]))];
}
