// What a repository tracks. It comes from the index, so it takes no process and no walk of the work tree.
import { readFileSync } from "node:fs";

import type { Review } from "../../entry.js";
import type { HiddenFiles } from "../../paths/hidden.js";
import { parentOf, statOf } from "../../paths/resolve.js";
import { entryAt, Memory } from "./repository/files.js";
import { type IndexEntry, readIndex, SUBMODULE } from "./repository/index-file.js";
import type { Repository } from "./repository/location.js";
import { type Settings, valuesOf } from "./repository/settings.js";
import { askGit, unquoteName } from "./visit.js";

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
  /** Every folder that directly holds a file, and every submodule. */
  folders: Set<string>;
  /** A name that git itself would never store, such as `../x`. */
  forged?: string;
}

interface Source {
  review: Review;
  repository: Repository;
  settings: Settings;
}

const FORGED_NAME = /(^|\/)\.{0,2}(\/|$)|\0/;

export function withSubmodules(source: Source, use: (names: readonly string[]) => void): void {
  const add = (names: string[], entry: IndexEntry): void => {
    if (entry.type === SUBMODULE) names.push(entry.name());
  };
  summarize(source, "submodules", (): string[] => [], add, use);
}

export function withTrackedFiles(source: Source, use: (files: TrackedFiles) => void): void {
  const { hidden } = source.review.bounds;
  const { top, gitDir } = source.repository;
  // Inside `.git` itself, git still reads the index.
  const workTree = (top === gitDir && /\/\.git$/i.test(top) ? parentOf(top) : top).replace(/\/$/, "");
  const writtenAt = entryAt(`${gitDir}/index`)?.mtimeNs ?? 0n;
  let folder = "";
  const add = (files: TrackedFiles, entry: IndexEntry): void => {
    const name = entry.name();
    if (FORGED_NAME.test(name)) files.forged = name;
    const slash = entry.type === SUBMODULE ? name.length : name.lastIndexOf("/");
    if (slash > 0 && (slash !== folder.length || !name.startsWith(folder))) {
      files.folders.add((folder = name.slice(0, slash)));
    }
    const path = `${workTree}/${name}`;
    if (!hidden.has(path)) return;
    // A file can change again within the clock tick in which the index was written.
    const changedAt = entry.changedAt() < writtenAt ? entry.changedAt() : undefined;
    files.hidden.push({ name, path, id: entry.id(), changedAt });
  };
  summarize(source, `files of ${top}`, (): TrackedFiles => ({ hidden: [], folders: new Set() }), add, use);
}

/** How the work tree's file compares with the index's. One that has become a link or a folder is gone. */
export function stateOf({ path, id, changedAt }: TrackedFile): "same" | "edited" | "gone" {
  const stats = entryAt(path);
  if (stats && stats.ctimeNs === changedAt) return "same";
  if (!stats?.isFile()) return path.includes("\uFFFD") ? "edited" : "gone";
  try {
    const hasher = new Bun.CryptoHasher(id.length === 40 ? "sha1" : "sha256").update(`blob ${stats.size}\0`);
    return hasher.update(readFileSync(path)).digest("hex") === id ? "same" : "edited";
  } catch {
    return "edited";
  }
}

/** For each policy, since what is hidden depends on it. */
const memories = new WeakMap<HiddenFiles, Memory<unknown>>();

/** Calls `use` at once where the index can be read, and otherwise once git has listed it. */
function summarize<Summary>(
  { review, repository, settings }: Source,
  kind: string,
  empty: () => Summary,
  add: (summary: Summary, entry: IndexEntry) => void,
  use: (summary: Summary) => void,
): void {
  const path = `${repository.gitDir}/index`;
  if (!statOf(path)?.isFile()) return use(empty());
  const read = (): Summary | undefined => {
    const summary = empty();
    const idBytes = valuesOf(settings, "extensions.objectformat").at(-1) === "sha256" ? 32 : 20;
    return readIndex(path, idBytes, (entry) => add(summary, entry)) ? summary : undefined;
  };
  const memory = memories.getOrInsertComputed(review.bounds.hidden, () => new Memory());
  const summary = memory.of(path, read, `${kind} ${path}`) as Summary | undefined;
  if (summary) return use(summary);
  review.start.before(async (probe) => {
    const listed = empty();
    for (const line of await askGit(review, probe, repository, ["ls-files", "--stage"])) {
      const [, mode, id, name] = /^(\d+) (\w+) \d\t(.*)$/s.exec(line)!;
      const type = Number.parseInt(mode!, 8);
      add(listed, { type, name: () => unquoteName(name!), id: () => id!, changedAt: () => 0n });
    }
    use(listed);
  });
}
