import { stringWidth } from "bun";

import { remedyOptions } from "../http/remedy.js";
import type { Policy, Refusal } from "../policy/internal.js";

export const REFUSED = 126;
const MAX_EXCERPT = 100;

export class UsageError extends Error {}

/** Shows control characters, which could otherwise rewrite the screen, as escapes. */
export const visible = (text: string): string =>
  text.replace(/[^\P{C}\t]/gu, (character) => {
    const code = character.codePointAt(0)!;
    return character === "\n"
      ? "\\n"
      : code < 256
        ? `\\x${code.toString(16).padStart(2, "0")}`
        : `\\u{${code.toString(16)}}`;
  });

const red = (text: string): string =>
  !process.env["NO_COLOR"] && process.stderr.isTTY ? `\x1b[31m${text}\x1b[0m` : text;

/** `console.error` would colour it whatever the stream is. */
export const printError = (text: string): void => void process.stderr.write(`${text}\n`);

export const complain = (message: string): void => printError(`${red("safespawn:")} ${visible(message)}`);

/** Points at the offending word, and names the options that would allow it. */
export function reportRefusal(refusal: Refusal, line: string, policy: Policy): number {
  const { reason, word } = refusal;
  complain(`refused: ${reason}`);
  const pointed =
    word &&
    [word, word.split(" ").at(-1)!]
      .map((each) => [each, positionOf(each, line)] as const)
      .find(([, at]) => at >= 0);
  if (pointed) {
    const [text, at] = pointed;
    const before = visible(
      line
        .slice(Math.max(at - MAX_EXCERPT, 0), at)
        .split("\n")
        .at(-1)!,
    ).replaceAll("\t", " ");
    const after = visible(line.slice(at, at + MAX_EXCERPT).split("\n")[0]!);
    const marks = "^".repeat(Math.max(Math.min(stringWidth(visible(text)), stringWidth(after)), 1));
    printError(`  ${before}${after}\n  ${" ".repeat(stringWidth(before))}${red(marks)}`);
  }
  const options = remedyOptions(refusal, policy);
  if (options) printError(`To allow it: ${visible(options)}`);
  return REFUSED;
}

/** The first place where it stands as a word of its own, or else the first of all. */
function positionOf(word: string, line: string): number {
  const alone = line.search(
    new RegExp(`(?<![\\w./-])${RegExp.escape(word.slice(0, MAX_EXCERPT))}(?![\\w./-])`),
  );
  return alone < 0 ? line.indexOf(word) : alone;
}
