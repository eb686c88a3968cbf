// POSIX extended regular expressions, for `=~`. All paths are followed at once, so none can take exponential time.
import { unsupported } from "../refusals.js";
import type { ExpansionHost } from "./host.js";
import { bracket } from "./pattern.js";
import { type Steps, wait } from "./steps.js";

/** Stands before each character that was quoted. No word can hold it. */
export const QUOTED = "\0";

const MAX_STATES = 10_000;
const TOKEN = /\[\^?\]?(?:\[:\w+:\]|\0[^]|[^\]\0])*\]|\{\d*(?:,\d*)?\}|[\0\\][^]|[^]/gu;
const CLASSES: Readonly<Record<string, string>> = {
  ".": "[^]",
  "\\w": "[_[:alnum:]]",
  "\\W": "[^_[:alnum:]]",
  "\\s": "[[:space:]]",
  "\\S": "[^[:space:]]",
};
const COUNTS: Readonly<Record<string, string>> = { "*": "{0,}", "+": "{1,}", "?": "{0,1}" };

interface State {
  /** Unset: it takes no character. */
  takes?: (character: string) => boolean;
  anchor?: string;
  next: State[];
}

/** Gives the state that matches a part, and then goes on to `next`. */
type Part = (next: State) => State;

function compile(source: string, isUnicode: boolean, end: State): State {
  const refuse = (): never =>
    unsupported(source.replaceAll(QUOTED, ""), "an invalid or rare regular expression", "use grep -E");
  const tokens = (source.length > MAX_STATES ? refuse() : (source.match(TOKEN) ?? [])).toReversed();
  let states = 0;
  const state = (made: State): State => (++states > MAX_STATES ? refuse() : made);

  const choice = (depth: number): Part => {
    const branches: Part[][] = [[]];
    for (let token; (token = tokens.pop()) !== (depth > 0 ? ")" : undefined);) {
      if (token === "|") branches.push([]);
      else {
        branches
          .at(-1)!
          .push(token === "^" || token === "$" ? anchor(token) : repeated(atom(token ?? refuse(), depth)));
      }
    }
    return (next) =>
      state({ next: branches.map((parts) => parts.reduceRight((rest, part) => part(rest), next)) });
  };

  const anchor =
    (token: string): Part =>
    (next) =>
      state({ anchor: token, next: [next] });

  const atom = (token: string, depth: number): Part => {
    if (token === "(" && depth < 64) return choice(depth + 1);
    const set = CLASSES[token] ?? (/^\[./s.test(token) ? token.replaceAll(QUOTED, "") : undefined);
    if (!set && /^([()*+?[\\]$|\{|\\[\w<>`'])/.test(token)) refuse();
    if (set && /\0[\]^]|^\[\^?\]$|\[:(word|ascii):\]/.test(token)) refuse();
    if (
      set &&
      set
        .slice(1, -1)
        .matchAll(/([^])-(?=([^]))/gu)
        .some(([, from, to]) => from! > to!)
    ) {
      refuse();
    }
    // In a glob's brackets, these two would be special.
    const expression =
      set && new RegExp(token === "." ? set : bracket(set.replace(/[\\!]/g, "\\$&"), isUnicode), "u");
    const literal = token.replace(/^[\0\\]/, "");
    const takes = (character: string): boolean =>
      expression ? expression.test(character) : character === literal;
    return (next) => state({ takes, next: [next] });
  };

  const repeated = (part: Part): Part => {
    const [, least, comma, most] =
      /^\{(?!\})(\d*)(,?)(\d*)\}$/.exec(COUNTS[tokens.at(-1)!] ?? tokens.at(-1) ?? "") ?? [];
    if (least === undefined) return part;
    tokens.pop();
    const [min, max] = [Number(least), comma ? Number(most || Infinity) : Number(least)];
    if (max < min) refuse();
    return repeated((next) => {
      let start = state({ next: [next] });
      if (max === Infinity) start.next.push(part(start));
      else for (let n = min; n < max; n++) start = state({ next: [part(start), next] });
      for (let n = 0; n < min; n++) start = part(start);
      return start;
    });
  };

  return choice(0)(end);
}

/** Whether the expression matches anywhere in `text`. */
export function* search(
  source: string,
  text: string,
  isUnicode: boolean,
  host: ExpansionHost,
): Steps<boolean> {
  const end: State = { next: [] };
  const start = compile(source, isUnicode, end);
  let reached = new Set<State>();
  for (let at = 0; ;) {
    // A set is iterated up to what is added meanwhile.
    for (const { takes, anchor, next } of reached.add(start)) {
      if (takes || (anchor && at !== (anchor === "^" ? 0 : text.length))) continue;
      for (const state of next) reached.add(state);
    }
    if (reached.has(end) || at === text.length) return reached.has(end);
    const character = String.fromCodePoint(text.codePointAt(at)!);
    const after = new Set<State>();
    for (const { takes, next } of reached) if (takes?.(character)) after.add(next[0]!);
    [reached, at] = [after, at + character.length];
    if (at % 64 < character.length) yield* wait(host.pause());
  }
}
