// What a sandbox sees in place of a hidden file.
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";

import { askGit } from "./git.js";
import { SHELF, SHELF_INSIDE } from "./places.js";
import { entryAt } from "./tree.js";

/**
 * Gives each path its cover. That is empty, and git is told to ignore it. But git would take an empty cover on a file
 * that it tracks for an edit, and commit it, so such a cover holds what git has already.
 */
export async function coversFor(
  paths: readonly string[],
  searchPath: readonly string[],
): Promise<Map<string, string>> {
  const covers = new Map<string, string>();
  for (const [top, group] of Map.groupBy(paths, topOf)) {
    const names = group.map((path) => relative(top ?? "/", path));
    const tracked = top === undefined ? [] : await trackedFiles(top, names, searchPath);
    const patterns = names.map((name) => `\n/${name.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}`);
    appendFileSync(`${SHELF}/ignore`, patterns.join(""));

    group.forEach((path, index) => {
      const own = tracked.filter(({ name }) => `${name}/`.startsWith(`${names[index]}/`));
      const isFolder = entryAt(path)?.isDirectory();
      const cover = own.length > 0 ? crypto.randomUUID() : isFolder ? "empty-folder" : "empty";
      for (const { name, mode, content } of own) {
        const file = `${SHELF}/${cover}${name.slice(names[index]!.length)}`;
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, content, { mode });
      }
      covers.set(path, `${SHELF_INSIDE}/${cover}`);
    });
  }
  return covers;
}

function topOf(path: string): string | undefined {
  const folder = dirname(path);
  return entryAt(`${folder}/.git`) ? folder : folder === "/" ? undefined : topOf(folder);
}

async function trackedFiles(cwd: string, names: readonly string[], searchPath: readonly string[]) {
  const args = ["--literal-pathspecs", "ls-files", "--stage", "-z", "--", ...names];
  const listing = (await askGit(args, { cwd, searchPath }))?.toString() ?? "";
  const entries = [...listing.matchAll(/(?<=^|\0)100(\d+) (\w+) 0\t([^\0]+)/g)];
  if (entries.length === 0) return [];

  const stdin = entries.map(([, , id]) => `${id}\n`).join("");
  const blobs = await askGit(["cat-file", "--batch=%(objectsize)"], { cwd, searchPath, stdin });
  let offset = 0;
  return entries.flatMap(([, mode, , name]) => {
    if (!blobs) return [];
    const start = blobs.indexOf("\n", offset) + 1;
    const size = Number(blobs.toString("latin1", offset, start));
    // An object that is missing has a line of its own, and no content.
    offset = Number.isNaN(size) ? start : start + size + 1;
    return { name: name!, mode: Number.parseInt(mode!, 8), content: blobs.subarray(start, start + size) };
  });
}
