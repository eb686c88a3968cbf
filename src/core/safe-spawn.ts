import { findProgram, hostSearchPath, notFound } from "./find.js";
import { Job } from "./job.js";
import { launch } from "./launch.js";
import type { Encoding, Env, SpawnOptions, SpawnResult } from "./types.js";
import { validateSpawn } from "./validate.js";

/**
 * Runs a program on an argv, never through a shell, under a timeout and a cap on its output.
 * A command that ran gives a result, whatever its exit code. One that never started throws.
 */
export function safeSpawn<As extends Encoding = "utf8">(
  options: SpawnOptions<As>,
): Promise<SpawnResult<NoInfer<As>>>;
export function safeSpawn<As extends Encoding = "utf8">(
  cmd: string,
  args?: readonly string[],
  options?: Omit<SpawnOptions<As>, "cmd" | "args">,
): Promise<SpawnResult<NoInfer<As>>>;
export async function safeSpawn(
  first: string | SpawnOptions<Encoding>,
  args?: readonly string[],
  rest?: Partial<SpawnOptions<Encoding>>,
): Promise<SpawnResult<Encoding>> {
  if (typeof first === "string" ? rest?.args || rest?.cmd : (args ?? rest) !== undefined) {
    throw new TypeError("Call safeSpawn(options) or safeSpawn(cmd, args, options), not a mix of the two");
  }
  const options = typeof first === "string" ? { ...rest, cmd: first, args } : first;
  validateSpawn(options);

  const { cmd, cwd, stdin, searchPath = hostSearchPath() } = options;
  const job = new Job(options);
  // Nothing is awaited before the start, so the caller cannot change what was checked.
  return job.run(async () => {
    const program = findProgram(cmd, searchPath);
    if (!program) throw notFound(cmd, searchPath);
    const command = { program, argv: [cmd, ...(options.args ?? [])], cwd, env: environment(options.env) };
    return (await launch(job, command, [stdin, job.stdout, job.stderr])).exitCode;
  });
}

/** Bun's default environment is a snapshot from start-up, so `process.env` is always passed. */
export function environment(env: SpawnOptions["env"] = process.env): Env {
  if (!Array.isArray(env)) return env as Env;
  const present = env.filter((name) => typeof process.env[name] === "string");
  return Object.fromEntries(present.map((name) => [name, process.env[name]]));
}
