// One run of bubblewrap: a program, and all that it starts, in namespaces of their own.
import { readdirSync } from "node:fs";

import type { Subprocess } from "bun";

import { close, openPipe, readInto } from "../../core/libc.js";
import { statOf } from "../../policy/internal.js";
import type { Plan } from "../plan.js";
import type { Ground, StartExtras, Stdio } from "./ground.js";
import type { Layout } from "./layout.js";
import { limitVariables } from "./limits.js";

export interface Launch extends Pick<StartExtras, "ipc" | "serialization"> {
  env: Record<string, string>;
  /** Every descriptor, from 0. */
  stdio: Stdio;
}

const ISOLATION =
  "--unshare-all --unshare-user --disable-userns --cap-drop ALL --die-with-parent --new-session";
/** bubblewrap's own first process, and the program that it started. */
const RESIDENTS = 2;

export class Enclosure {
  readonly child: Subprocess;
  readonly #report: number;
  #pid: number | undefined;

  constructor(ground: Ground, layout: Layout, plan: Plan, argv: readonly string[], launch: Launch) {
    const { env, stdio, ipc, serialization = "json" } = launch;
    const { cgroup } = plan.limits;
    const words = [
      ...[ground.bwrap, ...ISOLATION.split(" "), "--info-fd", String(stdio.length)],
      ...["--uid", String(process.getuid!()), "--gid", String(process.getgid!())],
      ...(plan.network.kind === "shared" ? ["--share-net"] : []),
      ...[...layout.arguments(), "--chdir", "/", "--", ...argv],
    ];
    const { read, write } = openPipe("read");
    try {
      const extras = { ...(ipc && { ipc, serialization }), ...(cgroup && { cgroup }) };
      this.child = ground.start(words, { ...env, ...limitVariables(plan.limits) }, [...stdio, write], extras);
    } catch (error) {
      close(read);
      throw error;
    } finally {
      close(write);
    }
    this.#report = read;
    // This reaches its streams only if nothing reads them yet.
    this.child.unref();
  }

  /** That of its first process. It is read once, and is 0 if bubblewrap had not got that far. */
  get pid(): number {
    if (this.#pid !== undefined) return this.#pid;
    const report = Buffer.alloc(4096);
    readInto(this.#report, report);
    close(this.#report);
    return (this.#pid = Number(/"child-pid": *(\d+)/.exec(report.toString())?.[1] ?? 0));
  }

  /** Whether any process is there besides the program itself. */
  get hasGuests(): boolean {
    try {
      return readdirSync(`/proc/${this.#pid}/root/proc`).filter(Number).length > RESIDENTS;
    } catch {
      return false;
    }
  }

  has(path: string): boolean {
    return statOf(`/proc/${this.#pid}/root${path}`) !== undefined;
  }

  /** Settles when every process inside is gone. */
  async end(): Promise<void> {
    const { child, pid } = this;
    try {
      // When the first process of a PID namespace dies, the kernel ends all the others before it tells bubblewrap.
      if (child.exitCode === null && child.signalCode === null) process.kill(pid || child.pid, "SIGKILL");
      child.kill("SIGCONT");
    } catch {
      // It ended by itself.
    }
    child.ref();
    await child.exited;
  }
}
