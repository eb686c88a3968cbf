import { type Fields, flaw, listOf, objectOf, recordOf, type Shape } from "../../core/shape.js";
import { CAPABILITIES, type Capability } from "../decision.js";
import { HOST } from "../hosts.js";
import { type ProgramConfig, PROGRAMS } from "./programs.js";

/** Flags are named without dashes. `_args` is the operands, `_stdin` is standard input and `"*"` is everything. */
export interface FlagRules {
  /** If set, no other flag may be used. */
  allow?: readonly string[] | undefined;
  deny?: readonly string[] | undefined;
  /** Refused when all the flags of one set are used. */
  denyCombinations?: readonly (readonly string[])[] | undefined;
  /** If set, the flags used must fit in one of the sets. */
  allowCombinations?: readonly (readonly string[])[] | undefined;
  /** A regular expression, unanchored, that every value of the flag must match. */
  values?: Readonly<Record<string, string>> | undefined;
}

export interface PolicyConfig {
  /** Unset: `["read"]`. */
  capabilities?: readonly Capability[] | undefined;
  /** The folders that may be read and, with `write`, written. Unset: the current folder. */
  roots?: readonly string[] | undefined;
  /** Host variables that commands may see, beyond the minimal ones. */
  env?: readonly string[] | undefined;
  /** Globs for more files whose content stays unseen. `!pattern` takes one back, the defaults included. */
  hide?: readonly string[] | undefined;
  /** Narrows `network-out`, as in `"example.com"`, `"*.example.org"` or `"10.0.0.5:5432"`. Unset: any host. */
  hosts?: readonly string[] | undefined;
  /** Entries for more programs. One with the name of a program in our catalogue replaces it. */
  programs?: Readonly<Record<string, ProgramConfig>> | undefined;
  /** Word prefixes, such as `"npm test"`. A deny rule always wins. */
  commands?: { allow?: readonly string[] | undefined; deny?: readonly string[] | undefined } | undefined;
  /** Rules for one command, or for all under `"*"`. */
  flags?: Readonly<Record<string, FlagRules>> | undefined;
  /** Operators that a line may not use, by their spelling. */
  operators?: { deny?: readonly string[] | undefined } | undefined;
}

// prettier-ignore
const OPERATORS = [
  "|", "|&", "&&", "||", ";", "&", "!", "(", "{", "$(", "`", "<(", ">(", "$((", "${", "$",
  "<", ">", ">>", ">|", "&>", "&>>", ">&", "<&", "<<", "<<-", "<<<", "2>", "2>>", "2>&1", ">&2",
];

/** A config holds no secret, so unlike an option's message, this one quotes the value. */
export const text =
  <Text extends string = string>(expected: string, accepts: (text: string) => boolean): Shape<Text> =>
  (value) => {
    if (typeof value !== "string") return flaw("must be a string");
    const isSound = !value.includes("\0") && accepts(value);
    return isSound ? undefined : flaw(`must be ${expected}, not ${JSON.stringify(value)}`);
  };

export const choice = <Choice extends string>(choices: readonly Choice[]): Shape<Choice> =>
  text(`one of ${choices.join(" ")}`, (given) => choices.includes(given as Choice));

const REGEX: Shape<string> = (value) => {
  if (typeof value !== "string") return flaw("must be a regular expression in a string");
  try {
    return void RegExp(value);
  } catch (error) {
    return flaw(`is broken: ${(error as Error).message}`);
  }
};

// A rule that could never match would be a guard that is silently off.
const FLAG_NAME = text('a flag\'s name without dashes, such as "output"', (name) => /^[^\s-]\S*$/.test(name));
const PREFIX = text(
  'plain words such as "npm test", with no quotes or wildcards',
  (words) => words.trim() === "*" || /^[^*"']*[^\s*"'][^*"']*$/.test(words),
);

export const CONFIG_FIELDS: Fields<PolicyConfig> = {
  capabilities: listOf(choice(CAPABILITIES)),
  roots: listOf(text("a folder", (root) => root !== "")),
  env: listOf(text("a variable's name", (name) => /^[^\s=*]+$/.test(name))),
  hide: listOf(text('a glob such as "*.pem" or "!.env.test"', (glob) => /^!?[^!]/.test(glob))),
  hosts: listOf(HOST),
  programs: PROGRAMS,
  commands: objectOf<NonNullable<PolicyConfig["commands"]>>({ allow: listOf(PREFIX), deny: listOf(PREFIX) }),
  flags: recordOf(
    PREFIX,
    objectOf<FlagRules>({
      allow: listOf(FLAG_NAME),
      deny: listOf(FLAG_NAME),
      denyCombinations: listOf(listOf(FLAG_NAME)),
      allowCombinations: listOf(listOf(FLAG_NAME)),
      values: recordOf(FLAG_NAME, REGEX),
    }),
  ),
  operators: objectOf<NonNullable<PolicyConfig["operators"]>>({ deny: listOf(choice(OPERATORS)) }),
};

export const POLICY_SHAPE = objectOf(CONFIG_FIELDS);
