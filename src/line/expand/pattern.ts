import { unsupported } from "../refusals.js";

const CLASSES: Readonly<Record<string, [ascii: string, unicode?: string]>> = {
  alnum: ["0-9A-Za-z", "\\p{L}"],
  alpha: ["A-Za-z", "\\p{L}"],
  ascii: ["\\0-\\x7f"],
  blank: [" \\t"],
  cntrl: ["\\0-\\x1f\\x7f"],
  digit: ["0-9"],
  graph: ["!-~", "\\p{L}\\p{N}\\p{P}\\p{S}"],
  lower: ["a-z", "\\p{Ll}"],
  print: [" -~", "\\p{L}\\p{N}\\p{P}\\p{S}"],
  punct: ["!-\\/:-@\\[-`\\{-~", "\\p{P}\\p{S}"],
  space: [" \\t-\\r"],
  upper: ["A-Z", "\\p{Lu}"],
  word: ["\\w", "\\p{L}"],
  xdigit: ["0-9A-Fa-f"],
};

const MAX_PATTERN_LENGTH = 10_000;
const TOKEN =
  /\[[!^]?(?:\]|(?![\]!^])|(?<=[!^])(?!\]))(?:\[:\w+:\]|\\[^]|(?!\[:\w+:\])[^\]\\])*\]|\\[^]|[^]/gu;
const BRACKET_ITEM = /\[:(\w+):\]|\\?([^])(?:-\\?([^]))?/gu;

const code = (character: string): string => `\\u{${character.codePointAt(0)!.toString(16)}}`;

/** A glob as runs of one-character expressions, with a star between each run and the next. */
function runsOf(pattern: string, isUnicode: boolean): string[][] {
  if (pattern.length > MAX_PATTERN_LENGTH) {
    unsupported(pattern, `a pattern of more than ${MAX_PATTERN_LENGTH} characters`);
  }
  const runs: string[][] = [[]];
  for (const [token] of pattern.matchAll(TOKEN)) {
    if (token === "\\") unsupported(pattern, "a pattern that ends in a backslash");
    if (token === "*") runs.push([]);
    else if (token === "?") runs.at(-1)!.push("[^]");
    else if (token.startsWith("[") && token !== "[") runs.at(-1)!.push(bracket(token, isUnicode));
    else runs.at(-1)!.push(code(token.replace(/^\\/, "")));
  }
  return runs;
}

function bracket(token: string, isUnicode: boolean): string {
  const isNegated = /^\[[!^]/.test(token);
  const inner = token.slice(isNegated ? 2 : 1, -1);
  const isRare =
    /\[[.=:]/.test(inner.replace(/\\[^]|(?<!-)\[:\w+:\]/g, "")) || (isNegated && inner.startsWith("]"));
  if (isRare) unsupported(token, "a rare form of bracket expression");
  const items = inner.replace(BRACKET_ITEM, (_, name?: string, from?: string, to?: string) => {
    if (name === undefined) return !to ? code(from!) : from! <= to ? `${code(from!)}-${code(to)}` : "";
    const [ascii, unicode = ""] = Object.hasOwn(CLASSES, name)
      ? CLASSES[name]!
      : unsupported(token, "an unknown character class");
    return isUnicode ? ascii + unicode : ascii;
  });
  return `[${isNegated ? "^" : ""}${items}]`;
}

/** Each run but the last is taken at its first chance and never retried, so no pattern takes exponential time. */
function sourceOf(runs: readonly string[][], lastStar: "[^]*" | "[^]*?"): string {
  const [first, ...rest] = runs.map((run) => run.join(""));
  const middle = rest.slice(0, -1).map((run, n) => `(?=(?<r${n}>[^]*?${run}))\\k<r${n}>`);
  return first + middle.join("") + (rest.length > 0 ? lastStar + rest.at(-1) : "");
}

const reversed = (text: string): string => [...text].reverse().join("");

export class Pattern {
  readonly #runs: string[][];

  /** Without `isUnicode`, the pattern and the text hold one byte in each character. */
  constructor(pattern: string, isUnicode: boolean) {
    this.#runs = runsOf(pattern, isUnicode);
  }

  get whole(): RegExp {
    return new RegExp(`^${sourceOf(this.#runs, "[^]*")}$`, "u");
  }

  /** The part at one end of `text` that matches. */
  atEnd(text: string, end: "start" | "end", isLongest: boolean): string | undefined {
    const runs = end === "start" ? this.#runs : this.#runs.map((run) => run.toReversed()).reverse();
    const expression = new RegExp(`^${sourceOf(runs, isLongest ? "[^]*" : "[^]*?")}`, "u");
    const match = expression.exec(end === "start" ? text : reversed(text))?.[0];
    return match && end === "end" ? text.slice(-match.length) : match;
  }

  replace(text: string, isGlobal: boolean, replacement: (match: string) => string): string {
    const opening = new RegExp(this.#runs[0]!.join(""), isGlobal ? "gu" : "u");
    if (this.#runs.length === 1) return text.replace(opening, replacement);
    // A star reaches the last place where the pattern can end, so there is one match or none.
    const at = text.search(opening);
    const match = at < 0 ? undefined : this.atEnd(text.slice(at), "start", true);
    return match === undefined
      ? text
      : text.slice(0, at) + replacement(match) + text.slice(at + match.length);
  }
}
