import { realPath } from "./paths.js";

export const homeFolder = (): string => process.env["HOME"] || process.getBuiltinModule("node:os").homedir();

export const expandHome = (path: string): string => path.replace(/^~(?=\/|$)/, homeFolder);

export const configFolder = (): string => {
  const folder = process.env["XDG_CONFIG_HOME"];
  return folder?.startsWith("/") ? folder : `${homeFolder()}/.config`;
};

/** The system's programs, and the settings that tell them what to start. To write one is to run code. */
export function guardedPaths(): string[] {
  const within = (folder: string, names: string): string[] =>
    names.split(" ").map((name) => `${folder}/${name}`);
  const paths = [
    ...["", "/usr", "/usr/local"].flatMap((prefix) => within(prefix, "bin sbin lib lib64 libexec")),
    ...within("/etc", "alternatives gitconfig ld.so.cache ld.so.preload ssh wgetrc"),
    ...within(homeFolder(), ".curlrc .digrc .gitconfig .gnupg .jq .popt .ssh .wgetrc"),
    ...[configFolder(), `${homeFolder()}/.config`].flatMap((folder) =>
      within(folder, "curlrc git safespawn"),
    ),
  ];
  return [...new Set(paths.flatMap((path) => [path, realPath(path) ?? path]))];
}
