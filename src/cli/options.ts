// The options that the subcommands share.
import { parseArgs, type ParseArgsOptionsConfig } from "node:util";

import {
  CAPABILITIES,
  type Capability,
  configFolder,
  Policy,
  POLICY_SHAPE,
  type PolicyConfig,
  realPath,
  statOf,
} from "../policy/internal.js";
import type { SandboxOptions } from "../sandbox/index.js";
import { UsageError } from "./output.js";

const list = { type: "string", multiple: true } as const;
export const text = { type: "string" } as const;
export const flag = { type: "boolean" } as const;

export const POLICY_OPTIONS = { cap: list, root: list, allow: list, deny: list, env: list, timeout: text };
const SHARED = {
  ...POLICY_OPTIONS,
  hide: list,
  host: list,
  policy: text,
  help: { type: "boolean", short: "h" },
} as const;

export const SHARED_HELP = `Policy:
  --cap LIST          Capabilities, in place of the default "read": ${CAPABILITIES.join(",")}, or none
  --root DIR          A folder that commands may reach, in place of the current one (repeatable)
  --allow PREFIX      Vouch for a command, such as "npm test" (repeatable)
  --deny PREFIX       Forbid a command (repeatable)
  --env NAME          Pass a variable on to commands (repeatable)
  --hide GLOB         Hide the content of more files; !GLOB takes one back (repeatable)
  --host HOST         Narrow network-out to this host, as in example.com or *.example.org:443 (repeatable)
  --policy FILE       Start from this file, not from ~/.config/safespawn/policy.json
  --timeout SECONDS   Stop a line after this long (default: never)

Exit codes: the command's own, 124 for a timeout, 126 for a refusal, 2 for bad usage.`;

export const SANDBOX_OPTIONS = { sandbox: flag, "no-sandbox": flag, "read-only": list, port: list };

export const SANDBOX_HELP = `Sandbox (Linux):
  --sandbox           Have the kernel enforce the policy, or fail. With exec it needs bubblewrap
  --read-only DIR     With --sandbox, one more folder for programs to read (repeatable)
  --port N            With --sandbox and network-in, a port to reach from outside (repeatable)
  --no-sandbox        Run on the check alone, even where Landlock is the default`;

type SandboxValues = ReturnType<typeof parseArgs<{ options: typeof SANDBOX_OPTIONS }>>["values"];

type PolicyValues = {
  [Name in "cap" | "root" | "allow" | "deny" | "env" | "hide" | "host"]?: string[] | undefined;
};

/** Turns whatever goes wrong in `action` into bad usage. */
export async function asUsage<Result>(action: () => Result): Promise<Awaited<Result>> {
  try {
    return await action();
  } catch (error) {
    throw new UsageError((error as Error).message.replaceAll("\n", " "));
  }
}

export function parse<const Own extends ParseArgsOptionsConfig>(args: string[], own: Own) {
  return asUsage(() => parseArgs({ args, options: { ...SHARED, ...own }, allowPositionals: true }));
}

export function theLine(positionals: readonly string[]): string {
  if (positionals.length !== 1) throw new UsageError("give the line as one argument, in quotes");
  return positionals[0]!;
}

/** Seconds as milliseconds, where 0 means no limit. */
export function milliseconds(option: string, seconds = "0"): number {
  if (!/^(\d+\.?\d*|\.\d+)$/.test(seconds)) {
    throw new UsageError(`--${option} takes a number of seconds, not "${seconds}"`);
  }
  return Number(seconds) * 1000 || Infinity;
}

/** Capabilities, roots and hosts replace those of `base`. The rest adds to it. */
export function configFrom(
  { cap, root, host, allow = [], deny = [], env = [], hide }: PolicyValues,
  base: PolicyConfig = {},
): PolicyConfig {
  const missing = root?.find((folder) => !statOf(folder)?.isDirectory());
  if (missing !== undefined) throw new UsageError(`--root takes a folder, and "${missing}" is not one`);
  const capabilities = cap
    ?.flatMap((names) => names.split(/[\s,]+/))
    .filter((name) => name !== "" && name !== "none");
  return {
    ...base,
    capabilities: (capabilities as Capability[] | undefined) ?? base.capabilities,
    roots: root ?? base.roots,
    hosts: host ?? base.hosts,
    hide: hide ? [...(base.hide ?? []), ...hide] : base.hide,
    env: [...(base.env ?? []), ...env],
    commands: {
      allow: [...(base.commands?.allow ?? []), ...allow],
      deny: [...(base.commands?.deny ?? []), ...deny],
    },
  };
}

export function policyFrom(values: PolicyValues & { policy?: string | undefined }): Promise<Policy> {
  return asUsage(async () => {
    const standing = `${configFolder()}/safespawn/policy.json`;
    const path = values.policy ?? (statOf(standing) && standing);
    const base =
      path === undefined
        ? {}
        : await (await import("../policy/file.js")).readConfig<PolicyConfig>(path, POLICY_SHAPE);
    // Naming the file keeps commands from rewriting it.
    return new Policy(configFrom(values, base), { file: path && realPath(path) });
  });
}

/** The `sandbox` option, as `commandTool` takes it. */
export function sandboxFrom(values: SandboxValues): SandboxOptions | false | undefined {
  const { sandbox, "no-sandbox": isOff, "read-only": readOnly, port } = values;
  if (sandbox && isOff) throw new UsageError("give --sandbox or --no-sandbox, not both");
  if (!sandbox) {
    if (readOnly ?? port) throw new UsageError(`--${readOnly ? "read-only" : "port"} needs --sandbox`);
    return isOff ? false : undefined;
  }
  const wrong = port?.find((text) => !/^\d+$/.test(text));
  if (wrong !== undefined) throw new UsageError(`--port takes a number, not "${wrong}"`);
  return { readOnly, ...(port && { ports: port.map(Number) }) };
}
