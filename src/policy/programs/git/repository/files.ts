// Reads git's own files, and the paths in them, so that git and the policy cannot come to different answers.
import { lstatSync, readFileSync } from "node:fs";

import { expandHome } from "../../../paths/home.js";
import { realPath, statOf, UNDECODABLE } from "../../../paths/resolve.js";

/** Stands for a path or a text that git might read differently than we do. No real path holds a NUL. */
export const UNREADABLE = "\0";

/** git expands `~user` and `%(prefix)`, and its versions differ on blanks. */
const UNCERTAIN_PATH = /^(~[^/]|%\(|:\(| )| $|\p{Cc}|\uFFFD/u;

/** A path that git found in a file in `folder`, resolved. */
export function pathFrom(folder: string, path: string): string {
  const full = path.startsWith("/") ? path : `${folder}/${path}`;
  return (!full.includes(UNREADABLE) && !full.includes(UNDECODABLE) && realPath(full)) || UNREADABLE;
}

/** The path that a setting's value stands for, which may still be relative. */
export function pathIn(value: string): string {
  const path = value.replace(/^:\(optional\)/, "");
  return UNCERTAIN_PATH.test(path) ? UNREADABLE : expandHome(path);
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

/** What is at a path, where a link is not followed. */
export function entryAt(path: string) {
  try {
    return lstatSync(path, { throwIfNoEntry: false, bigint: true });
  } catch {
    return undefined;
  }
}

const MAX_REMEMBERED = 4096;

/** Keeps what was made of files and folders for as long as they stay as they are. */
export class Memory<Value> {
  readonly #known = new Map<string, { stamp: string; value: Value }>();

  /** Undefined where nothing is at `path`. */
  of(path: string, read: () => Value, key = path): Value | undefined {
    const stats = statOf(path);
    if (!stats) return undefined;
    const stamp = `${stats.dev} ${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    const known = this.#known.get(key);
    if (known?.stamp === stamp) return known.value;
    // A second change within one tick of the file system's clock would leave the same stamp.
    const isSettled = Date.now() - stats.ctimeMs > (stats.ctimeMs % 1000 === 0 ? 2000 : 20);
    const value = read();
    if (this.#known.size >= MAX_REMEMBERED) this.#known.clear();
    if (isSettled) this.#known.set(key, { stamp, value });
    return value;
  }
}
