import { commandTool } from "../tool.js";
import {
  milliseconds,
  parse,
  policyFrom,
  SANDBOX_HELP,
  SANDBOX_OPTIONS,
  sandboxFrom,
  SHARED_HELP,
  text,
} from "./options.js";
import { UsageError } from "./output.js";

const PEER = "@modelcontextprotocol/server";

const HELP = `Usage: safespawn mcp [options]

Serves one tool, run_command, over stdio. It needs the package ${PEER}.
Where the client can ask its user, a refusal is put to them.

  --max-timeout SECONDS  The longest that a model may ask for (default: --timeout, or 600)

${SANDBOX_HELP}

${SHARED_HELP.replace("default: never", "default: 120")}

Examples:
  safespawn mcp --root ~/project
  safespawn mcp --root ~/project --cap read,write,exec --sandbox`;

export async function main(args: string[]): Promise<number> {
  const { values, positionals } = await parse(args, { "max-timeout": text, ...SANDBOX_OPTIONS });
  if (values.help) return (console.log(HELP), 0);
  if (positionals.length > 0) throw new UsageError("mcp takes no line");
  const limit = (option: "timeout" | "max-timeout"): number | undefined =>
    values[option] === undefined ? undefined : milliseconds(option, values[option]);
  await using tool = commandTool({
    policy: await policyFrom(values),
    sandbox: sandboxFrom(values),
    timeoutMs: limit("timeout"),
    maxTimeoutMs: limit("max-timeout"),
  });
  try {
    import.meta.resolve(PEER);
  } catch {
    throw new Error(`mcp needs one more package beside safespawn. Install it with: bun add ${PEER}`);
  }
  await (await import("./mcp/server.js")).serveTool(tool);
  return 0;
}
