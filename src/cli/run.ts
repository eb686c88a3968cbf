import { flag, milliseconds, parse, policyFrom, SHARED_HELP, theLine } from "./options.js";
import { runOnce } from "./runner.js";

const HELP = `Usage: safespawn run [options] '<line>'

Runs a line of bash syntax with no bash, and streams its input and output.

  --json              Print the result as JSON, with 64 KiB of each stream
  --sandbox           Have the kernel enforce the policy too (Linux, bubblewrap)

${SHARED_HELP}

Examples:
  safespawn run 'grep -rn TODO src | head'
  safespawn run --allow 'npm test' --timeout 60 'npm test'
  safespawn run --cap read,write,exec --sandbox 'python3 build.py'`;

export async function main(args: string[]): Promise<number> {
  const { values, positionals } = await parse(args, { json: flag, sandbox: flag });
  if (values.help) return (console.log(HELP), 0);
  const line = theLine(positionals);
  const timeoutMs = milliseconds("timeout", values.timeout);
  return runOnce(line, { ...values, policy: await policyFrom(values), timeoutMs, sharesStdin: true });
}
