// The catalogue's notation for options, which docs/policy.md describes.
import { CAPABILITIES, type Capability } from "../decision.js";

const ROLES = ["text", "stat", "read", "tree", "write", "remove", "chdir"] as const;

/**
 * What a program does with a word. `stat` looks at a file but not into it, `tree` also reads the files below it,
 * `remove` changes the entry and does not follow a link, and `chdir` is where later paths start.
 */
export type Role = (typeof ROLES)[number];

export interface OptionSpec {
  /** Every alias, without dashes. */
  names: readonly string[];
  /** How many words it takes. An optional value must be attached. */
  arity: number | "optional";
  /** The letters after it in a cluster may be more options, and not its value. */
  mayCluster?: boolean;
  role?: Role | undefined;
  needs?: Capability | undefined;
}

/** Keyed by spelling, such as `-o` and `--output`. */
export type OptionTable = ReadonlyMap<string, OptionSpec>;

const OPTION =
  /^(?<aliases>[^=!|]+(?:\|[^=!|]+)*)(?:(?<signs>=\?|={1,2})(?<role>[^=!?]+)?)?(?:!(?<needs>.+))?$/;
const OPERANDS = /^\s*(\w+(\s+\w+)*(\.\.\.)?)?\s*$/;

const tables = new Map<string, OptionTable>();

/** Compiles a list such as `n|number o|output=write color=?`. A later item overrides an earlier one. */
export function optionTable(notation: string): OptionTable {
  let table = tables.get(notation);
  if (!table) tables.set(notation, (table = new Map(optionsIn(notation))));
  return table;
}

/** Each spelling with its option. It throws at a mistake, which would otherwise leave a path unchecked. */
export function optionsIn(notation: string): (readonly [string, OptionSpec])[] {
  return (notation.match(/\S+/g) ?? []).flatMap((item) => {
    const { aliases, signs = "", role, needs } = OPTION.exec(item)?.groups ?? {};
    if (!aliases) throw new SyntaxError(`"${item}" is not an option such as o|output=write`);
    const spellings = aliases.split("|").map(spell);
    const spec: OptionSpec = {
      names: spellings.map(withoutDashes),
      arity: signs === "=?" ? "optional" : signs.length,
      role: role === undefined ? undefined : known(role, ROLES, "role"),
      needs: needs === undefined ? undefined : known(needs, CAPABILITIES, "capability"),
    };
    return spellings.map((spelling) => [spelling, spec] as const);
  });
}

const operandRoles = new Map<string, (index: number) => Role | undefined>();

/** Compiles a list such as `text read...` into the role of each operand. It throws at a mistake too. */
export function rolesOf(notation: string): (index: number) => Role | undefined {
  if (!operandRoles.has(notation)) {
    if (!OPERANDS.test(notation)) throw new SyntaxError(`"${notation}" is not a list such as "text read..."`);
    const roles = (notation.match(/\w+/g) ?? []).map((role) => known(role, ROLES, "role"));
    const repeated = notation.includes("...") ? roles.at(-1) : undefined;
    operandRoles.set(notation, (index) => roles[index] ?? repeated);
  }
  return operandRoles.get(notation)!;
}

function known<Word extends string>(word: string, words: readonly Word[], what: string): Word {
  if (words.includes(word as Word)) return word as Word;
  throw new SyntaxError(`"${word}" is not a ${what}; use one of ${words.join(" ")}`);
}

export const spell = (name: string): string =>
  name.startsWith("-") ? name : name.length === 1 ? `-${name}` : `--${name}`;

export const withoutDashes = (spelling: string): string => spelling.replace(/^--?/, "");
