import type { Dialect, Reading } from "./argv.js";
import type { Call } from "./call.js";
import type { Capability } from "./config.js";

/** What the catalogue knows about one program or subcommand. docs/policy.md shows how to write one. */
export interface Entry extends Dialect {
  /** Unset: `read`. A wrapper needs `nothing`, because its command is judged instead. */
  needs?: Capability | "nothing";
  /** Where `describePolicy` lists a program whose `check` decides what it needs. */
  listedUnder?: Capability;
  /** The allowed options, in the notation of `optionTable`. */
  options?: string;
  /** A role for each operand, where `...` repeats the last: `"text read..."`. Unset: none may be given. */
  operands?: string | ((call: Call) => string);
  subcommands?: Catalogue;
  /** Letters of the options that the BSD tool reads differently. They are refused on macOS. */
  bsd?: string;
  /** What to use in place of an option that is left out. */
  hints?: Readonly<Record<string, string>>;
  /** For a program whose grammar is not a list of options and operands. */
  read?: (argv: readonly string[]) => Reading;
  /** Whatever the fields above cannot say. */
  check?: (call: Call) => void;
}

export type Catalogue = Readonly<Record<string, Entry>>;

export const lookUp = (catalogue: Catalogue, name: string): Entry | undefined =>
  Object.hasOwn(catalogue, name) ? catalogue[name] : undefined;

/** The same entry under several names. */
export const named = (names: string, entry: Entry): Catalogue =>
  Object.fromEntries(names.split(" ").map((name) => [name, entry]));
