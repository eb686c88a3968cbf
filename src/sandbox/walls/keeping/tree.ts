// Walks the workspace once, and from then on tells which names in it came or went, at a cost that follows the changes.
import type { Dirent, Stats } from "node:fs";
import { basename, join } from "node:path";

import { readInto } from "../../../core/libc.js";
import { listFolder, UNDECODABLE } from "../../../policy/internal.js";
import { cString, demand } from "../../kernel.js";
import { entryAt, idOf } from "../kernel.js";

const [IN_MOVED, IN_CREATE, IN_DELETE, IN_Q_OVERFLOW, IN_IGNORED] = [0xc0, 0x100, 0x200, 0x4000, 0x8000];
const [IN_MODIFY, IN_CLOSE_WRITE, IN_ONLYDIR, IN_DONT_FOLLOW] = [0x2, 0x8, 0x1000000, 0x2000000];
/** Without it, a folder that was swapped in for a file would lose its own events. */
const IN_MASK_ADD = 0x20000000;
const FOLDER_EVENTS = IN_MOVED | IN_CREATE | IN_DELETE | IN_ONLYDIR | IN_DONT_FOLLOW;
const EVENT_HEADER_BYTES = 16;
/** File times come from a coarse clock, so a folder changed this lately may change again and keep its time. */
const CLOCK_STEP_MS = 20;
/** A sandbox has its own. */
const VIRTUAL = new Set(["/proc", "/sys", "/dev", "/run"]);

export type Visitor = (path: string, name: string, entry: Dirent | Stats) => void;

export class Tree {
  readonly #tops: readonly string[];
  readonly #inotify: number | undefined;
  readonly #visit: Visitor;
  readonly #watched = new Map<number, string>();
  /** The folders and files past the system's limit on watches, each with the time of its last change. */
  readonly #polled = new Map<string, number>();
  /** The tops as they were at the last whole walk. Undefined when events were lost. */
  #walkedIds: string | undefined;

  constructor(tops: readonly string[], inotify: number | undefined, visit: Visitor) {
    [this.#tops, this.#inotify, this.#visit] = [tops, inotify, visit];
  }

  /** Whether there can be changes that the inotify descriptor does not announce. */
  get needsPolling(): boolean {
    return this.#polled.size > 0;
  }

  /** Visits what has appeared since the last time, which at first is everything. */
  update(): void {
    const named = this.#readEvents();
    const ids = this.#tops.map(idOf).join();
    if (ids !== this.#walkedIds) {
      this.#walkedIds = ids;
      return this.#walk([...this.#tops]);
    }
    for (const [path, changedAt] of this.#polled) {
      const entry = entryAt(path);
      if (!entry) this.#polled.delete(path);
      else if (entry.ctimeMs !== changedAt) named.add(path);
    }
    const folders = [];
    for (const path of named) {
      const entry = entryAt(path);
      // A top is no entry of the tree.
      if (entry && !this.#tops.includes(path)) this.#visit(path, basename(path), entry);
      if (entry?.isDirectory()) folders.push(path);
    }
    this.#walk(folders);
  }

  /** Has the file visited again when it is written to. A write through mapped memory shows only once that is closed. */
  readonly watchFile = (path: string): void => {
    if (entryAt(path)?.isFile()) this.#watch(path, IN_MODIFY | IN_CLOSE_WRITE | IN_DONT_FOLLOW | IN_MASK_ADD);
  };

  #walk(folders: string[]): void {
    for (let folder; (folder = folders.pop()) !== undefined;) {
      if (VIRTUAL.has(folder)) continue;
      // The watch comes first, so that nothing falls between it and the listing.
      this.#watch(folder, FOLDER_EVENTS);
      const prefix = folder === "/" ? "/" : `${folder}/`;
      for (const entry of listFolder(folder)) {
        const path = prefix + entry.name;
        this.#visit(path, entry.name, entry);
        if (!entry.isDirectory()) continue;
        if (!this.#polled.has(path) || this.#polled.get(path) !== entryAt(path)?.ctimeMs) folders.push(path);
      }
    }
  }

  #watch(path: string, events: number): void {
    try {
      this.#watched.set(demand("inotify_add_watch", this.#inotify ?? -1, cString(path), events), path);
      this.#polled.delete(path);
    } catch (error) {
      if (!["ENOSPC", "EBADF"].includes((error as ErrnoException).code!)) return;
      const changedAt = entryAt(path)?.ctimeMs ?? NaN;
      this.#polled.set(path, Date.now() - changedAt > CLOCK_STEP_MS ? changedAt : NaN);
    }
  }

  #readEvents(): Set<string> {
    const paths = new Set<string>();
    const events = Buffer.allocUnsafe(1 << 16);
    for (let size; (size = readInto(this.#inotify ?? -1, events)) > 0;) {
      for (let start = 0, end; start < size; start = end) {
        const [watch, mask] = [events.readInt32LE(start), events.readUInt32LE(start + 4)];
        end = start + EVENT_HEADER_BYTES + events.readUInt32LE(start + 12);
        const [name] = events.toString("utf8", start + EVENT_HEADER_BYTES, end).split("\0", 1);
        const watched = this.#watched.get(watch);
        if (mask & IN_Q_OVERFLOW) this.#walkedIds = undefined;
        else if (mask & IN_IGNORED) this.#watched.delete(watch);
        else if (watched) {
          // A name that cannot be looked up is found by listing its folder.
          paths.add(name!.includes(UNDECODABLE) ? watched : join(watched, name!));
        }
      }
    }
    return paths;
  }
}
