// The helper's side of approval: it knows which findings were lifted, and asks the host for what lies beyond the walls.
import type { Job } from "../../core/job.js";
import { type Channel, type Command, type Exit, launch } from "../../core/launch.js";
import { duplicate, openPipe } from "../../core/libc.js";
import { PipeReader } from "../../core/pipe-reader.js";
import type { Sink } from "../../core/streams.js";
import type { Encoding } from "../../core/types.js";
import type { KeyedQuestion } from "../../line/internal.js";
import { judgePath, type Passage, type Passed, type Policy, type Refusal } from "../../policy/internal.js";
import { placeFor, type Reach, Unapproved } from "../approved.js";
import type { Errand } from "../protocol/messages.js";
import { type Outcome, unpack } from "../protocol/outcome.js";
import { complain } from "./complain.js";
import type { Host, Reply } from "./host.js";

type Operator = Extract<Errand, { type: "open" }>["operator"];

/** A shell gives this and above to a command that a signal ended. */
const SIGNALLED = 129;

const LEFTOVERS_ENDED = "what the approved command left running was ended; start that with & to keep it";

const namesPlace = (refusal?: Refusal): boolean =>
  (refusal?.remedy?.root ?? refusal?.remedy?.hide) !== undefined;

export class PassageToHost implements Passage {
  readonly #host: Host;
  readonly #policy: Policy;
  readonly #reach: Reach;
  /** Each finding that a person was asked about, and whose yes leads beyond the walls. */
  readonly #beyond = new Map<string, Refusal>();

  constructor(host: Host, policy: Policy, reach: Reach) {
    [this.#host, this.#policy, this.#reach] = [host, policy, reach];
  }

  /** Takes note of a question. False if a yes to it could not be honoured, so that it must not be asked. */
  canHonour({ refusals, keys }: KeyedQuestion, isBuiltIn: (argv: readonly string[]) => boolean): boolean {
    return refusals.every(({ decision, argv }, index) => {
      const place = placeFor(decision, this.#reach);
      if (place !== "beyond") return place === "inside";
      this.#beyond.set(keys[index]!, decision);
      // These look at files from within the helper, where what is not mounted does not exist.
      return this.#reach !== "bubblewrap" || !(argv[0] === "*" || isBuiltIn(argv));
    });
  }

  isOutOfSight(lifted: ReadonlySet<string>): boolean {
    return lifted.size > 0 && lifted.values().some((key) => namesPlace(this.#beyond.get(key)));
  }

  launch(job: Job<Encoding>, command: Command, channels: readonly Channel[], passed: Passed): Promise<Exit> {
    const { lifted, commands } = passed;
    if (lifted.size > 0 && lifted.values().some((key) => this.#beyond.has(key))) {
      return this.#launchBeyond(job, passed, channels);
    }
    if (this.#reach !== "bubblewrap" || !commands.at(-1)![0]!.endsWith("git")) {
      return launch(job, command, channels);
    }
    const { launchGit } = require("./git.js") as typeof import("./git.js");
    return launchGit(job, command, channels, commands.at(-1)!, this.#host);
  }

  open(operator: string, file: string, cwd: string): Promise<number> | undefined {
    return this.#openBeyond(operator as Operator, file, cwd)?.then(({ descriptors }) => descriptors[0]!);
  }

  list(folder: string, cwd: string): ReturnType<Passage["list"]> {
    return this.#openBeyond<[name: string, isDirectory: boolean][]>("*", folder, cwd)?.then(({ value }) =>
      value.map(([name, isDirectory]) => ({ name, isDirectory: () => isDirectory })),
    );
  }

  #openBeyond<Value>(operator: Operator, file: string, cwd: string): Promise<Reply<Value>> | undefined {
    if (this.#beyond.size === 0) return undefined;
    const { findings } = judgePath(this.#policy, operator, file, { cwd });
    if (!findings.some(({ key }) => this.#beyond.has(key!))) return undefined;
    return this.#host
      .ask<{ found: Value } | { error: string }>({ type: "open", operator, file, cwd })
      .then(({ value, descriptors }) => {
        if ("error" in value) throw new Error(value.error);
        return { value: value.found, descriptors };
      });
  }

  async #launchBeyond(job: Job<Encoding>, passed: Passed, channels: readonly Channel[]): Promise<Exit> {
    for (const settled = new Set<string>(); ;) {
      try {
        return await this.#startOnHost(job, passed, channels);
      } catch (error) {
        if (!(error instanceof Unapproved) || settled.has(error.reason)) throw error;
        settled.add(error.reason);
        await passed.settle(error.finding);
      }
    }
  }

  async #startOnHost(job: Job<Encoding>, { asked }: Passed, channels: readonly Channel[]): Promise<Exit> {
    job.throwIfStopped();
    const readers: PipeReader[] = [];
    const writeEnds = new Map<Sink, number>();
    const descriptorFor = (channel: Channel): number => {
      const known = typeof channel === "number" ? channel : writeEnds.get(channel as Sink);
      if (known !== undefined) return duplicate(known);
      const { read, write } = openPipe("read");
      readers.push(new PipeReader(read, channel as Sink));
      writeEnds.set(channel as Sink, write);
      return write;
    };
    const positions = channels.flatMap((channel, position) => (channel === undefined ? [] : position));
    const descriptors = positions.map((position) => descriptorFor(channels[position]));

    const { argv, cwd, env, changes, stdin } = asked;
    const controller = new AbortController();
    const ended = this.#host.ask<Outcome>(
      { type: "start", asked: { argv, cwd, env, changes, stdin }, positions },
      { descriptors, signal: controller.signal },
    );
    const drained = Promise.all([ended, ...readers.map((reader) => reader.readUntil(ended))]);
    try {
      const [{ value }] = await job.wait(drained);
      const ending = unpack(value, Buffer.alloc(0));
      if (ending instanceof Error) throw ending;
      if (ending.leftovers) await complain(channels[2], LEFTOVERS_ENDED);
      return { exitCode: ending.exitCode, bySignal: ending.exitCode >= SIGNALLED };
    } finally {
      controller.abort();
      await Promise.allSettled([ended, drained]);
      for (const reader of readers) reader.close();
    }
  }
}
