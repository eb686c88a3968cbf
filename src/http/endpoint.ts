// One served command: what its help says, and the schema made from that.
import { basename } from "node:path";

import type { SpawnResult } from "../core/types.js";
import { type Learned, type OptionSpec, withoutDashes } from "../policy/internal.js";
import type { Flag } from "./flag.js";
import { readHelp } from "./help.js";

export interface Endpoint {
  /** The program and its subcommands. */
  words: readonly string[];
  /** By payload key. */
  flags: ReadonlyMap<string, Flag & { spelling: string }>;
  learned: Learned;
}

export type Schema = Record<
  string,
  { shortFlag?: string; longFlag: string; type: string; description: string }
>;

const HELP_FLAGS = ["--help", "-h", "-?", "/?"];
const isOption = (word: string): boolean => word.startsWith("-") || word === "/?";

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
  // Words that do not ask for help are never run as they are.
  const attempts =
    words.length < helpCommand.length ? [helpCommand] : HELP_FLAGS.map((flag) => [...words, flag]);
  let found: Flag[] = [];
  for (const argv of attempts) {
    const { stdout, stderr } = await run(argv);
    found = readHelp(`${stdout}\n${stderr}`);
    if (found.length > 0) break;
  }

  const flags = new Map<string, Flag & { spelling: string }>();
  const options = new Map<string, OptionSpec>();
  for (const flag of found) {
    const arity = !flag.placeholder ? 0 : flag.isOptional ? "optional" : 1;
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
  return { words, flags, learned: { options, fixedWords: words.length } };
}

export function schemaOf({ flags }: Endpoint, isForbidden: (names: string[]) => boolean): Schema {
  const allowed = [...flags].filter(([, { spellings }]) => !isForbidden(spellings.map(withoutDashes)));
  const entries = allowed.map(([name, { spelling, spellings, placeholder = "boolean", description }]) => {
    const shortFlag = [spelling, ...spellings].find((each) => each.length === 2);
    return [name, { ...(shortFlag && { shortFlag }), longFlag: spelling, type: placeholder, description }];
  });
  return Object.fromEntries(entries);
}
