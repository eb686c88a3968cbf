// One served command: its name, and what its help says.
import { basename } from "node:path";

import type { SpawnResult } from "../core/types.js";
import { type Learned, type OptionSpec, readCommand, withoutDashes } from "../policy/internal.js";
import type { Flag } from "./flag.js";
import { helpLines, readHelp } from "./help.js";
import { readUsage, type Usage } from "./usage.js";

/** A flag, with the one of its spellings that a payload's key stands for. */
export type KeyedFlag = Flag & { spelling: string };

export interface Endpoint {
  /** The program and its subcommands. */
  words: readonly string[];
  /** The first command that was run to get its help. */
  helpCommand: readonly string[];
  /** By payload key. */
  flags: ReadonlyMap<string, KeyedFlag>;
  flagsBySpelling: ReadonlyMap<string, Flag>;
  /** The options that the policy's catalogue knows the command to have. */
  catalogued: ReadonlyMap<string, OptionSpec>;
  usage: Usage;
  /** The flags as the policy needs them, to tell every spelling of one that a rule names. */
  learned: Learned;
}

const HELP_FLAGS = ["--help", "-h", "-?", "/?"];
const isOption = (word: string): boolean => word.startsWith("-") || word === "/?";

/** How the policy's catalogue reads an argv: its subcommands, its options and its operands. */
export const asCatalogued = (argv: readonly string[]): ReturnType<typeof readCommand> =>
  readCommand(basename(argv[0]!), argv);

/** `git log -h` and `go help build` run as `git log` and `go build`. */
export function wordsOf(helpCommand: readonly string[]): string[] {
  const end = helpCommand.findIndex(isOption);
  return helpCommand
    .slice(0, end < 0 ? undefined : end)
    .filter((word, index) => index === 0 || word !== "help");
}

/** A program that is served twice has its subcommands in each name: `git-log` and `git-diff`. */
export function nameOf(words: readonly string[], all: readonly (readonly string[])[]): string {
  const program = basename(words[0]!);
  const isShared = all.filter(([other]) => basename(other!) === program).length > 1;
  return isShared ? [program, ...words.slice(1)].join("-") : program;
}

export async function discover(
  helpCommand: readonly string[],
  run: (argv: readonly string[]) => Promise<SpawnResult>,
): Promise<Endpoint> {
  const words = wordsOf(helpCommand);
  // A command that does not ask for help, such as `docker ps`, is run only with a help flag added.
  const attempts =
    words.length < helpCommand.length ? [helpCommand] : HELP_FLAGS.map((flag) => [...words, flag]);
  let found: Flag[] = [];
  let usage: Usage | undefined;
  for (const argv of attempts) {
    const { stdout, stderr } = await run(argv);
    const lines = helpLines(`${stdout}\n${stderr}`);
    found = readHelp(lines);
    if (found.length > 0 || !usage?.text) usage = readUsage(lines, words);
    if (found.length > 0) break;
  }

  const catalogued = asCatalogued(words).table;
  const flags = new Map<string, KeyedFlag>();
  const options = new Map<string, OptionSpec>();
  for (const flag of found) {
    // Brackets may hold the choices for a value that is needed, as in find's `-type [bcdpflsD]`.
    if (flag.spellings.every((each) => catalogued.get(each)?.arity === 1)) flag.isOptional = false;
    const arity = !flag.placeholder ? 0 : flag.isOptional ? "optional" : 1;
    // Bashful's schema has no key for the letter of a flag that has a long name.
    const firstShort = flag.spellings.some((each) => each.length > 2)
      ? flag.spellings.find((each) => each.length === 2)
      : undefined;
    for (const spelling of flag.spellings) {
      // `-F, --classify[=WHEN]` does not say whether the letter takes the value too.
      options.set(spelling, { names: flag.spellings.map(withoutDashes), arity, mayCluster: flag.isOptional });
      if (spelling !== firstShort && !flags.has(withoutDashes(spelling))) {
        flags.set(withoutDashes(spelling), { ...flag, spelling });
      }
    }
  }
  const flagsBySpelling = new Map(found.flatMap((flag) => flag.spellings.map((each) => [each, flag])));
  return {
    words,
    helpCommand: attempts[0]!,
    flags,
    flagsBySpelling,
    catalogued,
    usage: usage!,
    learned: { options, fixedWords: words.length },
  };
}
