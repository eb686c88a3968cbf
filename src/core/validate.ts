// The shapes of the options that every layer shares, and the checks on a command's name.
import { DisallowedCommandError, InvalidCommandError } from "./errors.js";
import { isAbsolute } from "./find.js";
import {
  type Fields,
  fits,
  listOf,
  objectOf,
  oneOf,
  recordOf,
  required,
  type Shape,
  shape,
  STRING,
} from "./shape.js";
import type { Encoding, Limits, SpawnOptions } from "./types.js";

const isText = (value: unknown): value is string => typeof value === "string" && !value.includes("\0");

const WORD = shape<string>("a string without NUL", isText);
const NAME = shape<string>("a name", (value) => isText(value) && value !== "" && !value.includes("="));
const NAMES = listOf(NAME);
const VARIABLES = recordOf(NAME, WORD);

export const TEXT = shape<string>("a non-empty string without NUL", (value) => isText(value) && value !== "");
export const TEXTS = listOf(WORD);
export const CALLBACK = shape<never>("a function", (value) => typeof value === "function");
export const COUNT = shape<number>(
  "a whole number from 0, or Infinity",
  (value) => value === Infinity || (Number.isInteger(value) && (value as number) >= 0),
);

export const RUN_FIELDS: Fields<Limits & Pick<SpawnOptions, "cwd" | "stdin">> = {
  timeoutMs: shape(
    "a number above 0, or Infinity for none",
    (value) => typeof value === "number" && value > 0,
  ),
  maxOutputBytes: COUNT,
  keep: oneOf(["head", "tail", "ends"]),
  signal: shape("an AbortSignal", (value) => value instanceof AbortSignal),
  onOutput: CALLBACK,
  cwd: TEXT,
  stdin: shape(
    "a string, a Uint8Array, a Blob or an unlocked ReadableStream",
    (value) =>
      typeof value === "string" ||
      value instanceof Uint8Array ||
      value instanceof Blob ||
      (value instanceof ReadableStream && !value.locked),
  ),
};

const SPAWN_OPTIONS = objectOf<SpawnOptions<Encoding>>({
  ...RUN_FIELDS,
  cmd: required(STRING),
  args: TEXTS,
  allowList: TEXTS,
  env: shape(
    'an array of names or a record of strings, with no NUL anywhere and no "=" in a name',
    (value) => value === process.env || fits(value, NAMES) || fits(value, VARIABLES),
  ),
  encoding: oneOf(["utf8", "buffer"]),
  searchPath: listOf(shape("an absolute folder", (value) => isText(value) && isAbsolute(value))),
});

export function validate<Options>(options: unknown, expected: Shape<Options>): void {
  const found = expected(options);
  if (!found) return;
  const subject = found.place ? found.place.replace(/^\.([^[]*)/, 'Option "$1"') : "The options";
  throw new TypeError(`${subject} ${found.problem}`);
}

/** Only the layers, which judge a path themselves, may name a program by one. */
export function validateSpawn(options: SpawnOptions<Encoding>, { allowPath = false } = {}): void {
  validate(options, SPAWN_OPTIONS);
  const { cmd, allowList } = options;
  if (cmd === "") throw new InvalidCommandError(cmd, "it is empty");

  const found = /[\\;|&`\0]|\$\(/.exec(cmd)?.[0] ?? (!allowPath && cmd.includes("/") ? "/" : undefined);
  if (found) {
    const advice = "give a bare program name, with its folder in searchPath and its arguments in args";
    throw new InvalidCommandError(cmd, `it contains ${JSON.stringify(found)}; ${advice}`);
  }
  if (allowList && !allowList.includes(cmd)) throw new DisallowedCommandError(cmd, allowList);
}
