#!/bin/sh
// 2>/dev/null; exec bun --no-env-file --config=/dev/null --tsconfig-override=/dev/null "$0" "$@"

// The line above is a comment to Bun and a command to sh. It stands in for `env -S`, which Alpine lacks.
// The current folder is untrusted. Those flags keep its .env, bunfig.toml and tsconfig.json out of this process.
import manifest from "../../package.json" with { type: "json" };
import { complain, printError, UsageError } from "./output.js";

const SUBCOMMANDS: Record<string, () => Promise<{ main(args: string[]): Promise<number> }>> = {
  run: () => import("./run.js"),
  check: () => import("./check.js"),
  shell: () => import("./shell.js"),
  mcp: () => import("./mcp.js"),
  ask: () => import("./ask.js"),
  serve: () => import("./serve.js"),
};

const HELP = `Usage: safespawn <subcommand> [options]

Runs command lines under a policy, with no shell. The default is read-only inside the current folder.

  run     Run a line
  check   Judge a line and run nothing
  shell   Start an interactive prompt
  mcp     Serve a command tool to an agent, over stdio
  ask     Have a model word a line, and judge it
  serve   Serve programs as REST endpoints and a form

Examples:
  safespawn run 'git log --oneline | head -5'
  safespawn check 'sort -o out.txt in.txt'
  safespawn run --help`;

async function dispatch([name, ...args]: string[]): Promise<number> {
  if (name !== undefined && Object.hasOwn(SUBCOMMANDS, name)) return (await SUBCOMMANDS[name]!()).main(args);
  if (name === "--help" || name === "-h" || name === "help") console.log(HELP);
  else if (name === "--version") console.log(manifest.version);
  else {
    throw new UsageError(name === undefined ? "a subcommand is needed" : `"${name}" is not a subcommand`);
  }
  return 0;
}

const words = process.argv.slice(2);
process.exitCode = await dispatch(words).catch((error: Error) => {
  complain(error.message);
  if (!(error instanceof UsageError)) return 1;
  printError(`Try: safespawn ${Object.hasOwn(SUBCOMMANDS, words[0] ?? "") ? `${words[0]} ` : ""}--help`);
  return 2;
});
