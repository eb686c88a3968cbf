// Decides where a payload's flags go among its operands. Many programs, such as echo and awk, stop reading flags at
// the first operand. Others, such as find, want them last. Whatever comes of it, the policy judges the final argv.
import { asCatalogued, type Endpoint } from "./endpoint.js";

export interface GivenFlag {
  spelling: string;
  /** The flag and its value. */
  words: string[];
}

/** Gives the number of operands that come before a flag. */
type Placer = (flag: GivenFlag) => number;

const LAST = Infinity;
const TAR_MODE =
  /^(-[Acdrtux]|--(catenate|concatenate|create|diff|compare|delete|append|list|update|extract|get))$/;

/** The arguments that follow the endpoint's own words. `ruleWords` are the commands that rules name. */
export function arrange(
  endpoint: Endpoint,
  operands: readonly string[],
  flags: readonly GivenFlag[],
  ruleWords: readonly (readonly string[])[],
): string[] {
  const wordsOf = (some: readonly GivenFlag[] = []): string[] => some.flatMap(({ words }) => words);
  if (flags.length === 0 || operands.length === 0) return [...operands, ...wordsOf(flags)];

  const argv = [...endpoint.words, ...operands];
  const command = asCatalogued(argv);
  const placeOf = placerFor(endpoint, command, operands, flags);
  // A rule for `tool show` would not cover `tool -v show`.
  const isLeading = (rule: readonly string[]): boolean =>
    rule.every((word, index) => word === argv[index] || (index === 0 && word === command.words[0]));
  const first = Math.max(
    0,
    ...ruleWords.filter(isLeading).map(({ length }) => length - endpoint.words.length),
  );

  const flagsAt = Map.groupBy(flags, (flag) => Math.min(Math.max(placeOf(flag), first), operands.length));
  const leading = operands.flatMap((operand, place) => [...wordsOf(flagsAt.get(place)), operand]);
  return [...leading, ...wordsOf(flagsAt.get(operands.length))];
}

/**
 * A flag that the program is not known to have goes last: it may be meant for a subcommand, a script, or the
 * command that `timeout` starts.
 */
function placerFor(
  { words, usage, flagsBySpelling, catalogued }: Endpoint,
  command: ReturnType<typeof asCatalogued>,
  operands: readonly string[],
  flags: readonly GivenFlag[],
): Placer {
  const [program] = command.words;
  const canLead = ({ spelling }: GivenFlag): boolean =>
    flagsBySpelling.has(spelling) ? !flagsBySpelling.get(spelling)!.isGreedy : command.table.has(spelling);

  // In `tar xf a.tar` the mode is an operand, and tar looks for it in first place only.
  if (program === "tar" && !flags.some(({ spelling }) => TAR_MODE.test(spelling))) return () => LAST;

  // The catalogue knows the program's subcommands.
  if (command.entries[0]?.subcommands) {
    // To git, every word after `--` is a path.
    const last = program === "git" && operands.includes("--") ? operands.indexOf("--") : LAST;
    const entry = command.entries[command.words.length - 1];
    if (!entry || (entry.subcommands && command.operands.length > 0)) return () => last;
    // A letter may mean something else to the subcommand, as in `git log -c` and `git commit -C HEAD`.
    const isGlobal = ({ spelling, words: given }: GivenFlag): boolean =>
      catalogued.has(spelling) &&
      !command.table.has(spelling) &&
      (spelling.length > 2 || (given.length > 1 && (entry.needs ?? "read") === "read"));
    return (flag) => (isGlobal(flag) ? 0 : canLead(flag) ? command.argumentsAt - words.length : last);
  }

  // Only the help does, and it lists just their first words.
  if (command.entries.length === 0 && usage.subcommands) {
    if (!usage.subcommands.has(operands[0]!)) return () => LAST;
    // A letter that stands for a long name may be a deeper command's, like `-v` in `docker compose down -v`.
    const isShortForm = ({ spelling }: GivenFlag): boolean =>
      spelling.length === 2 && flagsBySpelling.get(spelling)!.spellings.length > 1;
    return (flag) => (canLead(flag) && !isShortForm(flag) ? 1 : LAST);
  }

  return (flag) => (canLead(flag) ? (usage.flagsAt.get(flag.spelling) ?? usage.optionsAt) : LAST);
}
