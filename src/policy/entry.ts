// All that a catalogue entry sees of the policy.
import type { Env } from "../core/types.js";
import type { OptionTable, Role } from "./argv/notation.js";
import type { Dialect, Reading } from "./argv/read.js";
import type { Capability, RefusalCode, Remedy } from "./decision.js";
import type { Hosts } from "./hosts.js";
import type { HiddenFiles } from "./paths/hidden.js";

/** What the catalogue knows about one program or subcommand. docs/policy.md shows how to write one. */
export interface Entry extends Dialect {
  /** Unset: `read`. A wrapper needs `nothing`, because its command is judged instead. */
  needs?: Capability | "nothing";
  /** Where `describePolicy` lists a program whose `check` decides what it needs. */
  listedUnder?: Capability;
  /** `exec` or an allow rule is enough for it, whatever files or network it needs, as for a program with no entry. */
  isCoveredByExec?: boolean;
  /** The allowed options, in the notation of `optionTable`. */
  options?: string;
  /** A role for each operand, where `...` repeats the last: `"text read..."`. Unset: none may be given. */
  operands?: string | ((review: Review) => string);
  subcommands?: Catalogue;
  /** Letters of the options that the BSD tool reads differently. They are refused on macOS. */
  bsd?: string;
  /** Its options are not moved before its operands: it has one implementation, or reads them by their place. */
  isLeftAsTyped?: boolean;
  /** Options that hold only for the operands after them, and so are not moved to the front. */
  positional?: readonly string[];
  /** What to use in place of an option that is left out. */
  hints?: Readonly<Record<string, string>>;
  /** For a program whose grammar is not a list of options and operands. */
  read?: (argv: readonly string[]) => Reading;
  /** Whatever the fields above cannot say. */
  check?: (review: Review) => void;
}

export type Catalogue = Readonly<Record<string, Entry>>;

/** An argv as its program reads it. */
export interface ParsedCommand extends Reading {
  argv: readonly string[];
  /** The program and its subcommands: `["git", "stash", "list"]`. */
  words: string[];
  /** An entry for each of `words`, but for a last one that the catalogue does not know. */
  entries: Entry[];
  /** Where the words after the last subcommand start in the argv. */
  argumentsAt: number;
  table: OptionTable;
}

/** What a policy lets any command do. Paths given to it are resolved. */
export interface Bounds {
  readonly config: { readonly roots: readonly string[]; readonly env?: readonly string[] | undefined };
  /** `temporaryFolder` is set where the kernel closes the usual one. */
  readonly surroundings: { readonly temporaryFolder?: string | undefined };
  readonly hidden: HiddenFiles;
  /** Undefined: any host. */
  readonly hosts: Hosts | undefined;
  /** The loopback addresses are those of a sandbox. */
  readonly hasOwnLoopback: boolean;
  /** Commands may write files, but not run them. */
  readonly distrustsFolders: boolean;
  grants(capability: Capability): boolean;
  /** Whether a path lies inside a root. */
  reaches(path: string): boolean;
  /** How a sandbox shows a path that lies outside the roots. */
  mountOf(path: string): "readable" | "scratch" | undefined;
  /** Whether a command that needs no `exec` could have put a program here. */
  letsCommandsPlant(path: string): boolean;
  /** The variables that commands get. */
  environment(): Env;
}

/** One command under review: what an entry may ask about it, and how it reports what it finds. */
export interface Review {
  readonly argv: readonly string[];
  readonly command: ParsedCommand;
  readonly operands: readonly string[];
  /** Resolved. Undefined in a line, where it is not known yet. */
  readonly cwd: string | undefined;
  readonly bounds: Bounds;
  /** Its variables that differ from `bounds.environment()`, those that a wrapper sets included. */
  readonly changes: Env;
  /** A `commands.allow` rule covers it. */
  readonly isVouched: boolean;
  /** Something is refused already, so a long search for more can stop. */
  readonly isRefused: boolean;
  readonly start: StartPlan;

  /** Whether an option is used, by any of its names. */
  has(name: string): boolean;
  values(name: string): string[];
  /** Undefined when the path is not known yet, or cannot be followed. */
  resolve(word: string, followLast?: boolean): string | undefined;
  /** Whether a resolved path lies in a root, or in what a sandbox shows. */
  mayRead(path: string): boolean;
  /** Whether a word that decides which code runs is known. If not, it is judged when it is. */
  isCodeKnown(word: string): boolean;

