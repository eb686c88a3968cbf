import {
  flag,
  milliseconds,
  parse,
  policyFrom,
  SANDBOX_HELP,
  SANDBOX_OPTIONS,
  sandboxFrom,
  SHARED_HELP,
  theLine,
} from "./options.js";
import { runOnce } from "./runner.js";

const HELP = `Usage: safespawn run [options] '<line>'

Runs a line of bash syntax with no bash, and streams its input and output.

  --json              Print the result as JSON, with 64 KiB of each stream

${SANDBOX_HELP}

${SHARED_HELP}

Examples:
  safespawn run 'grep -rn TODO src | head'
  safespawn run --allow 'npm test' --timeout 60 'npm test'
  safespawn run --cap read,write,exec --sandbox 'python3 build.py'`;

export async function main(args: string[]): Promise<number> {
  const { values, positionals } = await parse(args, { json: flag, ...SANDBOX_OPTIONS });
  if (values.help) return (console.log(HELP), 0);
  const line = theLine(positionals);
  const timeoutMs = milliseconds("timeout", values.timeout);
  const policy = await policyFrom(values);
  return runOnce(line, {
    policy,
    timeoutMs,
    sandbox: sandboxFrom(values),
    json: values.json,
    sharesStdin: true,
  });
}
