// POSIX extended regular expressions, for `=~`. All paths are followed at once, so none can take exponential time.
import { unsupported } from "../refusals.js";
import type { ExpansionHost } from "./host.js";
import { bracket } from "./pattern.js";
import { type Steps, wait } from "./steps.js";

/** Stands before each character that was quoted. No word can hold it. */
export const QUOTED = "\0";

const MAX_STATES = 10_000;
const MAX_GROUPS = 64;
const STATES_PER_STEP = 4096;
const TOKEN = /\[\^?\]?(?:\[:\w+:\]|\0[^]|[^\]\0])*\]|\{\d*(?:,\d*)?\}|[\0\\][^]|[^]/gu;
const CLASSES: Readonly<Record<string, string>> = {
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
  /** It notes the position, as the start of group n at 2n or its end at 2n + 1. */
  slot?: number;
  /** The most preferred first. */
  next: State[];
}

interface Part {
  /** Gives the state that matches the part, and then goes on to `next`. */
  before(next: State): State;
  mayBeEmpty: boolean;
}

class Compiler {
  groups = 0;
  /** C libraries disagree on what the groups hold where a repeated one is nested in another, or may be empty. */
  hasClearGroups = true;
  readonly #source: string;
  readonly #isUnicode: boolean;
  readonly #tokens: string[];
  #states = 0;

  constructor(source: string, isUnicode: boolean) {
    this.#source = source;
    this.#isUnicode = isUnicode;
    this.#tokens = (source.length > MAX_STATES ? this.#refuse() : (source.match(TOKEN) ?? [])).toReversed();
  }

  /** Reads alternatives up to `closer`. */
  group(closer?: ")"): Part {
    const slot = 2 * this.groups++;
    if (this.groups > MAX_GROUPS) this.#refuse();
    const branches: Part[][] = [[]];
    for (let token; (token = this.#tokens.pop()) !== closer;) {
      if (token === "|") branches.push([]);
      else branches.at(-1)!.push(this.#piece(token ?? this.#refuse()));
    }
    const mayBeEmpty = branches.some((parts) => parts.every((part) => part.mayBeEmpty));
    if (branches.length > 1 && branches.some((parts) => parts.length === 0)) this.hasClearGroups = false;
    const before = (next: State): State => {
      const end = this.#state({ slot: slot + 1, next: [next] });
      return this.#state({
        slot,
        next: branches.map((parts) => parts.reduceRight((rest, part) => part.before(rest), end)),
      });
    };
    return { before, mayBeEmpty };
  }

  #piece(token: string): Part {
    if (token === "^" || token === "$") {
      return { before: (next) => this.#state({ anchor: token, next: [next] }), mayBeEmpty: true };
    }
    const { groups } = this;
    let part = token === "(" ? this.group(")") : this.#character(token);
    for (let counts; (counts = this.#counts()); part = this.#repeated(part, ...counts)) {
      const isNested = this.groups > groups + 1 && counts[1] > 1;
      if (isNested || part.mayBeEmpty) this.hasClearGroups = false;
      if (this.groups > groups && counts[1] > 1 && counts[1] < Infinity && counts[0] < counts[1]) {
        this.hasClearGroups = false;
      }
    }
    return part;
  }

  #character(token: string): Part {
    const set = CLASSES[token] ?? (/^\[./s.test(token) ? token.replaceAll(QUOTED, "") : undefined);
    const isBackwards = (range: string[]): boolean => range[1]! > range[2]!;
    const isRare = set
      ? /\0[\]^]|^\[\^?\]$|\[:(word|ascii):\]|-.-[^\]]/.test(token) ||
        set
          .slice(1, -1)
          .matchAll(/([^])-(?=([^]))/gu)
          .some(isBackwards)
      : /^([()*+?[\\]$|\{|\\[\w<>`'])/.test(token);
    if (isRare) this.#refuse();
    // In a glob's brackets, these two would be special.
    const expression = set && new RegExp(bracket(set.replace(/[\\!]/g, "\\$&"), this.#isUnicode), "u");
    const literal = token.replace(/^[\0\\]/, "");
    const takes = (character: string): boolean =>
      expression ? expression.test(character) : token === "." || character === literal;
    return { before: (next) => this.#state({ takes, next: [next] }), mayBeEmpty: false };
  }

  /** Reads a `*` or the like, if one comes next. */
  #counts(): [min: number, max: number] | undefined {
    const token = this.#tokens.at(-1) ?? "";
    const [, least, comma, most] = /^\{(?!\})(\d*)(,?)(\d*)\}$/.exec(COUNTS[token] ?? token) ?? [];
    if (least === undefined) return undefined;
    this.#tokens.pop();
    const [min, max] = [Number(least), comma ? Number(most || Infinity) : Number(least)];
    return max < min ? this.#refuse() : [min, max];
  }

  #repeated(part: Part, min: number, max: number): Part {
    const before = (next: State): State => {
      let start = this.#state({ next: [next] });
      if (max === Infinity) start.next.unshift(part.before(start));
      else for (let n = min; n < max; n++) start = this.#state({ next: [part.before(start), next] });
      for (let n = 0; n < min; n++) start = part.before(start);
      return start;
    };
    return { before, mayBeEmpty: min === 0 || part.mayBeEmpty };
  }

  #state(state: State): State {
    return ++this.#states > MAX_STATES ? this.#refuse() : state;
  }

  #refuse(): never {
    return unsupported(
      this.#source.replaceAll(QUOTED, ""),
      "an invalid or rare regular expression",
      "use grep -E",
    );
  }
}

export interface Match {
  /** The whole match and then each group. Undefined where bash's answer depends on its C library. */
  groups: string[] | undefined;
}

/** The first match, and of those that start there the longest. */
export function* search(
  source: string,
  text: string,
  isUnicode: boolean,
  host: ExpansionHost,
): Steps<Match | undefined> {
  const compiler = new Compiler(source, isUnicode);
  const end: State = { next: [] };
  const start = compiler.group().before(end);
  let best: readonly number[] | undefined;
  /** Paths, the least preferred first. Each has a state, and the positions that it has noted. */
  let paths: [State, readonly number[]][] = [];
  for (let at = 0, work = 0; at <= text.length && (paths.length > 0 || !best);) {
    const character = at < text.length ? String.fromCodePoint(text.codePointAt(at)!) : "";
    const [seen, later] = [new Set<State>(), [] as typeof paths];
    if (!best) paths.unshift([start, Array(2 * compiler.groups).fill(0)]);
    for (let path; (path = paths.pop()); work++) {
      const [state, before] = path;
      if (seen.has(state) || (state.anchor && at !== (state.anchor === "^" ? 0 : text.length))) continue;
      seen.add(state);
      const slots = state.slot === undefined ? before : before.with(state.slot, at);
      if (state === end && (!best || slots[0]! <= best[0]!)) best = slots;
      if (!state.takes) for (const next of state.next.toReversed()) paths.push([next, slots]);
      else if (character && state.takes(character)) later.push([state.next[0]!, slots]);
    }
    paths = later.reverse();
    at += character.length || 1;
    if (work < STATES_PER_STEP) continue;
    work = 0;
    yield* wait(host.pause());
  }
  if (!best) return undefined;
  const groups = Array.from({ length: compiler.groups }, (_, n) => text.slice(best[2 * n], best[2 * n + 1]));
  return { groups: compiler.hasClearGroups ? groups : undefined };
}
