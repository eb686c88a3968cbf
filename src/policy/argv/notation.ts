// The catalogue's notation for options, which docs/policy.md describes.
import type { Capability } from "../decision.js";

/**
 * What a program does with a word. `tree` reads the files below it, `remove` changes the entry
 * and does not follow a link, and `chdir` is where later paths start.
 */
export type Role = "text" | "read" | "tree" | "write" | "remove" | "chdir";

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

const tables = new Map<string, OptionTable>();

/** Compiles a list such as `n|number o|output=write color=?`. */
export function optionTable(notation: string): OptionTable {
  let table = tables.get(notation);
  if (table) return table;
  const entries = (notation.match(/\S+/g) ?? []).flatMap((item) => {
    const [, aliases, signs, optional, role, needs] = /^([^=!]+)(=*)(\?)?([a-z]+)?(?:!(.+))?$/.exec(item)!;
    const spellings = aliases!.split("|").map(spell);
    const names = spellings.map(withoutDashes);
    const spec = { names, arity: optional ? "optional" : signs!.length, role, needs } as OptionSpec;
    return spellings.map((spelling) => [spelling, spec] as const);
  });
  tables.set(notation, (table = new Map(entries)));
  return table;
}

export const spell = (name: string): string =>
  name.startsWith("-") ? name : name.length === 1 ? `-${name}` : `--${name}`;

export const withoutDashes = (spelling: string): string => spelling.replace(/^--?/, "");
