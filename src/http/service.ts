// The served commands, their policy, and where they run.
import { basename } from "node:path";

import { assertShape } from "../core/shape.js";
import type { Limits, SpawnOptions, SpawnResult } from "../core/types.js";
import { readConfig } from "../policy/file.js";
import {
  CAPABILITIES,
  type Decision,
  definePolicy,
  type FlagRules,
  judge,
  MINIMAL_NAMES,
  type Policy,
  type PolicyConfig,
  readCommand,
  refusal,
  Rules,
  type SpawnExtras,
  spawnJudged,
} from "../policy/internal.js";
import { discover, type Endpoint, nameOf, type Schema, schemaOf, wordsOf } from "./endpoint.js";
import { CONFIG_SHAPE, type HandlerOptions, type ServeConfig } from "./options.js";

export interface Invocation {
  endpoint: Endpoint;
  args: string[];
  stdin: string | undefined;
}

export interface Service {
  endpoints: ReadonlyMap<string, Endpoint & { schema: Schema }>;
  check(invocation: Invocation): Decision;
  run(invocation: Invocation, limits: Limits, mergeStreams: boolean): Promise<SpawnResult>;
  close(): Promise<void>;
}

interface Spawner extends AsyncDisposable {
  spawnWith(options: SpawnOptions, extras: SpawnExtras): Promise<SpawnResult>;
}

export async function createService(options: HandlerOptions): Promise<Service> {
  const { config: source = {}, policy: own = {}, sandbox, log } = options;
  const config = typeof source === "string" ? await readConfig<ServeConfig>(source, CONFIG_SHAPE) : source;
  assertShape(config, CONFIG_SHAPE, "The config");
  log?.(`config ${typeof source === "string" ? `${source} ` : ""}${JSON.stringify(config)}`);

  const helpCommands = options.commands.map((command) => (typeof command === "string" ? [command] : command));
  const allWords = helpCommands.map(wordsOf);
  const policy = policyOf(
    definePolicy({ ...own, capabilities: own.capabilities ?? CAPABILITIES, roots: own.roots ?? ["/"] })
      .config,
    config,
  );
  const whitelist = config.mode === "whitelist" ? new Rules({ commands: config.commands }) : undefined;
  const commandOf = (argv: readonly string[]) => readCommand(basename(argv[0]!), argv);
  const isListed = (argv: readonly string[]): boolean =>
    !whitelist ||
    [argv[0]!, basename(argv[0]!)].some((name) => whitelist.vouchedWords(name, commandOf(argv)).count > 0);
  const env = ["PATH", ...MINIMAL_NAMES, ...(own.env ?? [])];

  for (const words of allWords) {
    const denied = policy.rules.denial(commandOf(words));
    if (denied) throw new Error(`Cannot serve ${words.join(" ")}: ${denied.reason}`);
    // A rule for `git log` lets `git` be served, and each request is then held to it.
    if (
      !isListed(words) &&
      !whitelist!.allow.some((prefix) => words.every((word, index) => word === prefix[index]))
    ) {
      throw new Error(`Cannot serve ${words.join(" ")}: it is not in the whitelist's commands.allow`);
    }
  }

  const endpoints = new Map<string, Endpoint & { schema: Schema }>();
  {
    // The help command is the operator's own, so no rule on flags applies to it.
    const { capabilities, roots } = policy.config;
    await using helper = await spawnerFor(
      definePolicy({
        capabilities: [...capabilities, "exec"],
        roots,
        env: own.env,
        commands: { allow: ["*"] },
      }),
      sandbox,
    );
    for (const [index, helpCommand] of helpCommands.entries()) {
      const name = nameOf(allWords[index]!, allWords);
      if (endpoints.has(name)) throw new Error(`Cannot serve ${name} twice`);
      const endpoint = await discover(helpCommand, ([cmd, ...args]) =>
        helper.spawnWith(
          { cmd: cmd!, args, env, cwd: cwdOf(policy), timeoutMs: 10_000, maxOutputBytes: 4 << 20 },
          {},
        ),
      );
      const schema = schemaOf(endpoint, (names) =>
        policy.rules.forbidsFlag(commandOf(endpoint.words), names),
      );
      endpoints.set(name, { ...endpoint, schema });
      log?.(`${name}: ${endpoint.flags.size} flags found`);
    }
  }

  const spawner = await spawnerFor(policy, sandbox);
  const cwd = cwdOf(policy);
  return {
    endpoints,
    check({ endpoint: { words, learned }, args, stdin }) {
      const { commands, decision } = judge(policy, [words[0]!, ...args], {
        cwd,
        stdin: stdin ?? false,
        learned,
      });
      const unlisted = commands.find((argv) => !isListed(argv));
      if (!unlisted || !decision.allowed) return decision;
      return refusal("command", unlisted.slice(0, 2).join(" "), "is not in the whitelist's commands.allow");
    },
    run: ({ endpoint: { words, learned }, args, stdin }, limits, mergeStreams) =>
      spawner.spawnWith(
        { ...limits, cmd: words[0]!, args, stdin, env, cwd },
        // Only the user's rules read this table, and a sandbox is sent all of it with each call.
        { learned: policy.rules.hasLimits ? learned : undefined, mergeStreams },
      ),
    close: async () => spawner[Symbol.asyncDispose](),
  };
}

/** Where the roots leave out the current folder, commands run in the first root. */
const cwdOf = (policy: Policy): string =>
  policy.reaches(process.cwd()) ? process.cwd() : (policy.config.roots[0] ?? "/");

/** The config's `commands.allow` vouches for nothing: it would widen what the operator named. */
function policyOf(own: PolicyConfig, { mode, commands, flags = {} }: ServeConfig): Policy {
  const clash = Object.keys(own.flags ?? {}).length > 0 && Object.keys(flags).length > 0;
  if (clash) throw new TypeError("Give flag rules in the config or in the policy, not in both");
  const rules: Record<string, FlagRules> = { ...own.flags, ...flags };
  if (mode === "whitelist") rules["*"] = { ...rules["*"], allow: rules["*"]?.allow ?? [] };
  const deny = [...(own.commands?.deny ?? []), ...(commands?.deny ?? [])];
  return definePolicy({ ...own, commands: { allow: own.commands?.allow, deny }, flags: rules });
}

async function spawnerFor(policy: Policy, sandbox: boolean | undefined): Promise<Spawner> {
  if (sandbox) return (await import("../sandbox/index.js")).createSandbox({ policy });
  return {
    spawnWith: (options, extras) => spawnJudged(policy, options, extras),
    [Symbol.asyncDispose]: async () => {},
  };
}
