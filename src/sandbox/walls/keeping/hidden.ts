// Covers hidden files. A cover is empty, and git is told to ignore the file. But git would take an empty cover on a
// file that it tracks for an edit, and commit it, so such a cover holds what git has already.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, relative } from "node:path";

import { realPath } from "../../../policy/internal.js";
import { askGit } from "../git.js";
import { entryAt } from "../kernel.js";
import { SHELF, SHELF_INSIDE } from "../places.js";
import { contentOf, repositoryTopOf } from "../repository.js";
import type { Guards } from "./guards.js";

/** Past this many, git lists all its files, since an argv has a limit. */
const MAX_NAMES = 500;

interface Tracked {
  path: string;
  mode: number;
  content: Buffer;
}

export class Covers {
  /** Hidden files that hold nothing to hide, until they are written to. */
  readonly bare = new Set<string>();
  readonly #guards: Guards;
  readonly #isHidden: (path: string) => boolean;
  readonly #searchPath: readonly string[];
  readonly #found = new Set<string>();

  constructor(guards: Guards, isHidden: (path: string) => boolean, searchPath: readonly string[]) {
    [this.#guards, this.#isHidden, this.#searchPath] = [guards, isHidden, searchPath];
  }

  notice(path: string, isLink: boolean): void {
    if (this.#isCovered(dirname(path))) return;
    const target = isLink ? (realPath(path) ?? "") : path;
    if (!isLink || (this.#guards.isOurs(target) && entryAt(target)?.isFile())) this.#found.add(target);
  }

  /** Gives the files that it left bare. */
  async update(mayBeSandbox: boolean): Promise<string[]> {
    const paths = [...this.#found];
    for (const [top, group] of Map.groupBy(paths, repositoryTopOf)) {
      const names = group.map((path) => relative(top ?? "/", path));
      const tracked = top === undefined ? [] : await trackedFiles(top, names, this.#searchPath);
      const byHolder = Map.groupBy(tracked, ({ path }) => this.#holderOf(path));
      for (const path of group) this.#cover(path, byHolder.get(path) ?? [], mayBeSandbox);
    }
    this.#found.clear();
    return paths.filter((path) => this.bare.has(path));
  }

  #holderOf(path: string): string | undefined {
    return this.#found.has(path) ? path : path === "/" ? undefined : this.#holderOf(dirname(path));
  }

  #isCovered(path: string): boolean {
    const isItself = this.#found.has(path) || this.#guards.byPath.get(path)?.cover !== undefined;
    return isItself || (path !== "/" && this.#isCovered(dirname(path)));
  }

  #cover(path: string, tracked: readonly Tracked[], mayBeSandbox: boolean): void {
    const guards = this.#guards;
    guards.ignore(path);
    // With no cover git sees the times that it knows, and a clone can be removed by the command that made it.
    if (!guards.byPath.get(path)?.cover && contentOf(path)?.equals(tracked[0]?.content ?? Buffer.of())) {
      this.bare.add(path);
      if (!mayBeSandbox) guards.add(path);
      return;
    }
    this.bare.delete(path);
    const empty = entryAt(path)?.isDirectory() ? "empty-folder" : "empty";
    const name = tracked.length > 0 ? crypto.randomUUID() : empty;
    for (const { path: original, mode, content } of tracked) {
      const file = `${SHELF}/${name}${original.slice(path.length)}`;
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content, { mode });
    }
    guards.add(path, { isReadOnly: true, cover: `${SHELF_INSIDE}/${name}` });
    // Hidden for the folder that it is in, it would come into view if that were renamed.
    if (!this.#isHidden(`${guards.topOf(path) ?? ""}/${basename(path)}`)) guards.pinFoldersAbove(path);
  }
}

async function trackedFiles(cwd: string, names: string[], searchPath: readonly string[]): Promise<Tracked[]> {
  const args = [
    "--literal-pathspecs",
    "ls-files",
    "--stage",
    "-z",
    "--",
    ...(names.length > MAX_NAMES ? [] : names),
  ];
  const listing = (await askGit(args, { cwd, searchPath }))?.toString() ?? "";
  const wanted = new Set(names);
  const isWanted = (name: string): boolean =>
    wanted.has(name) || (name.includes("/") && isWanted(dirname(name)));
  // A command can write the index, and a name there must not lead out of a cover.
  const entries = [...listing.matchAll(/(?<=^|\0)100(\d+) (\w+) 0\t([^\0]+)/g)].filter(
    ([, , , name]) => !/^\/|(^|\/)\.\.(\/|$)/.test(name!) && isWanted(name!),
  );
  const stdin = entries.map(([, , id]) => `${id}\n`).join("");
  const blobs = stdin && (await askGit(["cat-file", "--batch=%(objectsize)"], { cwd, searchPath, stdin }));
  if (!blobs) return [];
  let offset = 0;
  return entries.map(([, mode, , name]) => {
    const start = blobs.indexOf("\n", offset) + 1;
    const size = Number(blobs.toString("latin1", offset, start));
    // An object that is missing has a line of its own, and no content.
    offset = Number.isNaN(size) ? start : start + size + 1;
    return {
      path: `${cwd}/${name}`,
      mode: Number.parseInt(mode!, 8),
      content: blobs.subarray(start, start + size),
    };
  });
}
