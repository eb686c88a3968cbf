// The one way from an argv to a process: judge, probe, approve, guard, launch and clean up.
import { findProgram, notFound } from "../core/find.js";
import type { Job } from "../core/job.js";
import { type Channel, type Exit, launch } from "../core/launch.js";
import type { Sink } from "../core/streams.js";
import { nextTurn } from "../core/timers.js";
import type { Encoding, Env } from "../core/types.js";
import { PolicyError, refusal } from "./decision.js";
import type { Probe } from "./entry.js";
import { judge } from "./judge/judge.js";
import type { Circumstances, Finding, Judgement } from "./judge/judgement.js";
import type { Asked } from "./passage.js";
import { UNDECODABLE } from "./paths/resolve.js";
import type { Permissions } from "./permissions.js";

const MAX_COLLECTED_BYTES = 128 << 20;
/** Their output would change with TMPDIR, and they keep no temporary files of their own. */
const SHOWS_TMPDIR = /(^|\/)(env|printenv|mktemp|jq|[gm]?awk)$/;

export interface StartRequest extends Asked, Pick<Circumstances, "learned"> {
  /** In place of the policy's. The program that is found there is judged as the path that it is. */
  searchPath?: readonly string[] | undefined;
  /**
   * Hears each judgement, and throws to refuse. Where there are findings it gives the keys of those that are
   * approved, and the command is judged again without them. Unset: a finding is thrown as a `PolicyError`.
   */
  settle?: ((judgement: Judgement, lifted: ReadonlySet<string>) => string[] | Promise<string[]>) | undefined;
}

/** A command that has passed. */
export interface Admitted {
  /** Undefined when there is none of its name. */
  program: string | undefined;
  /** For its stderr, before it starts. */
  warnings: string;
  launch(channels: readonly Channel[]): Promise<Exit>;
}

/** Judges a final argv and, if it passes, gives `use` the only way to start it. */
export async function startCommand<Result>(
  policy: Permissions,
  job: Job<Encoding>,
  request: StartRequest,
  use: (command: Admitted) => Promise<Result>,
): Promise<Result> {
  const { argv, cwd, changes, stdin, learned, settle = refuseFirst } = request;
  const searchPath = request.searchPath ?? policy.searchPath;
  const { passage, temporaryFolder } = policy.surroundings;
  const lifted = new Set<string>();
  for (;;) {
    const chosen = request.searchPath && locate(argv[0]!, searchPath, cwd);
    const judgement = judge(policy, chosen ? argv.with(0, chosen) : argv, {
      cwd,
      changes,
      stdin,
      learned,
      lifted,
    });
    const { guards, findings, commands } = judgement;
    try {
      const steps = passage?.isOutOfSight(lifted) ? [] : guards.preparations;
      // A step may add further steps.
      for (const step of steps) if (findings.length === 0) await step(probeFor(job, judgement));
      const settling = settle(judgement, lifted);
      for (const key of Array.isArray(settling) ? settling : await settling) lifted.add(key);
      if (findings.length > 0) continue;

      const guarded = guards.edit(argv);
      const program = chosen ?? locate(guarded[0]!, searchPath, cwd);
      const env = Object.keys(guards.env).length > 0 ? { ...request.env, ...guards.env } : request.env;
      return await use({
        program,
        warnings: guards.warnings.join(""),
        launch(channels) {
          if (!program) return Promise.reject(notFound(argv[0]!, searchPath));
          const command = { program, argv: guarded, cwd, env };
          if (temporaryFolder && !SHOWS_TMPDIR.test(commands.at(-1)?.[0] ?? "")) {
            command.env = { ...env, TMPDIR: temporaryFolder };
          }
          if (!passage) return launch(job, command, channels);
          const settleLate = (finding: Finding): unknown => {
            findings.splice(0, Infinity, finding);
            return settle(judgement, lifted);
          };
          return passage.launch(job, command, channels, {
            asked: request,
            lifted,
            commands,
            settle: settleLate,
          });
        },
      });
    } finally {
      for (const cleanUp of guards.cleanUps) cleanUp();
    }
  }
}

function refuseFirst({ findings: [finding] }: Judgement): string[] {
  if (finding) throw new PolicyError(finding.refusal);
  return [];
}

/** The program that a shell would start. A folder that is not absolute is taken from `cwd`. */
export function locate(name: string, searchPath: readonly string[], cwd = "."): string | undefined {
  if (name === "" || name.includes("/")) return name || undefined;
  const folder = searchPath.find((each) =>
    findProgram(name, [each.startsWith("/") ? each : `${cwd}/${each}`]),
  );
  return folder === undefined ? undefined : `${(folder || ".").replace(/\/$/, "")}/${name}`;
}

/** Runs a command of our own making, which is not judged, and gives all that it printed. */
export async function collect(
  policy: Permissions,
  job: Job<Encoding>,
  { argv, cwd, env, stdin }: { argv: readonly string[]; cwd: string; env: Env; stdin?: string },
): Promise<{ text: string; exitCode: number }> {
  const program = locate(argv[0]!, policy.searchPath);
  if (!program) return { text: "", exitCode: 127 };
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  const sink: Sink = (chunk) => {
    if ((bytes += chunk.length) <= MAX_COLLECTED_BYTES) return void chunks.push(chunk);
    throw new PolicyError(
      refusal("limit", argv[0]!, "would touch more than 128 MiB of file names; narrow it"),
    );
  };
  const { exitCode } = await launch(job, { program, argv, cwd, env }, [stdin, sink, undefined]);
  job.throwIfStopped();
  return { text: Buffer.concat(chunks).toString(), exitCode };
}

function probeFor(job: Job<Encoding>, judgement: Judgement): Probe {
  const { policy, circumstances } = judgement;
  const run = async (argv: readonly string[], cwd: string, env?: Env) => {
    const variables = { ...policy.environment(), ...circumstances.changes, ...env };
    const output = await collect(policy, job, { argv, cwd, env: variables });
    if (!output.text.includes(UNDECODABLE)) return output;
    const unreadable = refusal(
      "path",
      argv[0]!,
      "would touch a name that is not UTF-8 and cannot be checked",
    );
    judgement.add({ refusal: unreadable, key: JSON.stringify([unreadable.reason, argv, cwd]) });
    return output;
  };
  return Object.assign(run, { pause: () => nextTurn().then(() => job.throwIfStopped()) });
}
