import { checkLine } from "../line/check.js";
import type { Policy } from "../policy/internal.js";
import {
  flag,
  milliseconds,
  parse,
  policyFrom,
  SANDBOX_OPTIONS,
  sandboxFrom,
  SHARED_HELP,
  theLine,
} from "./options.js";
import { REFUSED, reportRefusal, UsageError } from "./output.js";

const HELP = `Usage: safespawn check [options] '<line>'

Judges a line and runs nothing. It exits with 0 if the line is allowed.

  --json              Print the decision as JSON
  --list              Show what the policy allows and what enforces it, in place of judging a line.
                      It also takes the sandbox options of run

${SHARED_HELP}

Examples:
  safespawn check 'find . -name "*.tmp" -delete'
  safespawn check --cap read,write --list`;

export async function main(args: string[]): Promise<number> {
  const { values, positionals } = await parse(args, { json: flag, list: flag, ...SANDBOX_OPTIONS });
  if (values.help) return (console.log(HELP), 0);
  milliseconds("timeout", values.timeout);
  const policy = await policyFrom(values);
  const sandbox = sandboxFrom(values);
  if (values.list) {
    if (positionals.length > 0) throw new UsageError("--list takes no line");
    console.log(values.json ? JSON.stringify(policy.config) : await listing(policy, sandbox));
    return 0;
  }

  if (sandbox) throw new UsageError("check takes --sandbox only with --list");
  const line = theLine(positionals);
  const decision = checkLine(line, { policy });
  if (values.json) console.log(JSON.stringify(decision));
  else if (decision.allowed) console.log("allowed");
  else reportRefusal(decision, line, policy);
  return decision.allowed ? 0 : REFUSED;
}

async function listing(policy: Policy, sandbox: ReturnType<typeof sandboxFrom>): Promise<string> {
  const { describePolicy } = await import("../policy/describe.js");
  if (sandbox) {
    await using box = await (await import("../sandbox/index.js")).createSandbox({ ...sandbox, policy });
    const name = { bubblewrap: "bubblewrap", landlock: "Landlock" }[box.enforcer];
    return `${describePolicy(policy, true)}\nEnforced by: the check and ${name}`;
  }
  const { whyCheckAlone } = await import("../sandbox/default.js");
  const why = sandbox === false ? "--no-sandbox was given" : whyCheckAlone(policy);
  return `${describePolicy(policy)}\nEnforced by: the check ${why ? `alone, since ${why}` : "and Landlock"}`;
}
