// bubblewrap's enforcement of a plan. The parts, from the bottom up:
//   ground.ts     the namespaces that hold the scratch space, in which every helper starts
//   enclosure.ts  one run of bubblewrap, with the mounts of layout.ts
//   keeper.ts     a process outside, which adds the mounts that keeping/ wants as files come and go
//   watch.ts      the host's side of the keeper
import { mkdirSync, writeFileSync } from "node:fs";

import type { Subprocess } from "bun";

import type { Encoding, SpawnResult } from "../../core/types.js";
import { type Confinement, homeFolder, isInside, type Policy, realPath } from "../../policy/internal.js";
import { asSandboxError, SandboxError } from "../errors.js";
import type { Plan } from "../plan.js";
import { toolchainVariables } from "../toolchains.js";
import { Enclosure, type Launch } from "./enclosure.js";
import { userGitFiles } from "./git.js";
import { Ground, trustedPath } from "./ground.js";
import { Layout, scratchOf } from "./layout.js";
import { enforceLimits, limitVariables } from "./limits.js";
import { explainUnmounted, type Noticed } from "./notices.js";
import { SHELF, SHELF_INSIDE } from "./places.js";
import { Activity, Watch } from "./watch.js";

interface Terms {
  policy: Policy;
  plan: Plan;
}

export interface ConfineOptions extends Launch {
  /** Unset: the policy and plan that the walls were raised with. */
  wider?: Terms | undefined;
  /** Whether the program itself has work in hand between calls, such as a background job. */
  isWorking?: (() => boolean) | undefined;
}

export interface Confined {
  child: Subprocess;
  /**
   * Every call goes through this, once the program inside has answered. It guards the workspace before and after, and
   * adds its own notices. It looks for complaints in stderr, or in stdout if the two are `merged`.
   */
  guard<Result extends SpawnResult<Encoding>>(
    call: () => Promise<Noticed<Result>>,
    options?: { cwd?: string | undefined; merged?: boolean | undefined },
  ): Promise<Noticed<Result>>;
  /** Whether a root is no longer the folder that was mounted. */
  isStale(): boolean;
  /** Settles when every process inside is gone. */
  end(): Promise<void>;
}

export class Walls {
  /** The variables that go over the policy's. */
  readonly env: Record<string, string>;
  readonly #terms: Terms;
  readonly #ground: Ground;
  readonly #layout: Layout;
  readonly #launcher: string[];
  readonly #activity: Activity;
  readonly #watch: Watch | undefined;
  /** Each live sandbox, with the test of whether anything in it could be writing. */
  readonly #confined = new Map<Confined, () => boolean>();
  #closing: Promise<void> | undefined;

  static async raise(policy: Policy, plan: Plan): Promise<Walls> {
    const gitFiles = userGitFiles(plan.files.workspace[0] ?? "/", trustedPath(policy), SHELF_INSIDE);
    let ground: Ground | undefined;
    try {
      ground = await Ground.lay(policy, plan.limits.scratchBytes);
      mkdirSync(ground.reach(`${SHELF}/empty-folder`));
      for (const [name, text] of Object.entries({ ...(await gitFiles), empty: "" })) {
        writeFileSync(ground.reach(`${SHELF}/${name}`), text);
      }
      return new Walls({ policy, plan }, ground);
    } catch (error) {
      ground?.close();
      throw asSandboxError(error);
    }
  }

