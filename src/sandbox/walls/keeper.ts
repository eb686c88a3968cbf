// The keeper: a process outside the sandboxes, which may mount inside them. It keeps the workspace's protected files
// read-only and its hidden ones covered, while commands run and the user changes files.
import { type FSWatcher, readFileSync, watch } from "node:fs";
import { dirname, join } from "node:path";

import { definePolicy, type PolicyConfig, statOf } from "../../policy/internal.js";
import type { Guard } from "./keeping/guards.js";
import { type Brief, type Polling, Workspace } from "./keeping/workspace.js";
import { amongMountsOf, pin, unlessOvertaken } from "./kernel.js";

export interface Opening extends Brief {
  config: PolicyConfig;
  /** A file whose first byte the host keeps at 1 while something may be running inside. */
  busyFile: number;
}

export interface Request {
  opening?: Opening;
  mayBeSandbox: boolean;
  /** The first process of each sandbox. */
  inmates: number[];
}

export type Reply = { notices: string[]; polling: Polling } | { error: string };

let opening: Opening;
let workspace: Workspace;
let inmates: number[] = [];
let work: Promise<unknown> = Promise.resolve();
const mounted = new Map<number, WeakSet<Guard>>();
const watchers = new Map<string, FSWatcher>();

function mount(pid: number, due: [string, Guard][]): void {
  if (due.length === 0) return;
  // Folders go before what they hold.
  due.sort(([a], [b]) => a.length - b.length);
  unlessOvertaken(() =>
    amongMountsOf(pid, () => {
      for (const [path, guard] of due) unlessOvertaken(() => pin(path, guard));
    }),
  );
}

/** A mount is lost when the host replaces its file, as git and editors do. This puts it back without waiting for a call. */
function watchFolders(): void {
  const folders = new Set(Array.from(workspace.guards.byPath.keys(), (path) => dirname(path)));
  for (const [folder, watcher] of watchers) {
    if (folders.has(folder)) continue;
    watcher.close();
    watchers.delete(folder);
  }
  for (const folder of folders.difference(watchers)) {
    const remount = (_: string, name: string | null): void => {
      const path = join(folder, name ?? "");
      const guard = workspace.guards.byPath.get(path);
      try {
        if (guard) for (const inmate of inmates) mount(inmate, [[path, guard]]);
      } catch {
        // The next sweep tries again, and can report it.
      }
    };
    try {
      watchers.set(
        folder,
        watch(folder, remount).on("error", () => {}),
      );
    } catch {
      // The system is out of watches, and the next sweep does it.
    }
  }
}

async function serve(request: Request): Promise<Reply> {
  if (request.opening) {
    opening = request.opening;
    workspace = new Workspace(opening, definePolicy(opening.config).hidden);
  }
  inmates = request.inmates;
  const notices = await workspace.sweep(request.mayBeSandbox);
  watchFolders();
  const before = new Map(mounted);
  mounted.clear();
  for (const inmate of inmates) {
    const done = before.get(inmate) ?? new WeakSet();
    const due = [...workspace.guards.byPath].filter(([, guard]) => !done.has(guard));
    mount(inmate, due);
    for (const [, guard] of due) done.add(guard);
    mounted.set(inmate, done);
  }
  return { notices, polling: workspace.polling };
}

/** The host has closed the sandbox, or died. What ran last may have left something. */
async function finish(): Promise<void> {
  if (!workspace || readFileSync(`/proc/self/fd/${opening.busyFile}`)[0] !== 1) return;
  const isAlive = (pid: number): unknown => statOf(`/proc/${pid}/root`);
  for (let tries = 0; tries < 200 && inmates.some(isAlive); tries++) await Bun.sleep(10);
  await workspace.sweep(true);
}

process.on("message", (request: Request) => {
  const fail = (error: Error): Reply => ({ error: error.message });
  work = work.then(async () => process.send!(await serve(request).catch(fail), undefined, {}, () => {}));
});
process.on("disconnect", () => void work.then(finish).finally(() => process.exit()));
