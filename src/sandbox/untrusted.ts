// The helper shares the sandbox with the commands, so whatever it says is checked, and rebuilt from known fields.
import { DEFAULT_MAX_OUTPUT_BYTES } from "../core/capture.js";
import { SpawnError } from "../core/errors.js";
import { isRecord } from "../core/shape.js";
import type { Limits, SpawnResult } from "../core/types.js";
import type { Subject } from "../line/options.js";
import type { State } from "../line/state.js";
import { CAPABILITIES, type Decision, PolicyError, type Refusal, REFUSAL_CODES } from "../policy/internal.js";
import { SandboxError } from "./errors.js";

type Test = (value: unknown) => boolean;

/** Room for the line that marks dropped bytes. */
const GAP_LENGTH = 64;

const isString: Test = (value) => typeof value === "string";
const isBoolean: Test = (value) => typeof value === "boolean";
const oneOf =
  (choices: readonly unknown[]): Test =>
  (value) =>
    choices.includes(value);
const optional =
  (test: Test): Test =>
  (value) =>
    value === undefined || test(value);
const listOf =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);

export function check(isSound: boolean, what: string): asserts isSound {
  if (!isSound) throw new TypeError(`a malformed ${what}`);
}

function pick<Result>(what: string, value: unknown, tests: Record<string, Test>): Result {
  check(isRecord(value), what);
  const fields = Object.keys(tests).map((name) => [name, value[name]] as const);
  check(
    fields.every(([name, field]) => tests[name]!(field)),
    what,
  );
  return Object.fromEntries(fields.filter(([, field]) => field !== undefined)) as Result;
}

function outputTests({ maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES }: Limits): Record<string, Test> {
  const fits: Test = (text) => typeof text === "string" && text.length <= maxOutputBytes + GAP_LENGTH;
  return { stdout: fits, stderr: fits, truncated: isBoolean };
}

export const resultFrom = (value: unknown, limits: Limits): SpawnResult =>
  pick("result", value, {
    exitCode: (code) => typeof code === "number" && code === (code & 255),
    ...outputTests(limits),
    durationMs: Number.isFinite,
    killed: optional(oneOf(["timeout", "abort"])),
  });

function refusalFrom(value: unknown): Refusal {
  const tests = {
    allowed: oneOf([false]),
    code: oneOf(REFUSAL_CODES),
    reason: isString,
    word: optional(isString),
    remedy: optional(isRecord),
  };
  const refusal = pick<Refusal>("refusal", value, tests);
  const remedyTests = {
    capability: optional(oneOf(CAPABILITIES)),
    root: optional(isString),
    allow: optional(isString),
  };
  return refusal.remedy ? { ...refusal, remedy: pick("remedy", refusal.remedy, remedyTests) } : refusal;
}

export const decisionFrom = (value: unknown): Decision =>
  isRecord(value) && value["allowed"] === true ? { allowed: true } : refusalFrom(value);

export const subjectFrom = (value: unknown): Subject =>
  pick("subject", value, { argv: listOf(isString), cwd: isString, approved: optional(oneOf([true])) });

export const stateFrom = (value: unknown): State =>
  pick("state", value, {
    cwd: isString,
    logicalCwd: isString,
    status: Number.isInteger,
    hasExited: isBoolean,
    variables: listOf((entry) => Array.isArray(entry) && isString(entry[0]) && isRecord(entry[1])),
  });

export function errorFrom(value: unknown, limits: Limits): Error {
  const { name, message } = pick<Error>("error", value, { name: isString, message: isString });
  if (name === "PolicyError") {
    return new PolicyError(
      refusalFrom((value as PolicyError).decision),
      pick("error", value, outputTests(limits)),
    );
  }
  if (name !== "SpawnError") {
    return new SandboxError(`The call failed inside the sandbox: ${message.slice(0, 500)}`);
  }
  const { cmd, code, reason } = pick<SpawnError>("error", value, {
    cmd: isString,
    code: isString,
    reason: isString,
  });
  return new SpawnError(cmd, code, reason);
}
