// The user's own rules: `commands` and `flags`.
import { withoutDashes } from "../argv/notation.js";
import { looksLikeOption, type UsedOption } from "../argv/read.js";
import { quote, type Refusal, refusal, UNKNOWN } from "../decision.js";
import type { ParsedCommand } from "../entry.js";
import { foldCase } from "../paths/resolve.js";
import type { FlagRules, PolicyConfig } from "./config.js";

type Prefix = readonly string[];

/** A flag that a command uses, or its operands, or its standard input. */
interface Use {
  spelling: string;
  /** The names that it surely has. */
  names: readonly string[];
  /** Whether it could be the flag that a rule names. */
  mayBe: (name: string) => boolean;
  /** Undefined for a value that cannot be seen. */
  values: readonly (string | undefined)[];
}

const split = (prefix: string): Prefix => prefix.trim().split(/\s+/);

export class Rules {
  readonly allow: readonly Prefix[];
  readonly #deny: readonly Prefix[];
  readonly #flags: readonly (readonly [Prefix, FlagRules])[];

  constructor({ commands, flags = {} }: PolicyConfig) {
    this.allow = commands?.allow?.map(split) ?? [];
    this.#deny = commands?.deny?.map(split) ?? [];
    this.#flags = Object.entries(flags).flatMap(([prefix, rules]) => (rules ? [[split(prefix), rules]] : []));
  }

  get hasLimits(): boolean {
    return this.#deny.length + this.#flags.length > 0;
  }

  /** How many leading words of the argv an allow rule covers. A rule need not name global options. */
  vouchedWords(name: string, { argv, words, argumentsAt }: ParsedCommand): { count: number; from: number } {
    let best = { count: 0, from: 0 };
    for (const prefix of this.allow) {
      const covers = (word: (index: number) => string | undefined): boolean =>
        prefix.every((expected, index) => expected === (index === 0 ? name : word(index)));
      const skipped = argumentsAt - words.length;
      if (prefix[0] === "*" && best.count === 0) best = { count: 1, from: 0 };
      else if (prefix.length <= best.count) continue;
      else if (covers((index) => argv[index])) best = { count: prefix.length, from: 0 };
      else if (covers((index) => words[index] ?? argv[index + skipped])) {
        best = { count: prefix.length + skipped, from: argumentsAt };
      }
    }
    return best;
  }

  /** The refusal of a command that `commands.deny` names. */
  denial(command: ParsedCommand, flags = flagsOf(command)): Refusal | undefined {
    const denied = this.#deny.find((prefix) => matches(prefix, command, flags));
    if (!denied) return undefined;
    const word = denied[0] === "*" ? command.words[0]! : denied.join(" ");
    return refusal("command", word, "is forbidden by the policy's commands.deny");
  }

  /** `stdin` is true for input whose text cannot be seen. The first `fixedWords` are not the caller's operands. */
  check(command: ParsedCommand, stdin: string | boolean, fixedWords: number): Refusal | undefined {
    const flags = flagsOf(command);
    const denial = this.denial(command, flags);
    if (denial) return denial;

    const applicable = this.#flags.filter(([prefix]) => matches(prefix, command, flags));
    if (applicable.length === 0) return undefined;
    const named = Math.max(fixedWords, ...applicable.map(([prefix]) => prefix.length));
    const fixed = command.argv
      .slice(command.operandsAt, named)
      .filter((word, index) => word === command.operands[index]);
    const operands = command.operands.slice(fixed.length).filter((word) => !word.includes(UNKNOWN));
    const uses = [...flags];
    if (operands.length > 0) uses.push(otherUse("_args", operands));
    if (stdin !== false) uses.push(otherUse("_stdin", [stdin === true ? undefined : stdin]));
    return checkFlags(
      applicable.map(([, rules]) => rules),
      uses,
      command.words.join(" "),
    );
  }

  /** Whether the allow and deny lists alone rule out a flag with these names. */
  forbidsFlag(command: ParsedCommand, names: readonly string[]): boolean {
    const applicable = this.#flags.filter(([prefix]) => matches(prefix, command, []));
    const use = { spelling: "", names, mayBe: (name: string) => names.includes(name), values: [] };
    return (
      checkFlags(
        applicable.map(([, rules]) => rules),
        [use],
        "",
      ) !== undefined
    );
  }
}

const flagsOf = (command: ParsedCommand): Use[] => command.options.map((option) => flagUse(option, command));

function otherUse(name: string, values: Use["values"]): Use {
  return { spelling: name, names: [name], mayBe: (other) => other === name, values };
}

