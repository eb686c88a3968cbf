// Globs, matched in time that is linear in the text, and in steps that are short enough to stop.
import { unsupported } from "../refusals.js";
import type { ExpansionHost } from "./host.js";
import { type Steps, wait } from "./steps.js";
import type { Units } from "./text.js";

type Host = Pick<ExpansionHost, "pause">;
type Span = [start: number, end: number];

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
const MAX_REMEMBERED = 64;
/** About how many characters are compared between two pauses. */
const COMPARISONS_PER_STEP = 1 << 18;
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

/** A bracket expression as a regular expression's class. */
export function bracket(token: string, isUnicode: boolean): string {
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

/** Moves an index that lies between the two halves of a character to its end. */
const aligned = (text: string, index: number): number =>
  index + Number(text.codePointAt(index - 1)! > 0xffff);

/** What stands between two stars. It matches a fixed number of characters, so it never backtracks. */
class Run {
  readonly #source: string;
  /** The most UTF-16 units that a match can have. */
  readonly #width: number;
  readonly #expressions: Partial<Record<"start" | "first" | "last", RegExp>> = {};

  constructor(characters: readonly string[]) {
    this.#source = characters.join("");
    this.#width = characters.length * 2;
  }

  endAtStart(text: string): number | undefined {
    return (this.#expressions.start ??= new RegExp(`^${this.#source}`, "u")).exec(text)?.[0].length;
  }

  *startAtEnd(text: string, host: Host): Steps<number | undefined> {
    const span = yield* this.find(
      "last",
      text,
      aligned(text, Math.max(text.length - this.#width, 0)),
      text.length,
      host,
    );
    return span?.[1] === text.length ? span[0] : undefined;
  }

  /** Looks between `from` and `to`, in windows that overlap by a match's width. */
  *find(
    which: "first" | "last",
    text: string,
    from: number,
    to: number,
    host: Host,
  ): Steps<Span | undefined> {
    const isFirst = which === "first";
    if (this.#width === 0) return isFirst ? [from, from] : [to, to];
    const expression = (this.#expressions[which] ??= new RegExp(
      `${isFirst ? "" : "^[^]*"}(${this.#source})`,
      "u",
    ));
    const stride = Math.max(Math.ceil(COMPARISONS_PER_STEP / this.#width), this.#width >> 3);
    for (let done = 0; done < to - from; done += stride) {
      yield* wait(host.pause());
      const size = done + stride + this.#width;
      const start = aligned(text, isFirst ? from + done : Math.max(to - size, from));
      const match = expression.exec(
        text.slice(start, aligned(text, isFirst ? Math.min(from + size, to) : to - done)),
      );
      if (!match) continue;
      const end = start + match.index + match[0].length;
      return [end - match[1]!.length, end];
    }
    return undefined;
  }
}

/** A run in the middle is taken at its first chance, which leaves the most room for the rest. */
class Pattern {
  readonly #runs: readonly Run[];

  constructor(runs: readonly Run[]) {
    this.#runs = runs;
  }

  *matches(text: string, host: Host): Steps<boolean> {
    return (yield* this.endOfPrefix(text, true, host)) === text.length;
  }

  *endOfPrefix(text: string, isLongest: boolean, host: Host): Steps<number | undefined> {
    const runs = this.#runs;
    let end = runs[0]!.endAtStart(text);
    for (let n = 1; n < runs.length && end !== undefined; n++) {
      const which = isLongest && n === runs.length - 1 ? "last" : "first";
      end = (yield* runs[n]!.find(which, text, end, text.length, host))?.[1];
    }
    return end;
  }

  *startOfSuffix(text: string, isLongest: boolean, host: Host): Steps<number | undefined> {
    const runs = this.#runs;
    let start = yield* runs.at(-1)!.startAtEnd(text, host);
    for (let n = runs.length - 2; n >= 0 && start !== undefined; n--) {
      start = (yield* runs[n]!.find(isLongest && n === 0 ? "first" : "last", text, 0, start, host))?.[0];
    }
    return start;
  }

  *replace(
    text: string,
    isGlobal: boolean,
    replacement: (match: string) => string,
    host: Host,
  ): Steps<string> {
    // A star reaches the last place where the pattern can end, so with one there is no second match.
    const hasStar = this.#runs.length > 1;
    let [result, at] = ["", 0];
    do {
      const span = yield* this.#runs[0]!.find("first", text, at, text.length, host);
      const rest = span && text.slice(span[0]);
      const length = span && (hasStar ? yield* this.endOfPrefix(rest!, true, host) : span[1] - span[0]);
      if (length === undefined) break;
      result += text.slice(at, span![0]) + replacement(rest!.slice(0, length));
      at = span![0] + length;
    } while (isGlobal && !hasStar);
    return result + text.slice(at);
  }
}

const remembered = new Map<string, Pattern>();

/** The texts that it is given must be in the same `units`. */
export function patternFor(glob: string, units: Units): Pattern {
  const key = `${Number(units.isUnicode)}${glob}`;
  if (!remembered.has(key)) {
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    remembered.set(key, new Pattern(runsOf(units.of(glob), units.isUnicode).map((run) => new Run(run))));
  }
  return remembered.get(key)!;
}
