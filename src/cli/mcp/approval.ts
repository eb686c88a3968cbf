// A refusal as a form for a person, and their reply as an answer to `approve`.
import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";

import { shellQuoted } from "../../http/remedy.js";
import type { Answer, Approve, Question, Refusal } from "../../line/index.js";
import { visible } from "../output.js";

export interface Reply {
  action: "accept" | "decline" | "cancel";
  content?: Record<string, unknown> | undefined;
}

export type Ask = (form: ElicitRequestFormParams) => Promise<Reply>;

/** Questions are put one at a time, though the commands of a pipeline may raise them together. */
export function approverFor(ask: Ask): Approve {
  let last: Promise<unknown> = Promise.resolve();
  return (decision, question) => {
    const answer = last
      .then(() => ask(formFor(decision, question)))
      .then(answerOf, (error: Error) => ({ reason: `The user could not be asked: ${error.message}` }));
    last = answer;
    return answer;
  };
}

function formFor(
  { reason }: Refusal,
  { argv, cwd, line, env, stdin, refusals }: Question,
): ElicitRequestFormParams {
  const command = argv.map(shellQuoted).join(" ");
  const others = refusals.slice(1).map(({ decision }) => decision.reason);
  const message = [
    visible(reason),
    ...section("Command", [command]),
    ...section("Folder", [cwd]),
    ...section(
      "Variables",
      Object.entries(env).map(([name, value]) => `${name}=${shellQuoted(value)}`),
    ),
    ...section("Input", stdin?.split("\n") ?? []),
    ...section("Whole line", line === command ? [] : line.split("\n")),
    ...section("Also refused in this line", others),
  ].join("\n");
  const scope = {
    type: "string" as const,
    title: "Allow",
    description: `once: this command. ${others.length > 0 ? "line: all that is listed. " : ""}always: this refusal of this program, for the session.`,
    enum: others.length > 0 ? ["once", "line", "always"] : ["once", "always"],
    default: others.length > 0 ? "line" : "once",
  };
  return { message, requestedSchema: { type: "object", properties: { scope } } };
}

/** The model's text is indented and never cut, so it can neither pose as a heading nor hide its end. */
const section = (heading: string, lines: readonly string[]): string[] =>
  lines.length === 0 ? [] : [`${heading}:`, ...lines.map((line) => `    ${visible(line)}`)];

function answerOf({ action, content }: Reply): Answer {
  if (action !== "accept") return { reason: "The user did not allow it." };
  const scope = content?.["scope"];
  return scope === "line" || scope === "always" ? scope : true;
}
