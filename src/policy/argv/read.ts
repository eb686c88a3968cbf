// Splits an argv into options and operands. It knows nothing of judging them.
import { UNKNOWN } from "../decision.js";
import { type OptionSpec, type OptionTable, spell } from "./notation.js";

/** How a program departs from GNU getopt. */
export interface Dialect {
  /** Options end at this operand: 1 for a wrapper, whose command starts there. */
  optionsEndAt?: number;
  /** The option that `-5` stands for. */
  digits?: string;
  /** `none`: each option is a word of its own. `flags`: letters cluster, but a value is never attached. */
  clusters?: "none" | "flags";
  /** A value in the next word that looks like an option is judged as one too, in case the program reads it so. */
  wary?: boolean;
}

export interface UsedOption {
  spelling: string;
  /** For an abbreviation, the first option that it could stand for. */
  spec: OptionSpec | undefined;
  isKnown: boolean;
  /** For an unknown option, the text that would be its value. */
  value: string | undefined;
  /** Where it stands in the argv. */
  index: number;
  /** Where its value stands, if that is a later word. */
  valueAt?: number;
}

export interface Reading {
  options: UsedOption[];
  operands: string[];
  /** Where the first operand stands in the argv. */
  operandsAt: number;
  /** Where the `--` that ends the options stands. */
  dashesAt?: number;
}

export const looksLikeOption = (word: string): boolean => word.length > 1 && word.startsWith("-");

/** Reads `argv` from `start` as the program would. Past an unknown option it reports every possible flag. */
export function readArgv(
  argv: readonly string[],
  start: number,
  table: OptionTable,
  dialect: Dialect,
): Reading {
  const reading: Reading = { options: [], operands: [], operandsAt: argv.length };
  let optionsEnded = dialect.optionsEndAt === 0;
  /** The last index whose word may really be the value of the option before it. */
  let doubtUntil = -1;
  let index = start;

  const use = (spelling: string, spec: OptionSpec | undefined, isKnown: boolean, attached?: string): void => {
    const option: UsedOption = { spelling, spec, isKnown, value: attached, index };
    reading.options.push(option);
    if (attached !== undefined || spec?.arity === "optional" || spec?.arity === 0) return;
    const last = index + (spec?.arity ?? 1);
    const value = (option.value = argv[last]);
    const isInDoubt = index <= doubtUntil || dialect.wary;
    if (spec && !(isInDoubt && /^-\D/.test(value ?? ""))) index = option.valueAt = last;
    else doubtUntil = last;
  };

  const readLong = (word: string): void => {
    const equals = word.indexOf("=");
    const spelling = equals < 0 ? word : word.slice(0, equals);
    if (spelling.includes(UNKNOWN)) return;
    const spec = table.get(spelling) ?? table.entries().find(([full]) => full.startsWith(spelling))?.[1];
    if (!table.has(spelling)) doubtUntil = index;
    use(spelling, spec, table.has(spelling), equals < 0 ? undefined : word.slice(equals + 1));
  };

  const readCluster = (word: string): void => {
    let isSure = true;
    for (let at = 1; at < word.length && word[at] !== UNKNOWN; at++) {
      const spec = table.get(`-${word[at]}`);
      const rest = word.slice(at + 1) || undefined;
      if (!spec) isSure = false;
      if (!isSure) doubtUntil = index;
      if (spec?.arity === 0) {
        use(`-${word[at]}`, spec, true);
        continue;
      }
      // Programs differ on whether the sign in `-f=x` belongs to the path.
      const isClear = !rest || (dialect.clusters !== "flags" && !(spec?.role && rest.startsWith("=")));
      use(`-${word[at]}`, spec, spec !== undefined && isClear, rest);
      if (isSure && isClear && !spec?.mayCluster) return;
    }
  };

  for (; index < argv.length; index++) {
    const word = argv[index]!;
    if (optionsEnded || !looksLikeOption(word)) {
      if (reading.operands.push(word) === 1) reading.operandsAt = index;
      if (reading.operands.length === dialect.optionsEndAt && index > doubtUntil) optionsEnded = true;
    } else if (word === "--") {
      if ((optionsEnded = index > doubtUntil)) reading.dashesAt = index;
    } else if (table.has(word)) use(word, table.get(word), true);
    else if (dialect.digits && /^-\d+$/.test(word)) {
      use(word, table.get(spell(dialect.digits)), true, word.slice(1));
    } else if (word.startsWith("--")) readLong(word);
    else if (dialect.clusters !== "none" || /^-\w\d+$/.test(word)) readCluster(word);
    else use(word, undefined, false);
  }
  return reading;
}
