// Turns a plan's files into bubblewrap's mounts.
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";

import { isInside, realPath, statOf } from "../../policy/internal.js";
import { SandboxError } from "../errors.js";
import type { Files } from "../plan.js";
import type { Ground } from "./ground.js";
import { entryAt } from "./kernel.js";
import { SCRATCH, SHELF, SHELF_INSIDE } from "./places.js";

interface Mount {
  kind: "--bind" | "--ro-bind" | "--proc" | "--dev";
  /** Undefined for what is made anew. */
  source?: string;
  target: string;
}

const isScratch = (mount: Mount | undefined): boolean => mount?.source?.startsWith(SCRATCH) ?? false;

/** The sandbox's own /run keeps the host's sockets out of view. */
export const scratchOf = (files: Files): string[] => [
  ...files.scratch,
  "/dev/shm",
  ...(files.workspace.includes("/") ? ["/run"] : []),
];

export class Layout {
  readonly #files: Files;
  readonly #ground: Ground;
  readonly #mounts: Mount[] = [];
  readonly #roots: string[];

  constructor(files: Files, ground: Ground) {
    [this.#files, this.#ground] = [files, ground];
    const bind = (kind: Mount["kind"], target: string): Mount => ({ kind, source: target, target });
    const workspace = files.workspace.filter((path) => path !== "/proc" && path !== "/dev");
    const wanted: Mount[] = [
      { kind: "--proc", target: "/proc" },
      { kind: "--dev", target: "/dev" },
      { kind: "--ro-bind", source: SHELF, target: SHELF_INSIDE },
      ...scratchOf(files).map((target): Mount => ({
        kind: "--bind",
        source: `${SCRATCH}/${Bun.hash(target)}`,
        target,
      })),
      ...workspace.map((path) => bind(files.isWritable ? "--bind" : "--ro-bind", path)),
      ...files.readOnly.map((path) => bind("--ro-bind", path)),
    ];
    // A later mount hides an earlier one, so folders go before what they hold.
    for (const mount of wanted.sort((a, b) => a.target.length - b.target.length)) {
      const outer = this.#holderOf(mount.target);
      const isThere =
        outer?.kind === mount.kind && [outer, mount].every((each) => each.source === each.target);
      if (!isThere) this.#mounts.push(mount);
      if (isScratch(mount)) mkdirSync(ground.reach(mount.source!), { recursive: true, mode: 0o700 });
    }
    this.#roots = workspace.filter((path) => this.#holderOf(path)?.target === path);
  }

  /** Makes the plan's links that lie in scratch space. Call it before any command could have put its own there. */
  makeLinks(): void {
    for (const [path, text] of Object.entries(this.#files.links)) {
      const place = this.#inScratch(path);
      if (!place) continue;
      mkdirSync(dirname(place), { recursive: true });
      symlinkSync(text, place);
    }
  }

  arguments(): string[] {
    const mounts = this.#mounts.filter((mount) => this.#isStillThere(mount));
    const links = Object.entries(this.#files.links).filter(([path]) => !this.#holderOf(path));
    return [
      ...mounts.flatMap(({ kind, source, target }) => (source ? [kind, source, target] : [kind, target])),
      ...links.flatMap(([path, text]) => ["--symlink", text, path]),
      // They are kept in memory, with no bound.
      ...(this.#holderOf("/") ? ["/dev"] : ["/dev", "/"]).flatMap((path) => ["--remount-ro", path]),
    ];
  }

  /** Changes when the user puts another folder in the place of a root. */
  get identity(): string {
    return this.#roots.map((root) => entryAt(root)?.ino).join();
  }

  /** Whether the host's own file is seen at this path. */
  shows(path: string): boolean {
    const holder = this.#holderOf(path);
    return holder !== undefined && holder.source === holder.target;
  }

  #holderOf(path: string): Mount | undefined {
    return this.#mounts.findLast(({ target }) => isInside(path, target));
  }

  /** The host's way to a path, if that is in scratch space. */
  #inScratch(path: string): string | undefined {
    const holder = this.#holderOf(path);
    return isScratch(holder)
      ? this.#ground.reach(holder!.source + path.slice(holder!.target.length))
      : undefined;
  }

  /** bubblewrap would follow a link that a command has put on the way to either end of a mount. */
  #isStillThere({ source, target }: Mount): boolean {
    const complain = (path: string): never => {
      throw new SandboxError(`${path} has become a link since the sandbox was made`);
    };
    for (let folder = dirname(target); folder !== "/"; folder = dirname(folder)) {
      const place = this.#inScratch(folder);
      if (place && entryAt(place)?.isSymbolicLink()) complain(folder);
    }
    if (source !== target) return true;
    if (realPath(source) !== source) complain(source);
    return statOf(source) !== undefined || this.#files.workspace.includes(source);
  }
}
