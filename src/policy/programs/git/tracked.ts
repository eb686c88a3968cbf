// What a repository tracks. It comes from the index, so it takes no process and no walk of the work tree.
import { readFileSync } from "node:fs";

import type { HiddenFiles } from "../../paths/hidden.js";
import { parentOf, statOf, UNDECODABLE } from "../../paths/resolve.js";
import { entryAt, Memory } from "./repository/files.js";
import { type IndexEntry, readIndex, SUBMODULE } from "./repository/index-file.js";
import type { Repository } from "./repository/location.js";
import { valuesOf } from "./repository/settings.js";
import { askGit, unquoteName, type Visit } from "./visit.js";

export interface TrackedFile {
  /** From the top of the work tree. */
  name: string;
  path: string;
  id: string;
  /** A file that still has this ctime still has that content. */
  changedAt: bigint | undefined;
}

export interface TrackedFiles {
  hidden: TrackedFile[];
  submodules: string[];
  /** Every folder that directly holds a file, and every submodule. */
  folders: Set<string>;
  /** A name that git itself would never store, but would follow, such as `../x`. */
  forged?: string;
}

/** `files` is unset until git has listed an index that only it can read. */
type Known = { files?: TrackedFiles };

const FORGED_NAME = /\/(\.{0,2}|\.git)\/|\0/i;

/** For each policy, since what is hidden depends on it. */
const memories = new WeakMap<HiddenFiles, Memory<Known>>();

/** Calls `use` at once where the index can be read, and otherwise once git has listed it. */
export function withTracked(
  { review, repository, settings }: Pick<Visit, "review" | "repository" | "settings">,
  use: (files: TrackedFiles, repository: Repository) => void,
): void {
  if (!repository) return;
  const { hidden } = review.bounds;
  const index = `${repository.gitDir}/index`;
  const finish = (files: TrackedFiles): void => {
    const why = "is in git's index, but is no name of a file in the work tree";
    if (files.forged === undefined || review.refuse("path", files.forged, why)) use(files, repository);
  };
  const read = (): Known => {
    const { files, add } = gatherer(repository, hidden);
    const idBytes = valuesOf(settings, "extensions.objectformat").at(-1) === "sha256" ? 32 : 20;
    return !statOf(index)?.isFile() || readIndex(index, idBytes, add) ? { files } : {};
  };
  const memory = memories.getOrInsertComputed(hidden, () => new Memory());
  const known = memory.of(index, read, `${index} ${repository.top}`) ?? read();
  if (known.files) return finish(known.files);

  review.start.before(async (probe) => {
    const { files, add } = gatherer(repository, hidden);
    for (const line of await askGit(review, probe, repository, ["ls-files", "--stage"])) {
      const [, mode, id, name] = /^(\d+) (\w+) \d\t(.*)$/s.exec(line)!;
      add({ type: Number.parseInt(mode!, 8), name: unquoteName(name!), id: () => id!, changedAt: () => 0n });
    }
    if (!review.isRefused) known.files = files;
    finish(files);
  });
}

function gatherer({ top, gitDir }: Repository, hidden: HiddenFiles) {
  const files: TrackedFiles = { hidden: [], submodules: [], folders: new Set() };
  // Inside `.git` itself, git still reads the index.
  const workTree = (top === gitDir && /\/\.git$/i.test(top) ? parentOf(top) : top).replace(/\/$/, "");
  const writtenAt = entryAt(`${gitDir}/index`)?.mtimeNs ?? 0n;
  const add = (entry: IndexEntry): void => {
    const { name, type } = entry;
    if (FORGED_NAME.test(`/${name}/`)) files.forged = name;
    if (type === SUBMODULE) files.submodules.push(name);
    const slash = type === SUBMODULE ? name.length : name.lastIndexOf("/");
    if (slash > 0) files.folders.add(name.slice(0, slash));
    const path = `${workTree}/${name}`;
    if (!hidden.has(path)) return;
    // A file can change again within the clock tick in which the index was written.
    const changedAt = entry.changedAt() < writtenAt ? entry.changedAt() : undefined;
    files.hidden.push({ name, path, id: entry.id(), changedAt });
  };
  return { files, add };
}

/** How the work tree's file compares with the index's. One that has become a link or a folder is gone. */
export function stateOf({ path, id, changedAt }: TrackedFile): "same" | "edited" | "gone" {
  const stats = entryAt(path);
  if (stats && stats.ctimeNs === changedAt) return "same";
  if (!stats?.isFile()) return path.includes(UNDECODABLE) ? "edited" : "gone";
  try {
    const hasher = new Bun.CryptoHasher(id.length === 40 ? "sha1" : "sha256").update(`blob ${stats.size}\0`);
    return hasher.update(readFileSync(path)).digest("hex") === id ? "same" : "edited";
  } catch {
    return "edited";
  }
}