function flagUse({ spelling, spec, isKnown, value, index }: UsedOption, { argv, table }: ParsedCommand): Use {
  const values = value === undefined ? [] : [value];
  const name = withoutDashes(spelling);
  // Some programs read `-name` as one option, not as four.
  const whole = /^-([^-=][^=]{1,63})(?:=|$)/.exec(argv[index]!.slice(0, 66))?.[1];
  if (isKnown && spec) {
    const mayBe = (other: string): boolean => spec.names.includes(other) || other === whole;
    return { spelling, names: spec.names, mayBe, values };
  }
  const abbreviates = (other: string): boolean =>
    spelling.startsWith("--") &&
    (other.startsWith(name) ||
      table.entries().some(([full, { names }]) => full.startsWith(spelling) && names.includes(other)));
  const mayBe = (other: string): boolean =>
    other === name || other === whole || spec?.names.includes(other) === true || abbreviates(other);
  return { spelling: whole ? `-${whole}` : spelling, names: [name], mayBe, values };
}

/** A rule's plain words must lead the command's, and its options may stand anywhere. On macOS, `GIT` is git. */
function matches([program, ...rest]: Prefix, command: ParsedCommand, flags: readonly Use[]): boolean {
  if (program === "*") return true;
  if (![command.words[0]!, command.argv[0]!].some((name) => foldCase(name) === foldCase(program!))) {
    return false;
  }
  const isUsed = (name: string): boolean => flags.some((flag) => flag.mayBe(name));
  const hasOption = (option: string): boolean =>
    command.argv.includes(option) ||
    (option.startsWith("--") ? isUsed(option.slice(2)) : [...option.slice(1)].every(isUsed));
  if (!rest.filter(looksLikeOption).every(hasOption)) return false;

  const isValue = (word: string, before = ""): boolean =>
    looksLikeOption(before) &&
    flags.some((flag) => flag.mayBe(withoutDashes(before)) && flag.values.includes(word));
  const wanted = rest.filter((word, index) => !looksLikeOption(word) && !isValue(word, rest[index - 1]));
  const possibleValues = new Set(command.options.map(({ isKnown, value }) => (isKnown ? undefined : value)));
  let found = 0;
  for (const [index, word] of [...command.words.slice(1), ...command.operands].entries()) {
    // git finds a subcommand as a program, so its case may not matter either.
    const isSubcommand = index < command.words.length - 1;
    if (word === wanted[found] || (isSubcommand && foldCase(word) === wanted[found])) found++;
    else if (!possibleValues.has(word)) break;
  }
  return found === wanted.length;
}

function checkFlags(all: readonly FlagRules[], uses: readonly Use[], command: string): Refusal | undefined {
  const byRule = (key: string): string => `the policy's flags ${key} rule for ${quote(command)}`;
  const isListed = (list: readonly string[], use: Use): boolean =>
    list.some((name) => name === "*" || use.names.includes(name));
  const using = (name: string): Use | undefined => uses.find((use) => name === "*" || use.mayBe(name));

  const denied = all.flatMap(({ deny = [] }) => deny.map(using)).find(Boolean);
  if (denied) return refusal("option", denied.spelling, `is forbidden by ${byRule("deny")}`);

  const allowed = all.some(({ allow }) => allow) && all.flatMap(({ allow = [] }) => allow);
  const unlisted = allowed && uses.find((use) => !isListed(allowed, use));
  if (unlisted) return refusal("option", unlisted.spelling, `is not in ${byRule("allow")}`);

  const clash = all
    .flatMap(({ denyCombinations = [] }) => denyCombinations)
    .find((set) => set.length > 0 && set.every(using));
  if (clash) return refusal("option", clash.join(" + "), `is forbidden by ${byRule("denyCombinations")}`);

  const shapes = all.flatMap(({ allowCombinations = [] }) => allowCombinations);
  if (shapes.length > 0 && !shapes.some((set) => uses.every((use) => isListed(set, use)))) {
    const used = [...new Set(uses.map(({ spelling }) => spelling))].join(" + ");
    return refusal("option", used, `fits no set in ${byRule("allowCombinations")}`);
  }

  for (const [name, source] of all.flatMap(({ values = {} }) => Object.entries(values))) {
    const pattern = new RegExp(source);
    for (const use of uses) {
      if (name !== "*" && !use.mayBe(name)) continue;
      const fails = (value?: string): boolean =>
        value === undefined || !(pattern.test(value) || (name !== "_stdin" && value.includes(UNKNOWN)));
      const index = use.values.findIndex(fails);
      if (index < 0) continue;
      const word = use.spelling === "_stdin" ? "_stdin" : use.values[index]!;
      return refusal("value", word, `must match ${pattern} as a value of ${name}, by ${byRule("values")}`);
    }
  }
  return undefined;
}
