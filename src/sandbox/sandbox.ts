import { resolve } from "node:path";

import { safeSpawn } from "../core/safe-spawn.js";
import { objectOf } from "../core/shape.js";
import type { SpawnOptions, SpawnResult } from "../core/types.js";
import { TEXTS, validate, validateSpawn } from "../core/validate.js";
import type { RunOptions } from "../line/options.js";
import { type LineOptions, type Session, sessionOn } from "../line/session.js";
import {
  definePolicy,
  expandHome,
  homeFolder,
  POLICY,
  type Policy,
  realPath,
  type SpawnExtras,
} from "../policy/internal.js";
import { confine, findBubblewrap } from "./bubblewrap.js";
import { call } from "./call.js";
import { Connection } from "./connection.js";
import { SandboxError } from "./errors.js";
import { mountsFor } from "./mounts.js";
import type { Task, ToHelper } from "./protocol.js";

export interface SandboxOptions {
  /** Unset: read-only inside the current folder. */
  policy?: Policy | undefined;
  /** More folders for programs to read, such as toolchains. They are not roots. */
  readOnly?: readonly string[] | undefined;
}

/** Starts a sandbox in which the kernel enforces the policy. If it cannot, it throws. */
export async function createSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  validate(options, objectOf<SandboxOptions>({ policy: POLICY, readOnly: TEXTS }));
  const { policy = definePolicy(), readOnly = [] } = options;
  const program = findBubblewrap(policy);
  const mounts = mountsFor(
    policy,
    readOnly.map((path) => resolve(expandHome(path))),
  );
  const greeting = await greetingFor(policy);
  const connect = (): Connection => new Connection(confine(program, policy, mounts), greeting);
  const first = connect();
  await first.ready;
  return new Sandbox(policy, first, connect);
}

async function greetingFor(policy: Policy): Promise<ToHelper> {
  const home = realPath(homeFolder()) ?? "/";
  // Where /tmp is a root it may be read-only, and /dev/shm is always private.
  const TMPDIR = policy.reaches("/tmp") ? "/dev/shm" : "/tmp";
  const env: Record<string, string> = { ...policy.environment(), TMPDIR, HOME: home === "/" ? TMPDIR : home };
  const isHomePrivate = !policy.reaches(home);
  if (isHomePrivate) delete env["XDG_CONFIG_HOME"];
  return {
    type: "start",
    config: policy.config,
    env,
    gitconfig: isHomePrivate ? await gitIdentity(policy) : "",
  };
}

/** The user's name and address for commits, and nothing else of their git config. */
async function gitIdentity(policy: Policy): Promise<string> {
  const args = ["config", "--show-scope", "-z", "--get-regexp", "^user\\.(name|email)$"];
  const searchPath = policy.searchPath.filter(
    (folder) => policy.reaches("/") || !policy.reaches(realPath(folder) ?? folder),
  );
  const found = await safeSpawn("git", args, {
    cwd: policy.config.roots[0],
    searchPath,
    timeoutMs: 2000,
  }).catch(() => undefined);
  const settings = found?.stdout.matchAll(/(?:system|global)\0user\.(name|email)\n([^\0]*)/g) ?? [];
  return Array.from(settings, ([, key, value]) => `[user]\n${key} = ${JSON.stringify(value)}\n`).join("");
}

export class Sandbox implements AsyncDisposable {
  readonly policy: Policy;
  readonly #connect: () => Connection;
  #connection: Connection;
  #isClosed = false;

  /** @internal */
  constructor(policy: Policy, first: Connection, connect: () => Connection) {
    this.policy = policy;
    this.#connection = first;
    this.#connect = connect;
  }

  /** As `policy.spawn`. */
  spawn(options: SpawnOptions): Promise<SpawnResult> {
    return this.spawnWith(options, {});
  }

  /** @internal */
  async spawnWith(options: SpawnOptions, { mergeStreams, learned }: SpawnExtras): Promise<SpawnResult> {
    validateSpawn(options, { allowPath: true });
    const { cwd = "." } = options;
    const task = { mergeStreams, learned: learned && { ...learned, options: [...learned.options] } };
    // The links that lead to it may not be there inside.
    return this.#call(task, { ...options, cwd: realPath(cwd) ?? resolve(cwd) });
  }

  /** As `safeRun`. */
  async run(line: string, options: RunOptions = {}): Promise<SpawnResult> {
    return this.createSession(options).run(line);
  }

  /** As `createSession`. A session outlives the helper. */
  createSession(options: RunOptions = {}): Session {
    const checkPolicy = (policy = this.policy): void => {
      if (policy === this.policy || JSON.stringify(policy.config) === JSON.stringify(this.policy.config)) {
        return;
      }
      throw new TypeError('Option "policy" must be the one that the sandbox was made with');
    };
    checkPolicy(options.policy);
    return sessionOn(
      async (line, { policy, ...rest }, state) => {
        checkPolicy(policy);
        return this.#call({ line, state }, rest);
      },
      { ...options, policy: this.policy },
    );
  }

  /** Ends everything inside, daemons included. Pending calls fail. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.#connection.end("The sandbox was closed");
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #call(task: Task, options: Omit<LineOptions, "policy">): Promise<SpawnResult> {
    if (this.#isClosed) throw new SandboxError("The sandbox is closed");
    if (this.#connection.isOver) {
      this.#connection = this.#connect();
      // The call waits behind the greeting, and hears of any failure itself.
      this.#connection.ready.catch(() => {});
    }
    return call(this.#connection, task, options);
  }
}
