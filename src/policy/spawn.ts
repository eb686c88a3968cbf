// `policy.spawn`: the options of `safeSpawn`, on the way of start.ts.
import { Job } from "../core/job.js";
import type { Encoding, Env, SpawnOptions, SpawnResult } from "../core/types.js";
import { validateSpawn } from "../core/validate.js";
import { PolicyError, refusal } from "./decision.js";
import type { Learned } from "./judge/judgement.js";
import type { Permissions } from "./permissions.js";
import { startCommand } from "./start.js";

export interface SpawnExtras {
  learned?: Learned | undefined;
  /** Sends stderr down the same pipe as stdout, which keeps their order. */
  mergeStreams?: boolean | undefined;
  /** Open descriptors in the place of `stdin` and the two captures, by position. */
  descriptors?: readonly (number | undefined)[] | undefined;
}

export async function spawnJudged<As extends Encoding = "utf8">(
  policy: Permissions,
  options: SpawnOptions<As>,
  { learned, mergeStreams, descriptors = [] }: SpawnExtras = {},
): Promise<SpawnResult<As>> {
  validateSpawn(options, { allowPath: true });
  const { cmd, args = [], cwd = process.cwd(), stdin, searchPath } = options;
  const request = {
    argv: [cmd, ...args],
    cwd,
    ...chooseEnvironment(policy, options.env),
    stdin: typeof stdin === "string" ? stdin : (stdin ?? descriptors[0]) !== undefined,
    searchPath: searchPath && [...searchPath],
    learned,
  };
  const job = new Job(options);
  return job.run(() =>
    startCommand(policy, job, request, async ({ warnings, launch }) => {
      const stderr = mergeStreams ? job.stdout : job.stderr;
      if (warnings) await stderr(Buffer.from(warnings));
      return (await launch([stdin, job.stdout, stderr].map((own, fd) => descriptors[fd] ?? own))).exitCode;
    }),
  );
}

/** As in `safeSpawn`, but from the variables that the policy lets commands see. */
function chooseEnvironment(policy: Permissions, asked: SpawnOptions["env"]): { env: Env; changes?: Env } {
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
