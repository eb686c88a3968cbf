import { DisallowedCommandError, InvalidCommandError } from "./errors.js";
import { isAbsolute } from "./find.js";
import type { SpawnOptions } from "./types.js";

/** A test for an option's value, and what to tell the caller when it fails. */
export type Rule = readonly [accepts: (value: unknown) => boolean, expected: string];

const isText = (value: unknown): value is string => typeof value === "string" && !value.includes("\0");
const isName = (value: unknown): boolean => isText(value) && value !== "" && !value.includes("=");

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === "[object Object]";

// Unlike `every`, `findIndex` visits the holes of a sparse array.
const listOf = (accepts: Rule[0]) => (value: unknown) =>
  Array.isArray(value) && value.findIndex((item) => !accepts(item)) < 0;

const isEnv = (value: unknown): boolean =>
  value === process.env ||
  (isRecord(value) &&
    Object.entries(value).every(([name, text]) => isName(name) && (text === undefined || isText(text))));

export const TEXT: Rule = [(value) => isText(value) && value !== "", "a non-empty string without NUL"];
export const TEXTS: Rule = [listOf(isText), "an array of strings without NUL"];
export const FLAG: Rule = [(value) => typeof value === "boolean", "true or false"];
export const CALLBACK: Rule = [(value) => typeof value === "function", "a function"];
export const COUNT: Rule = [
  (value) => value === Infinity || (Number.isInteger(value) && (value as number) >= 0),
  "a whole number from 0, or Infinity",
];

export const RUN_RULES = {
  timeoutMs: [(value) => typeof value === "number" && value > 0, "a number above 0, or Infinity for none"],
  maxOutputBytes: COUNT,
  keep: [(value) => value === "head" || value === "tail" || value === "ends", '"head", "tail" or "ends"'],
  signal: [(value) => value instanceof AbortSignal, "an AbortSignal"],
  onOutput: CALLBACK,
  cwd: TEXT,
  stdin: [
    (value) =>
      typeof value === "string" ||
      value instanceof Uint8Array ||
      (value instanceof ReadableStream && !value.locked),
    "a string, a Uint8Array or an unlocked ReadableStream",
  ],
} satisfies Record<string, Rule>;

const SPAWN_RULES = {
  ...RUN_RULES,
  cmd: [(value) => typeof value === "string", "a string"],
  args: TEXTS,
  allowList: TEXTS,
  env: [
    (value) => listOf(isName)(value) || isEnv(value),
    'an array of names or a record of strings, with no NUL anywhere and no "=" in a name',
  ],
  searchPath: [listOf((value) => isText(value) && isAbsolute(value)), "an array of absolute folders"],
} satisfies Record<keyof SpawnOptions, Rule>;

/** Messages never quote a value, which may be a secret. */
export function validate(options: unknown, rules: Readonly<Record<string, Rule>>): void {
  if (!isRecord(options)) throw new TypeError("The options must be an object");
  for (const name in options) {
    // A misspelt guard, such as `allowlist`, would otherwise be silently off.
    if (!Object.hasOwn(rules, name)) {
      throw new TypeError(`Unknown option "${name}"; the options are ${Object.keys(rules).join(", ")}`);
    }
    const [accepts, expected] = rules[name]!;
    if (options[name] !== undefined && !accepts(options[name])) {
      throw new TypeError(`Option "${name}" must be ${expected}`);
    }
  }
}

/** Only the layers, which judge a path themselves, may name a program by one. */
export function validateSpawn(options: SpawnOptions, { allowPath = false } = {}): void {
  validate(options, SPAWN_RULES);
  const { cmd, allowList } = options;
  if (cmd === undefined) throw new TypeError('Option "cmd" is required');
  if (cmd === "") throw new InvalidCommandError(cmd, "it is empty");

  const found = /[\\;|&`\0]|\$\(/.exec(cmd)?.[0] ?? (!allowPath && cmd.includes("/") ? "/" : undefined);
  if (found) {
    const advice = "give a bare program name, with its folder in searchPath and its arguments in args";
    throw new InvalidCommandError(cmd, `it contains ${JSON.stringify(found)}; ${advice}`);
  }
  if (allowList && !allowList.includes(cmd)) throw new DisallowedCommandError(cmd, allowList);
}
