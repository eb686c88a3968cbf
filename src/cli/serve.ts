import { parseArgs } from "node:util";

import { serve } from "../http/index.js";
import { statOf } from "../policy/internal.js";
import { asUsage, configFrom, flag, milliseconds, POLICY_OPTIONS, text } from "./options.js";
import { complain, printError, UsageError, visible } from "./output.js";

const HELP = `Usage: safespawn serve [options] <command> [args] [\\| <command> ...]

Reads each command's help, and serves the command as a REST endpoint and a form.
It listens on $HOST (127.0.0.1). The token is $SAFESPAWN_TOKEN, or a random one.

  --port N              The port (default: $PORT, or 3000; 0 for any free one)
  --config FILE         Rules for commands and flags (default: $BASHFUL_CONFIG, or ./bashful.config.json)
  --no-auth             Ask for no token (on loopback only)
  --allow-get           Also run commands on GET
  --allow-origin ORIGIN Let pages from this origin call it
  --max-concurrency N   Commands at once (default: 16; 0 for no limit)
  --max-output BYTES    Kept of each stream in a JSON answer (default: 16 MiB)
  --timeout SECONDS     Stop a command after this long (default: never)
  --cap LIST            Narrow the capabilities (default: all)
  --root DIR            Narrow the folders (default: /; repeatable)
  --allow PREFIX        Vouch for a command under --cap (repeatable)
  --deny PREFIX         Forbid a command (repeatable)
  --env NAME            Pass a variable on to commands (repeatable)
  --hide GLOB           Hide the content of more files; !GLOB takes one back (repeatable)
  --host HOST           Narrow the hosts that commands may reach (repeatable)
  --sandbox             Run commands confined (Linux, bubblewrap)
  --debug               Log start-up, each command and each refusal

Examples:
  safespawn serve curl --help all \\| wget
  safespawn serve --cap read --root . git log -h`;

const OPTIONS = {
  ...POLICY_OPTIONS,
  hide: { ...text, multiple: true as const },
  host: { ...text, multiple: true as const },
  port: text,
  config: text,
  "no-auth": flag,
  "allow-get": flag,
  "allow-origin": text,
  "max-concurrency": text,
  "max-output": text,
  sandbox: flag,
  debug: flag,
};

/** Our options may stand anywhere. Every other word belongs to a command. */
function separate(args: readonly string[]): { ours: string[]; commands: string[][] } {
  const ours: string[] = [];
  const commands: string[][] = [[]];
  const words = args.values();
  for (const word of words) {
    const [, name = "", equals] = /^--([^=]+)(=)?/.exec(word) ?? [];
    const option = Object.hasOwn(OPTIONS, name) ? OPTIONS[name as keyof typeof OPTIONS] : undefined;
    if (word === "|" || word === "\\|") commands.push([]);
    else if (!option && (commands.at(-1)!.length > 0 || !word.startsWith("-"))) commands.at(-1)!.push(word);
    else ours.push(word, ...(option?.type === "string" && !equals ? [words.next().value ?? "--"] : []));
  }
  return { ours, commands: commands.filter((command) => command.length > 0) };
}

function count(name: string, value: string | undefined): number | undefined {
  if (value !== undefined && !/^\d+$/.test(value)) {
    throw new UsageError(`${name} takes a whole number, not "${value}"`);
  }
  return value === undefined ? undefined : Number(value);
}

export async function main(args: string[]): Promise<number> {
  const { ours, commands } = separate(args);
  const { values } = await asUsage(() =>
    parseArgs({ args: ours, options: { ...OPTIONS, help: { ...flag, short: "h" } } }),
  );
  if (values.help) return (console.log(HELP), 0);
  if (commands.length === 0) throw new UsageError("name a command to serve");

  const { env } = process;
  const options = {
    commands,
    policy: configFrom(values),
    config:
      values.config ?? (env["BASHFUL_CONFIG"] || (statOf("bashful.config.json") && "bashful.config.json")),
    hostname: env["HOST"] || undefined,
    port: count("--port", values.port) ?? count("PORT", env["PORT"] || undefined),
    token: values["no-auth"] ? (false as const) : undefined,
    allowGet: values["allow-get"],
    allowOrigin: values["allow-origin"],
    maxConcurrency: count("--max-concurrency", values["max-concurrency"]),
    maxOutputBytes: count("--max-output", values["max-output"]),
    timeoutMs: milliseconds("timeout", values.timeout),
    sandbox: values.sandbox,
    log: values.debug ? (message: string) => printError(`[debug] ${visible(message)}`) : undefined,
  };
  const server = await asUsage(() => serve(options));
  for (const warning of server.warnings) complain(`warning: ${warning}`);
  console.log(`Serving ${server.endpoints.join(" ")} at ${server.link}`);
  return 0;
}
