import { findProgram, notFound } from "../core/find.js";
import { Job } from "../core/job.js";
import { type Channel, type Command, launch } from "../core/launch.js";
import type { Sink } from "../core/streams.js";
import type { Env, SpawnOptions, SpawnResult } from "../core/types.js";
import { validateSpawn } from "../core/validate.js";
import { PolicyError, refusal } from "./decision.js";
import { judge } from "./judge.js";
import { UNDECODABLE } from "./paths.js";
import type { Policy } from "./policy.js";
import type { Learned, Probe, Verdict } from "./verdict.js";

const MAX_PROBE_BYTES = 128 << 20;

export interface SpawnExtras {
  learned?: Learned | undefined;
  /** Sends stderr down the same pipe as stdout, which keeps their order. */
  mergeStreams?: boolean | undefined;
}

export async function spawnJudged(
  policy: Policy,
  options: SpawnOptions,
  extras: SpawnExtras = {},
): Promise<SpawnResult> {
  validateSpawn(options, { allowPath: true });
  const { cmd, cwd = process.cwd(), stdin, searchPath = policy.searchPath } = options;
  const { env, changes } = chooseEnvironment(policy, options.env);
  const program = locate(cmd, searchPath);
  const argv = [cmd, ...(options.args ?? [])];

  // A program from the caller's own searchPath is judged as the path that it is.
  const judged = options.searchPath && program ? argv.with(0, program) : argv;
  const input = typeof stdin === "string" ? stdin : stdin !== undefined;
  const verdict = judge(policy, judged, { cwd, changes, stdin: input, learned: extras.learned });
  if (verdict.refusal) throw new PolicyError(verdict.refusal);

  const job = new Job(options);
  return job.run(async () => {
    if (!program) throw notFound(cmd, searchPath);
    try {
      if (verdict.preparations.length > 0) await prepare(job, verdict);
      if (verdict.refusal) throw new PolicyError(verdict.refusal);
      const stderr = extras.mergeStreams ? job.stdout : job.stderr;
      for (const warning of verdict.warnings) await stderr(Buffer.from(warning));
      const channels: Channel[] = [stdin, job.stdout, stderr];
      return (await launch(job, guarded({ program, argv, cwd, env }, verdict), channels)).exitCode;
    } finally {
      for (const cleanUp of verdict.cleanups) cleanUp();
    }
  });
}

export const locate = (cmd: string, searchPath: readonly string[]): string | undefined =>
  cmd.includes("/") ? cmd : findProgram(cmd, searchPath);

/** As in `safeSpawn`, but from the variables that the policy lets commands see. */
function chooseEnvironment(policy: Policy, asked: SpawnOptions["env"]): { env: Env; changes?: Env } {
  const visible = policy.environment();
  if (asked === undefined) return { env: visible };
  if (Array.isArray(asked)) {
    const hidden = asked.find(
      (name) => !Object.hasOwn(visible, name) && typeof process.env[name] === "string",
    );
    if (hidden === undefined) {
      return { env: Object.fromEntries(Object.entries(visible).filter(([name]) => asked.includes(name))) };
    }
    const predicate =
      'is hidden from commands; list it under the policy\'s env, or grant the "env" capability';
    throw new PolicyError(refusal("capability", hidden, predicate, { capability: "env" }));
  }
  const changed = Object.entries(asked).filter(
    ([name, value]) => value !== undefined && value !== visible[name],
  );
  return { env: { ...(asked as Env) }, changes: Object.fromEntries(changed) };
}

/** Runs the checks that must ask a program first. They may add a refusal, and further checks. */
export async function prepare(job: Job, verdict: Verdict): Promise<void> {
  const { policy } = verdict;
  const probe: Probe = async (argv, cwd, env) => {
    const program = findProgram(argv[0]!, policy.searchPath);
    const refuse = (code: "limit" | "path", predicate: string): string => {
      verdict.refuse(refusal(code, argv[0]!, predicate));
      return "";
    };
    if (!program) return "";
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    const collect: Sink = (chunk) => void ((bytes += chunk.length) <= MAX_PROBE_BYTES && chunks.push(chunk));
    const command = {
      program,
      argv,
      cwd,
      env: { ...policy.environment(), ...verdict.setting.changes, ...env },
    };
    await launch(job, command, [undefined, collect, undefined]);
    job.throwIfStopped();
    if (bytes > MAX_PROBE_BYTES) {
      return refuse("limit", "would touch more than 128 MiB of file names; narrow it");
    }
    const text = Buffer.concat(chunks).toString();
    return text.includes(UNDECODABLE)
      ? refuse("path", "would touch a name that is not UTF-8 and cannot be checked")
      : text;
  };
  for (const preparation of verdict.preparations) {
    if (!verdict.refusal) await preparation(probe);
  }
}

/** The command with the verdict's guards in place. */
export function guarded(command: Command, { insertions, env }: Verdict): Command {
  let { argv } = command;
  // From the right, so that indexes hold. At one index, the first to be added comes first.
  for (const [index, words] of insertions.toSorted(([a], [b]) => a - b).reverse()) {
    argv = argv.slice(0, index).concat(words, argv.slice(index));
  }
  return { ...command, argv, env: { ...command.env, ...env } };
}
