// Finds the command in a model's reply.
import type { Refusal } from "../policy/index.js";

/** What servers call a reply that the model itself ended. After any other reason, a part may be missing. */
const FINISHED = ["stop", "stop_sequence", "end_turn", "eos", "eos_token"];

/** Reasoning before the answer. If it is never closed, there is no answer. */
const REASONING = /^<(think|thinking|thought|reasoning)>[^]*?(<\/\1>|$)/i;
/** Some servers put the opening tag in the prompt. The line break tells this from a command that quotes the tag. */
const UNOPENED_REASONING = /^[^]*?<\/think>\r?\n/;
const CODE_FENCE = /^(`{3,})[\w-]*[ \t]*\r?\n([^]*?)\r?\n?\1$|^(`{1,3})([^`]+)\3$/;

export function commandIn(reply: string): string {
  const text = reply.trim();
  const answer = text.replace(REASONING.test(text) ? REASONING : UNOPENED_REASONING, "");
  return answer.trim().replace(CODE_FENCE, "$2$4").trim();
}

/** Refuses a reply that is not one whole line. Half of a pipeline still parses, so the policy could not tell. */
export function refuseUnusable(command: string, finishReason: unknown): Refusal | undefined {
  const refuse = (code: Refusal["code"], reason: string): Refusal => ({ allowed: false, code, reason });
  if (finishReason === "length" || finishReason === "model_length") {
    return refuse("limit", "The reply was cut off by the token limit; ask for less.");
  }
  if (!FINISHED.includes(`${finishReason}`.toLowerCase())) {
    const given = JSON.stringify(finishReason ?? null).slice(0, 100);
    return refuse("limit", `The reply may have been cut off: its finish_reason is ${given}, not "stop".`);
  }
  if (/^(#.*)?$/.test(command)) return refuse("syntax", "The model gave no command.");
  if (/^\W*unsupported\b/i.test(command)) {
    return refuse("unsupported", "The model found no way to do this under the policy.");
  }
  if (/[^\P{C}\t]/u.test(command)) return refuse("syntax", "The reply is not one line of plain text.");
  return undefined;
}
