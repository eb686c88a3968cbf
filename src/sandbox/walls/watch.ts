// The host's side of the keeper. It wakes the keeper only when the workspace has changed, so that most calls cost nothing.
import { closeSync, openSync, readFileSync, writeFileSync, writeSync } from "node:fs";

import type { Subprocess } from "bun";

import { isReady } from "../../core/libc.js";
import { homeFolder, type Policy } from "../../policy/internal.js";
import { SandboxError } from "../errors.js";
import { bunCommand, helperCommand } from "../helper-command.js";
import type { Files } from "../plan.js";
import { type Ground, trustedPath } from "./ground.js";
import type { Opening, Reply, Request } from "./keeper.js";
import type { Polling } from "./keeping/workspace.js";
import { openInotify } from "./kernel.js";
import { GROUND } from "./places.js";

/** How often to look at what background processes do between calls. */
const PATROL_MS = 100;

/** Whether a command may have run, in any of the sandbox's helpers, since the workspace was last looked at. */
export class Activity {
  /** Its first byte says so, for a keeper whose host has died. */
  file: number | undefined;
  /** Whether processes were left by the last call. */
  lingers = false;
  #calls = 0;

  constructor(ground: Ground) {
    this.file = openSync(ground.reach(`${GROUND}/busy`), "w+");
  }

  get isBusy(): boolean {
    return this.#calls > 0 || this.lingers;
  }

  get isBetweenCalls(): boolean {
    return this.#calls === 0;
  }

  begin(): void {
    if (!this.isBusy) this.#write(1);
    this.#calls++;
  }

  /** `lingers` says that processes were left, when the call's changes had not yet been looked at. */
  end(lingers: boolean): void {
    this.#calls--;
    this.lingers = lingers;
    if (!this.isBusy) this.#write(0);
  }

  close(): void {
    closeSync(this.file!);
    this.file = undefined;
  }

  #write(flag: number): void {
    if (this.file !== undefined) writeSync(this.file, Uint8Array.of(flag), 0, 1, 0);
  }
}

export class Watch {
  readonly notices: string[] = [];
  readonly #inmates = new Set<number>();
  readonly #keeper: Subprocess;
  readonly #inotify = tryInotify();
  readonly #activity: Activity;
  #opening: Opening | undefined;
  #patrol: Timer | undefined;
  #isDue = true;
  #polling: Polling = "never";
  #sweeping: Promise<void> | undefined;
  #onReply: ((reply: Reply) => void) | undefined;
  #closing: Promise<void> | undefined;

  constructor(policy: Policy, files: Files, ground: Ground, activity: Activity) {
    const { workspace, isWritable, lent, protect } = files;
    const stdio = ["ignore", "ignore", "ignore", activity.file!, this.#inotify ?? "ignore"] as const;
    const descriptors = { busyFile: 3, inotify: this.#inotify === undefined ? undefined : 4 };
    const searchPath = trustedPath(policy);
    this.#opening = {
      config: policy.config,
      workspace,
      isWritable,
      lent,
      protect,
      searchPath,
      ...descriptors,
    };
    this.#activity = activity;

    const { argv, env } = keeperCommand(ground);
    const ipc = (reply: Reply): void => this.#onReply?.(reply);
    this.#keeper = ground.start(argv, { ...env, HOME: homeFolder() }, stdio, { ipc, serialization: "json" });
    this.#keeper.unref();
    void this.#keeper.exited.then(() => ipc({ error: "its keeper has ended" }));
    // It can walk the workspace while the helper starts. A failure shows again at the first call.
    this.#sweep().catch(() => {});
  }

  admit(pid: number): void {
    if (this.#inmates.has(pid)) return;
    this.#inmates.add(pid);
    this.#isDue = true;
  }

  release(pid: number): void {
    this.#inmates.delete(pid);
  }

  /** Brings the mounts up to date with the workspace, and then does `next` before anything else can happen. */
  async settle(next: () => void): Promise<void> {
    while (this.#sweeping) await this.#sweeping.catch(() => {});
    if (this.#closing) await this.#closing;
    else if (this.#mayHaveChanged) await this.#sweep();
    next();
    const isUnattended = this.#activity.isBusy && this.#activity.isBetweenCalls && !this.#closing;
    clearTimeout(this.#patrol);
    // A failure shows again at the next call.
    if (isUnattended) {
      this.#patrol = setTimeout(() => this.settle(() => {}).catch(() => {}), PATROL_MS).unref();
    }
  }

  /** The keeper takes a last look before it ends. */
  close(): Promise<void> {
    return (this.#closing ??= (async () => {
      await this.#sweeping?.catch(() => {});
      this.#keeper.ref();
      this.#keeper.disconnect();
      await this.#keeper.exited;
      if (this.#inotify !== undefined) closeSync(this.#inotify);
    })());
  }

  get #mayHaveChanged(): boolean {
    if (this.#isDue || this.#polling === "always" || this.#inotify === undefined) return true;
    return (this.#polling === "if lingering" && this.#activity.lingers) || isReady(this.#inotify, "read");
  }

  #sweep(): Promise<void> {
    const request: Request = { mayBeSandbox: this.#activity.isBusy, inmates: [...this.#inmates] };
    // What is there at the start is the user's.
    if (this.#opening) Object.assign(request, { opening: this.#opening, mayBeSandbox: false });
    [this.#opening, this.#isDue] = [undefined, false];
    this.#keeper.ref();
    return (this.#sweeping = new Promise<Reply>((resolve) => {
      this.#onReply = resolve;
      if (this.#keeper.killed) resolve({ error: "its keeper has ended" });
      else this.#keeper.send(request);
    }).then((reply) => {
      this.#sweeping = undefined;
      this.#keeper.unref();
      this.#isDue ||= "error" in reply;
      if ("error" in reply) throw new SandboxError(`The sandbox cannot guard the workspace: ${reply.error}`);
      this.#polling = reply.polling;
      this.notices.push(...reply.notices);
    }));
  }
}

/** A user has only so many. Without one, the keeper compares the times of folders. */
function tryInotify(): number | undefined {
  try {
    return openInotify();
  } catch {
    return undefined;
  }
}

/** The keeper shares the helper's entry point, so that a bundle needs only the one. */
function keeperCommand(ground: Ground) {
  const { argv, env, bundle } = helperCommand();
  if (!bundle) return { argv: [...argv, "keeper"], env };
  writeFileSync(ground.reach(`${GROUND}/keeper.js`), readFileSync(bundle));
  return bunCommand([`${GROUND}/keeper.js`, "keeper"]);
}
