// The keeper cannot look into a folder whose name is not UTF-8, or whose path is too long, but the user's git can. So
// one that a command makes is renamed.
import { lstatSync, readdirSync } from "node:fs";
import { dirname } from "node:path";

import { UNDECODABLE } from "../../../policy/internal.js";
import { renameAnew, unlessOvertaken, withFixedFolder } from "../kernel.js";
import type { Guards } from "./guards.js";

/** The kernel's 4,096, less room for one more name and a guarded file below that. */
const MAX_PATH_BYTES = 3700;

const isTooLong = (path: string): boolean => Buffer.byteLength(path) > MAX_PATH_BYTES;
const isBlind = (path: string, name: string): boolean => name.includes(UNDECODABLE) || isTooLong(path);

export class BlindSpots {
  readonly #guards: Guards;
  readonly #parents = new Set<string>();
  /** The inodes of the user's own. */
  readonly #spared = new Set<number>();

  constructor(guards: Guards) {
    this.#guards = guards;
  }

  notice(folder: string, name: string): void {
    if (isBlind(folder, name)) this.#parents.add(dirname(folder));
  }

  /** Says whether it renamed any. */
  update(mayBeSandbox: boolean): boolean {
    const { notices } = this.#guards;
    const before = notices.length;
    for (const parent of this.#parents) {
      if (isTooLong(parent)) continue;
      unlessOvertaken(() =>
        withFixedFolder(`${parent}/.`, (fixed) => this.#search(parent, fixed, mayBeSandbox)),
      );
    }
    this.#parents.clear();
    return notices.length > before;
  }

  #search(parent: string, fixed: string, mayBeSandbox: boolean): void {
    for (const name of readdirSync(fixed, "buffer")) {
      const path = `${parent}/${name}`;
      const exact = Buffer.concat([Buffer.from(`${fixed}/`), name]);
      const entry = isBlind(path, String(name)) && lstatSync(exact, { throwIfNoEntry: false });
      if (!entry || !entry.isDirectory()) continue;
      if (!mayBeSandbox) this.#spared.add(entry.ino);
      if (this.#spared.has(entry.ino)) continue;
      const folder = isTooLong(path) ? this.#guards.topOf(path) : parent;
      const other = `${folder}/${crypto.randomUUID().slice(0, 8)}.disarmed`;
      withFixedFolder(other, (to) => renameAnew(exact, to));
      this.#guards.notices.push(
        `${path.slice(-200)} is a folder that cannot be guarded, so it was renamed to ${other}`,
      );
    }
  }
}
