import { ask } from "../ask.js";
import {
  flag,
  milliseconds,
  parse,
  policyFrom,
  SANDBOX_HELP,
  SANDBOX_OPTIONS,
  sandboxFrom,
  SHARED_HELP,
  text,
} from "./options.js";
import { printError, reportRefusal, UsageError, visible } from "./output.js";
import { runOnce } from "./runner.js";

const HELP = `Usage: safespawn ask [options] <text>

Asks a model for one command line, judges it here, and prints it.

  --text TEXT         The request, in place of the positional words
  --run               Run the line if it is allowed. The line then goes to stderr
  --model NAME        Default: $OPENAI_MODEL, or a small OpenAI model

It reads OPENAI_API_KEY and OPENAI_BASE_URL. The model has 30 s, or as long as --timeout.

${SANDBOX_HELP}

${SHARED_HELP}

Examples:
  safespawn ask --text "count the python files here"
  OPENAI_BASE_URL=http://localhost:11434/v1 safespawn ask --model qwen3 --run the five largest files`;

export async function main(args: string[]): Promise<number> {
  const { values, positionals } = await parse(args, { text, model: text, run: flag, ...SANDBOX_OPTIONS });
  if (values.help) return (console.log(HELP), 0);
  const request = values.text ?? positionals.join(" ");
  if (request.trim() === "" || (values.text && positionals.length > 0)) {
    throw new UsageError("give the request once, with --text or as words");
  }
  const timeoutMs = milliseconds("timeout", values.timeout);
  const sandbox = sandboxFrom(values);
  const policy = await policyFrom(values);

  const { command, decision } = await ask(request, {
    policy,
    model: values.model,
    timeoutMs: values.timeout ? timeoutMs : undefined,
  });
  if (!decision.allowed) {
    printError(`Proposed: ${visible(command)}`);
    return reportRefusal(decision, command, policy);
  }
  if (!values.run) return (console.log(command), 0);

  printError(`$ ${command}`);
  // Not even the `env` capability shows the key to a line that the model wrote.
  delete process.env["OPENAI_API_KEY"];
  return runOnce(command, { policy, timeoutMs, sandbox, sharesStdin: true });
}
