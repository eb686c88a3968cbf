// What git would meet in the work tree beyond the files in its index.
import { UNDECODABLE } from "../../../paths/resolve.js";
import { entryAt } from "../repository/files.js";
import type { TrackedFiles } from "../tracked.js";
import { askGit, unquoteName, type Visit } from "../visit.js";

export const LINKED = "a tracked folder that is now a link";

/** The tracked folders that have become links, which some of git's commands follow. */
export function linkedFolders({ folders }: TrackedFiles, top: string): string[] {
  const all = new Set(folders);
  for (const folder of all) if (folder.includes("/")) all.add(folder.slice(0, folder.lastIndexOf("/")));
  // A name that is not UTF-8 cannot be looked at.
  return [...all].filter((name) => name.includes(UNDECODABLE) || entryAt(`${top}/${name}`)?.isSymbolicLink());
}

/** Calls `use` with the hidden files that git would find under `pathspecs`, and does not track yet. */
export function withUntracked(
  visit: Visit,
  withIgnored: boolean,
  pathspecs: readonly string[],
  use: (names: string[]) => void,
): void {
  const { review, repository, cwd } = visit;
  if (!repository || review.bounds.hidden.isEmpty) return;
  review.start.before(async (probe) => {
    const isLiteral = review.has("literal-pathspecs");
    const args = [
      ...(isLiteral ? ["--literal-pathspecs"] : []),
      ...["ls-files", "--others", "--full-name", ...(withIgnored ? [] : ["--exclude-standard"])],
      "--",
    ];
    // With no path that selects anything, the command takes the whole tree, where `ls-files` would not.
    const selecting = pathspecs.filter((word) => isLiteral || !/^:(\(.*exclude|\/?[!^])/.test(word));
    const folder = selecting.length > 0 ? cwd : repository.top;
    const names = (await askGit(review, probe, repository, [...args, ...selecting], folder)).map(unquoteName);
    const isHidden = (path: string): boolean =>
      review.bounds.hidden.has(path) && !entryAt(path)?.isSymbolicLink();
    use(names.map((name) => name.replace(/\/$/, "")).filter((name) => isHidden(`${repository.top}/${name}`)));
  });
}
