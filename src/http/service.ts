// The served commands, and where they run: in this process's care, or in a sandbox.
import type { Limits, SpawnOptions, SpawnResult } from "../core/types.js";
import {
  definePolicy,
  MINIMAL_NAMES,
  type Policy,
  type SpawnExtras,
  spawnJudged,
} from "../policy/internal.js";
import { discover, type Endpoint, nameOf, wordsOf } from "./endpoint.js";
import type { Guard } from "./guard.js";
import type { HandlerOptions } from "./options.js";

export interface Invocation {
  endpoint: Endpoint;
  args: string[];
  stdin: string | undefined;
}

export interface Service {
  endpoints: ReadonlyMap<string, Endpoint>;
  run(invocation: Invocation, limits: Limits, mergeStreams: boolean): Promise<SpawnResult>;
  close(): Promise<void>;
}

interface Spawner extends AsyncDisposable {
  spawnWith(options: SpawnOptions, extras: SpawnExtras): Promise<SpawnResult>;
}

const HELP_LIMITS = { timeoutMs: 10_000, maxOutputBytes: 4 << 20 };

export async function createService(options: HandlerOptions, guard: Guard): Promise<Service> {
  const { policy, cwd } = guard;
  // Named one by one, since the `env` capability would otherwise pass on everything, the token too.
  const env = ["PATH", ...MINIMAL_NAMES, ...(policy.config.env ?? [])];
  const endpoints = await readEndpoints(options, guard, env);
  const spawner = await spawnerFor(policy, options.sandbox);
  return {
    endpoints,
    run: ({ endpoint: { words, learned }, args, stdin }, limits, mergeStreams) =>
      spawner.spawnWith(
        { ...limits, cmd: words[0]!, args, stdin, env, cwd },
        // Only the user's rules read this table, and a sandbox would be sent all of it with each call.
        { learned: policy.rules.hasLimits ? learned : undefined, mergeStreams },
      ),
    close: async () => spawner[Symbol.asyncDispose](),
  };
}

async function readEndpoints(
  { commands, sandbox, log }: HandlerOptions,
  guard: Guard,
  env: string[],
): Promise<Map<string, Endpoint>> {
  const helpCommands = commands.map((command) => (typeof command === "string" ? [command] : command));
  const allWords = helpCommands.map(wordsOf);
  for (const words of allWords) guard.assertServable(words);

  // A help command is the operator's own, so no rule applies to it.
  const { capabilities, roots } = guard.policy.config;
  await using spawner = await spawnerFor(
    definePolicy({
      capabilities: [...capabilities, "exec"],
      roots,
      env: guard.policy.config.env,
      commands: { allow: ["*"] },
    }),
    sandbox,
  );
  const run = ([cmd, ...args]: readonly string[]): Promise<SpawnResult> =>
    spawner.spawnWith({ ...HELP_LIMITS, cmd: cmd!, args, env, cwd: guard.cwd }, {});

  const endpoints = new Map<string, Endpoint>();
  for (const [index, helpCommand] of helpCommands.entries()) {
    const name = nameOf(allWords[index]!, allWords);
    if (endpoints.has(name)) throw new Error(`Cannot serve ${name} twice`);
    const endpoint = await discover(helpCommand, run);
    endpoints.set(name, endpoint);
    log?.(`${name}: ${endpoint.flags.size} flags found`);
  }
  return endpoints;
}

async function spawnerFor(policy: Policy, sandbox: boolean | undefined): Promise<Spawner> {
  if (sandbox) return (await import("../sandbox/index.js")).createSandbox({ policy });
  return {
    spawnWith: (options, extras) => spawnJudged(policy, options, extras),
    [Symbol.asyncDispose]: async () => {},
  };
}
