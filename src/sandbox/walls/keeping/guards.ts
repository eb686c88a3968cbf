// The mounts that every sandbox must have in the workspace, and the remedy for a file that came where none could be.
import { appendFileSync, writeFileSync } from "node:fs";
import { basename, dirname, relative } from "node:path";

import { isInside, realPath } from "../../../policy/internal.js";
import { routeOf } from "../../links.js";
import { entryAt, idOf, type Pin, renameAnew, withFixedFolder } from "../kernel.js";
import { SHELF } from "../places.js";
import { repositoryTopOf } from "../repository.js";

const SET_ASIDE = ".disarmed";

/** A new object stands for a mount that must be made anew. */
export interface Guard extends Pin {
  /** Tells the folder that held the path from one that was put in its place. */
  folderId: string;
}

export class Guards {
  readonly byPath = new Map<string, Guard>();
  readonly workspace: readonly string[];
  readonly notices: string[] = [];
  /** Paths that are protected whether or not they exist. */
  readonly reserved = new Set<string>();
  readonly #readOnlyIds = new Set<string>();
  readonly #ignored = new Set<string>();

  constructor(workspace: readonly string[]) {
    this.workspace = workspace;
  }

  topOf(path: string): string | undefined {
    return this.workspace.find((top) => isInside(path, top));
  }

  readonly isOurs = (path: string): boolean => this.topOf(path) !== undefined;

  has(path: string): boolean {
    return this.byPath.has(path);
  }

  /** Whether a mount has kept commands from this file, here or before its folder was moved. */
  wasReadOnly(path: string): boolean {
    return this.byPath.get(path)?.isReadOnly || this.#readOnlyIds.has(basename(path) + idOf(path));
  }

  add(path: string, pin: Pin = { isReadOnly: true }): void {
    if (!entryAt(path) || (!pin.cover && (!this.isOurs(path) || this.byPath.get(path)?.cover))) return;
    this.byPath.set(path, { ...pin, folderId: idOf(dirname(path)) });
    if (pin.isReadOnly) this.#readOnlyIds.add(basename(path) + idOf(path));
  }

  /** Has git inside pass over a file that it does not track. `git stash -u` would stop halfway at one with a mount. */
  ignore(path: string): void {
    if (!this.isOurs(path)) return;
    const top = repositoryTopOf(path);
    const steps = relative(top ?? this.topOf(path)!, path).split("/");
    // Where there is no repository yet, a command may start one in any folder above.
    for (const start of top ? [0] : steps.keys()) {
      const name = steps.slice(start).join("/");
      if (this.#ignored.has(name)) continue;
      this.#ignored.add(name);
      appendFileSync(`${SHELF}/ignore`, `\n/${name.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}`);
    }
  }

  /** Only the host can replace a guarded file, and the mount is lost when it does. */
  renew(path: string): void {
    const guard = this.byPath.get(path);
    if (guard) this.add(path, guard);
  }

  dropStale(): void {
    for (const [path, { folderId }] of this.byPath) {
      if (!entryAt(path) || idOf(dirname(path)) !== folderId) this.byPath.delete(path);
    }
  }

  /** Keeps a path from being moved along with a folder. The cost is that `rename` fails between those folders. */
  pinFoldersAbove(path: string): void {
    const folder = dirname(path);
    if (folder === "/" || !this.isOurs(dirname(folder))) return;
    if (!this.has(folder)) this.add(folder, { isReadOnly: false });
    this.pinFoldersAbove(folder);
  }

  /** Protects what a path leads to, and the links on the way. What is there now is the user's. */
  reserve(path: string): void {
    const steps = [...(routeOf(path)?.links ?? []).map(([link]) => link), realPath(path) ?? path];
    for (const step of steps.filter((each) => this.isOurs(each) && !this.reserved.has(each))) {
      this.reserved.add(step);
      this.add(step);
      if (!this.has(step)) continue;
      this.ignore(step);
      this.pinFoldersAbove(step);
    }
  }

  /** Renames a file, and so loses nothing if it was the user's after all. */
  setAside(path: string, why: string, replacement?: Buffer): void {
    const suffix = entryAt(path + SET_ASIDE) ? `.${crypto.randomUUID().slice(0, 8)}${SET_ASIDE}` : SET_ASIDE;
    try {
      withFixedFolder(path, (fixed) => {
        renameAnew(fixed, fixed + suffix);
        if (replacement) writeFileSync(fixed, replacement, { flag: "wx" });
      });
      const rest = replacement ? ", and a harmless one was put in its place" : "";
      this.notices.push(`${path} ${why}, so it was renamed to ${basename(path)}${suffix}${rest}`);
    } catch (error) {
      const { code } = error as ErrnoException;
      if (code !== "ENOENT") {
        this.notices.push(`${path} ${why}, and could not be renamed (${code}); remove it`);
      }
    }
  }
}
