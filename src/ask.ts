// The model words the command. It never decides whether the command runs.
import { chat, type ChatOptions } from "./ask/chat.js";
import { commandIn, refuseUnusable } from "./ask/reply.js";
import { objectOf } from "./core/shape.js";
import { RUN_FIELDS, TEXT, validate } from "./core/validate.js";
import { checkLine } from "./line/check.js";
import { builtInFor, KEYWORD } from "./line/internal.js";
import { SYNTAX_SUMMARY } from "./line/options.js";
import { describePolicy } from "./policy/describe.js";
import {
  type Decision,
  definePolicy,
  locate,
  POLICY,
  type Policy,
  type Refusal,
  refusal,
} from "./policy/internal.js";

export { AskError } from "./ask/chat.js";

export interface AskOptions extends ChatOptions {
  /** Unset: read-only inside `cwd`. */
  policy?: Policy | undefined;
  cwd?: string | undefined;
}

const { timeoutMs, signal } = RUN_FIELDS;
const OPTIONS = objectOf<AskOptions>({
  policy: POLICY,
  cwd: TEXT,
  model: TEXT,
  apiKey: TEXT,
  baseUrl: TEXT,
  timeoutMs,
  signal,
});

/** Asks a model for one command line, and checks it here. It runs nothing. */
export async function ask(
  text: string,
  options: AskOptions = {},
): Promise<{ command: string; decision: Decision }> {
  if (typeof text !== "string" || text.trim() === "") {
    throw new TypeError("The text to ask must be a non-empty string");
  }
  validate(options, OPTIONS);
  const { cwd = process.cwd(), policy = definePolicy({ roots: [cwd] }) } = options;
  const instructions = [
    `Turn the user's request into one command line in bash syntax, to run on ${process.platform} in ${cwd}.`,
    "Reply with that line and nothing else. If the policy below allows no way to do it, reply: unsupported",
    SYNTAX_SUMMARY,
    describePolicy(policy),
  ].join("\n");

  const { content, finishReason } = await chat(instructions, text, options);
  const command = commandIn(content);
  const decision = refuseUnusable(command, finishReason) ?? checkLine(command, { policy, cwd });
  return { command, decision: (decision.allowed && refuseProse(command, policy)) || decision };
}

/** With the `exec` capability the policy allows unknown programs, so it would allow a sentence too. */
function refuseProse(command: string, policy: Policy): Refusal | undefined {
  if (/^([a-z,]+ ){3,}[a-z]+[.?!]$/i.test(command)) {
    return refusal("syntax", command, "is a sentence, not a command");
  }
  const [word] = /^\S+/.exec(command)!;
  const name = /^[^;|&<>]*/.exec(word)![0];
  const isCommand =
    /^[({!<>]|^\w+=/.test(word) ||
    KEYWORD.test(name) ||
    builtInFor([name]) ||
    locate(name, policy.searchPath);
  return isCommand
    ? undefined
    : refusal("command", name, "is not a program here, so the reply is not a command");
}
