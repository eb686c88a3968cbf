import { isRecord } from "../core/validate.js";

export const CAPABILITIES = ["read", "write", "network-out", "network-in", "env", "exec"] as const;
export type Capability = (typeof CAPABILITIES)[number];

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

/** Throws unless `value`, found at `place`, has the shape. */
export type Shape = (value: unknown, place: string) => void;

function fail(place: string, problem: string): never {
  throw new TypeError(`${place || "The policy"} ${problem}`);
}

const text =
  (accepts: (text: string) => boolean, expected: string): Shape =>
  (value, place) => {
    if (typeof value !== "string") fail(place, "must be a string");
    if (value.includes("\0") || !accepts(value)) {
      fail(place, `must be ${expected}, not ${JSON.stringify(value)}`);
    }
  };

export const oneOf = (choices: readonly string[]): Shape =>
  text((choice) => choices.includes(choice), `one of ${choices.join(" ")}`);

const listOf =
  (item: Shape): Shape =>
  (value, place) => {
    if (!Array.isArray(value)) fail(place, "must be a list");
    for (const [index, each] of value.entries()) item(each, `${place}[${index}]`);
  };

const recordOf =
  (shapeOf: (key: string, place: string) => Shape): Shape =>
  (value, place) => {
    if (!isRecord(value)) fail(place, "must be an object");
    for (const [key, each] of Object.entries(value)) {
      const inner = place ? `${place}.${key}` : key;
      const shape = shapeOf(key, inner);
      if (each !== undefined) shape(each, inner);
    }
  };

export const objectOf = (shapes: Record<string, Shape>): Shape =>
  recordOf((key, place) =>
    Object.hasOwn(shapes, key)
      ? shapes[key]!
      : fail(place, `is not a known key; the keys there are ${Object.keys(shapes).join(", ")}`),
  );

const keyedBy = (key: Shape, item: Shape): Shape =>
  recordOf((name, place) => {
    key(name, `The key ${place}`);
    return item;
  });

const regex: Shape = (value, place) => {
  if (typeof value !== "string") fail(place, "must be a regular expression in a string");
  try {
    RegExp(value);
  } catch (error) {
    fail(place, `is broken: ${(error as Error).message}`);
  }
};

// A rule that could never match would be a guard that is silently off.
const flag = text((name) => /^[^\s-]\S*$/.test(name), 'a flag\'s name without dashes, such as "output"');
const prefix = text(
  (words) => words.trim() === "*" || /^[^*"']*[^\s*"'][^*"']*$/.test(words),
  'plain words such as "npm test", with no quotes or wildcards',
);

export const CONFIG_SHAPES = {
  capabilities: listOf(oneOf(CAPABILITIES)),
  roots: listOf(text((root) => root !== "", "a folder")),
  env: listOf(text((name) => /^[^\s=*]+$/.test(name), "a variable's name")),
  commands: objectOf({ allow: listOf(prefix), deny: listOf(prefix) }),
  flags: keyedBy(
    prefix,
    objectOf({
      allow: listOf(flag),
      deny: listOf(flag),
      denyCombinations: listOf(listOf(flag)),
      allowCombinations: listOf(listOf(flag)),
      values: keyedBy(flag, regex),
    }),
  ),
  operators: objectOf({ deny: listOf(oneOf(OPERATORS)) }),
} satisfies Record<keyof PolicyConfig, Shape>;

export const POLICY_SHAPE = objectOf(CONFIG_SHAPES);
