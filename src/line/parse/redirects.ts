import { parse } from "unbash";
import type * as Bash from "unbash";

import { malformed, unsupported } from "../refusals.js";
import type { Context } from "./context.js";
import { literal, type Piece, quotedText, type Redirect, type Word } from "./tree.js";
import { checkContinuations, lowerArgument, lowerPart, lowerWord } from "./words.js";

export const STDERR_TO_STDOUT: Redirect = { type: "copy", fd: 2, from: 1 };

export function lowerRedirect(context: Context, redirect: Bash.Redirection): Redirect[] {
  const { operator, descriptor } = redirect;
  const isInput = operator.startsWith("<");
  const fd = descriptor?.type === "FileDescriptorVariable" ? -1 : (descriptor?.value ?? (isInput ? 0 : 1));
  const spelling = `${descriptor && fd >= 0 ? fd : ""}${operator}`;
  context.uses(spelling, operator);
  // Output that came from a file opened for reading could be reopened, through /dev/stdout, for writing.
  if (operator === "<>" || operator === "<&" || (isInput ? fd !== 0 : fd !== 1 && fd !== 2)) {
    unsupported(spelling, "a redirect of something other than stdin, stdout or stderr");
  }
  if (redirect.type === "HereDoc") return [{ type: "text", fd: 0, text: lowerHeredoc(context, redirect) }];

  const word = redirect.target ?? malformed(spelling, "it has no target");
  if (redirect.type === "HereString") {
    return [{ type: "text", fd: 0, text: [...lowerWord(context, word), quotedText("\n")] }];
  }
  const [target, other] = lowerArgument(context, word);
  if (other) malformed(word.text, "a redirect takes one file");

  if (operator === ">&") {
    const from = literal(target);
    context.uses(`${spelling}${from}`, `>&${from}`);
    if (from === "1" || from === "2") return [{ type: "copy", fd, from: Number(from) }];
    if (from === undefined || /^\d*-?$/.test(from) || fd !== 1) {
      unsupported(spelling + word.text, "a redirect to or from another descriptor", "use >/dev/null");
    }
    context.uses("&>");
  }
  const opens = isInput ? "<" : operator.endsWith(">>") ? ">>" : ">";
  context.uses(opens);
  const file: Redirect = { type: "file", fd, operator: opens, target: target! };
  return operator.includes("&") ? [file, STDERR_TO_STDOUT] : [file];
}

function lowerHeredoc(context: Context, { operator, delimiter, body, closing }: Bash.HereDoc): Word {
  context.uses("<<");
  if (!delimiter || !closing) malformed(operator + (delimiter?.text ?? ""), "unterminated heredoc");
  const stripsTabs = operator === "<<-";
  const special = delimiter.quoted ? /\n\t+/g : /\\([$`\\\n])|\n\t+/g;
  const text = (source: string, index: number): Piece =>
    quotedText(
      (index === 0 && stripsTabs ? source.replace(/^\t+/, "") : source).replace(special, (match, escaped) =>
        match.startsWith("\n") ? (stripsTabs ? "\n" : match) : escaped === "\n" ? "" : escaped,
      ),
    );
  if (delimiter.quoted || !body.parts) return [text(body.text, 0)];
  checkContinuations(body.parts);
  return body.parts.flatMap((part, index) => {
    if (part.type === "Literal") return [text(part.text, index)];
    // Inside a heredoc the parser reports no unclosed expansion.
    const { errors: [error] = [], commands } = parse(`"${part.text}"`);
    if (error) malformed(part.text, error.message);
    // Some versions of bash split it there.
    if (/^\$\{?\*/.test(part.text)) unsupported(part.text, "inside a heredoc", "use $@");
    if (stripsTabs && part.text.includes("\n\t")) {
      unsupported(part.text, "an expansion over several lines of a <<- heredoc");
    }
    // It also reads the word in `${name-word}` as unquoted, where bash reads it as inside double quotes.
    if (part.type === "ParameterExpansion") {
      return lowerWord(context, (commands[0]!.command as Bash.Command).name!);
    }
    return lowerPart(context, part, true);
  });
}
