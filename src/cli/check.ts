import { checkLine } from "../line/check.js";
import { flag, milliseconds, parse, policyFrom, SHARED_HELP, theLine } from "./options.js";
import { REFUSED, reportRefusal, UsageError } from "./output.js";

const HELP = `Usage: safespawn check [options] '<line>'

Judges a line and runs nothing. It exits with 0 if the line is allowed.

  --json              Print the decision as JSON
  --list              Show what the policy allows, in place of judging a line

${SHARED_HELP}

Examples:
  safespawn check 'find . -name "*.tmp" -delete'
  safespawn check --cap read,write --list`;

export async function main(args: string[]): Promise<number> {
  const { values, positionals } = await parse(args, { json: flag, list: flag });
  if (values.help) return (console.log(HELP), 0);
  milliseconds("timeout", values.timeout);
  const policy = await policyFrom(values);
  if (values.list) {
    if (positionals.length > 0) throw new UsageError("--list takes no line");
    console.log(
      values.json
        ? JSON.stringify(policy.config)
        : (await import("../policy/describe.js")).describePolicy(policy),
    );
    return 0;
  }

  const line = theLine(positionals);
  const decision = checkLine(line, { policy });
  if (values.json) console.log(JSON.stringify(decision));
  else if (decision.allowed) console.log("allowed");
  else reportRefusal(decision, line, policy);
  return decision.allowed ? 0 : REFUSED;
}