  /** Judges one use of a path, and gives the resolved path where it is known and may be reached. */
  path(role: Role, word: string): string | undefined;
  /** Refuses a folder that would be read whole while it holds a hidden file which `isSpared` does not excuse. */
  readsAllBelow(
    word: string,
    isSpared?: (hiddenPath: string, suffix: string) => boolean,
    hint?: string,
  ): void;
  /** Judges a variable that the command sets for another. */
  sets(name: string, value: string | undefined): void;
  /** Judges the command that this one starts, whose first word is `argv[at]`. */
  wraps(at: number, argv?: readonly string[]): void;
  /** The same for a command that starts many times, whose findings and guards are kept apart. */
  tries(at: number, argv: readonly string[]): Trial;

  // Each of these is true where the command may go on: the policy grants it, or a person has approved it.
  need(capability: Capability, word: string, doing?: string): boolean;
  /** For what the policy cannot see through. */
  needExec(code: RefusalCode, word: string, why: string, hint?: string): boolean;
  refuse(code: RefusalCode, word: string, predicate: string, remedy?: Remedy): boolean;
  refuseOutside(word: string, path: string, subject?: string): boolean;
  /** For a destructive command, which nobody may approve. */
  forbid(word: string, predicate: string): void;
}

/** How a command would fare. */
export interface Trial {
  readonly isRefused: boolean;
  readonly hasUnknownCode: boolean;
  /** It needs more at its start than a change to its words. */
  readonly needsGuards: boolean;
  /** Its words as they must run. Those that depend on the files come with `adjust`. */
  edited(): readonly string[];
  adjust(probe: Probe): Promise<void>;
  /** Makes its findings those of the command that starts it. */
  report(): void;
}

/** What must be done for a command to run as it was judged. Indexes are those of its `Review`'s argv. */
export interface StartPlan {
  /** Variables that are set for it. */
  readonly env: Record<string, string>;
  insert(index: number, ...words: string[]): void;
  /** Puts any number of words in the place of one. */
  replace(index: number, ...words: string[]): void;
  /** Moves a word, or what replaces it, to stand before an earlier one. */
  move(index: number, before: number): void;
  /** A check that must ask a program, or is too slow for `policy.check`. It runs just before the command. */
  before(step: (probe: Probe) => void | Promise<void>): void;
  /** The same for a step that only fits the words to the files, and so leaves no decision open. */
  adjust(step: (probe: Probe) => void | Promise<void>): void;
  after(cleanUp: () => void): void;
  /** A line for the command's stderr. */
  warn(message: string): void;
}

/** What a step may do before its command starts. */
export interface Probe {
  /** Runs a read-only command of the policy's own making. A missing program gives 127. */
  (argv: readonly string[], cwd: string, env?: Env): Promise<{ text: string; exitCode: number }>;
  /** Gives the host a turn, and throws if the call has been stopped. */
  pause(this: void): Promise<void>;
}

export const lookUp = (catalogue: Catalogue, name: string): Entry | undefined =>
  Object.hasOwn(catalogue, name) ? catalogue[name] : undefined;

/** The same entry under several names. */
export const named = (names: string, entry: Entry): Catalogue =>
  Object.fromEntries(names.split(" ").map((name) => [name, entry]));

/** A catalogue that loads a part only when a name is in none before it, since loading is most of a first call's time. */
export function inParts(...parts: (() => Catalogue)[]): Catalogue {
  const loadUpTo = (loaded: Catalogue, name: string | symbol = ""): Catalogue => {
    while (parts.length > 0 && !Object.hasOwn(loaded, name)) Object.assign(loaded, parts.shift()!());
    return loaded;
  };
  return new Proxy<Catalogue>(
    {},
    {
      get: (loaded, name) => Reflect.get(loadUpTo(loaded, name), name),
      getOwnPropertyDescriptor: (loaded, name) =>
        Reflect.getOwnPropertyDescriptor(loadUpTo(loaded, name), name),
      ownKeys: (loaded) => Reflect.ownKeys(loadUpTo(loaded)),
    },
  );
}