  private constructor(terms: Terms, ground: Ground) {
    [this.#terms, this.#ground] = [terms, ground];
    this.env = variablesFor(terms);
    this.#launcher = enforceLimits(terms.plan.limits, terms.policy);
    this.#layout = new Layout(terms.plan.files, ground);
    this.#layout.makeLinks();
    this.#activity = new Activity(ground);
    this.#watch = this.#watchFor(terms);
  }

  /** What the kernel already bounds, so that the check need not. */
  bounds({ files, network } = this.#terms.plan): Confinement {
    const readable = [...files.readOnly, "/proc", "/dev"];
    // What is moved to beside a root would vanish with the sandbox.
    const absent = files.scratch.flatMap((folder) =>
      files.workspace
        .filter((path) => isInside(path, folder))
        .map((path) => `${folder}/${path.slice(folder.length + 1).split("/")[0]}`),
    );
    return { readable, scratch: scratchOf(files), absent, hasOwnLoopback: network.kind !== "shared" };
  }

  confine(argv: readonly string[], options: ConfineOptions): Confined {
    if (this.#closing) throw new SandboxError("The sandbox is closed");
    const { wider, isWorking } = options;
    const terms = wider ?? this.#terms;
    let layout: Layout, enclosure: Enclosure;
    try {
      layout = wider ? new Layout(wider.plan.files, this.#ground) : this.#layout;
      enclosure = new Enclosure(this.#ground, layout, terms.plan, [...this.#launcher, ...argv], options);
    } catch (error) {
      throw asSandboxError(error);
    }
    const hasOwnWatch = watchedBy(terms) !== watchedBy(this.#terms);
    const watch = hasOwnWatch ? this.#watchFor(terms) : this.#watch;
    const settle = (next: () => void): unknown => (watch ? watch.settle(next) : next());
    const isLacking = (path: string): boolean =>
      !layout.shows(path) && !enclosure.has(path) && !terms.policy.hidden.has(path);
    const { identity } = layout;
    let ending: Promise<void> | undefined;

    const confined: Confined = {
      child: enclosure.child,
      guard: async (call, { cwd = ".", merged = false } = {}) => {
        if (!ending) watch?.admit(enclosure.pid);
        await settle(() => this.#activity.begin());
        let result, notices;
        try {
          ({ result, notices } = await call());
        } finally {
          // What is left is counted first: whatever has ended by now has had its changes queued.
          const lingers = this.#confined.values().some((mayWrite) => mayWrite());
          this.#activity.lingers ||= lingers;
          await settle(() => this.#activity.end(lingers));
        }
        const stream = merged ? "stdout" : "stderr";
        const hints = merged && result.exitCode === 0 ? [] : explainUnmounted(result[stream], cwd, isLacking);
        return { result, notices: [...notices, ...(watch?.notices.splice(0) ?? []), ...hints] };
      },
      isStale: () => layout.identity !== identity,
      end: () =>
        (ending ??= enclosure.end().then(async () => {
          this.#confined.delete(confined);
          watch?.release(enclosure.pid);
          if (hasOwnWatch) await watch?.close();
        })),
    };
    this.#confined.set(confined, () => terms.plan.files.isWritable && (isWorking?.() || enclosure.hasGuests));
    return confined;
  }

  close(): Promise<void> {
    return (this.#closing ??= (async () => {
      await Promise.all(Array.from(this.#confined.keys(), (confined) => confined.end()));
      await this.#watch?.close();
      this.#activity.close();
      this.#ground.close();
    })());
  }

  #watchFor({ policy, plan }: Terms): Watch | undefined {
    const hasWork = plan.files.isWritable || !policy.hidden.isEmpty;
    return hasWork ? new Watch(policy, plan.files, this.#ground, this.#activity) : undefined;
  }
}

/** Sandboxes that agree on this can share a keeper. */
const watchedBy = ({ policy, plan }: Terms): string =>
  JSON.stringify([plan.files.workspace, plan.files.isWritable, policy.grants("env"), policy.config.hide]);

function variablesFor({ policy, plan }: Terms): Record<string, string> {
  // Where /tmp is in a root it may be read-only.
  const TMPDIR = plan.files.scratch.includes("/tmp") ? "/tmp" : "/dev/shm";
  const home = realPath(homeFolder()) ?? "/";
  const HOME = home === "/" ? TMPDIR : home;
  const own: Record<string, string> = policy.reaches(home) ? {} : { XDG_CONFIG_HOME: `${HOME}/.config` };
  return {
    ...toolchainVariables(),
    ...limitVariables(plan.limits),
    ...own,
    // Only one user exists inside, and root's tar would fail to give files to the owners that an archive names.
    ...(process.getuid!() === 0 && { TAR_OPTIONS: "--no-same-owner" }),
    TMPDIR,
    HOME,
    GIT_CONFIG_SYSTEM: `${SHELF_INSIDE}/config`,
  };
}
