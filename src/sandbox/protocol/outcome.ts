// How a task ended, in a form that can cross between processes. Its output travels beside it, as bytes.
import { SpawnError } from "../../core/errors.js";
import { FLAG, objectOf, oneOf, required, shape, STRING } from "../../core/shape.js";
import type { Encoding, SpawnResult } from "../../core/types.js";
import { PolicyError, REFUSAL, type Refusal } from "../../policy/internal.js";
import { Unapproved } from "../approved.js";
import { SandboxError } from "../errors.js";

export type Result = SpawnResult<Encoding>;
type FailedStart = Pick<SpawnError, "cmd" | "code" | "reason" | "fault">;

/** One of its first four fields is set. */
export interface Outcome {
  result?: Omit<Result, "stdout" | "stderr"> | undefined;
  refusal?: { decision: Refusal; truncated: boolean; key?: string | undefined } | undefined;
  failedStart?: FailedStart | undefined;
  /** The message of any other error. */
  error?: string | undefined;
  /** Where stdout ends and stderr begins. */
  stdoutBytes: number;
}

export type Packed = [outcome: Outcome, output: Uint8Array];

const isWhole = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

export const OUTCOME = objectOf<Outcome>({
  result: objectOf<NonNullable<Outcome["result"]>>({
    exitCode: required(shape("an exit code", (value) => isWhole(value) && value < 256)),
    killed: oneOf(["timeout", "abort"]),
    leftovers: oneOf([true]),
    truncated: required(FLAG),
    durationMs: required(shape("a number", Number.isFinite)),
  }),
  refusal: objectOf<NonNullable<Outcome["refusal"]>>({
    decision: required(REFUSAL),
    key: STRING,
    truncated: required(FLAG),
  }),
  failedStart: objectOf<FailedStart>({
    cmd: required(STRING),
    code: required(STRING),
    reason: required(STRING),
    fault: required(oneOf(["program", "interpreter", "cwd", "system"])),
  }),
  error: STRING,
  stdoutBytes: required(shape("a whole number", isWhole)),
});

export function packResult({ stdout, stderr, ...result }: Result): Packed {
  return pack({ result }, stdout, stderr);
}

/** For a task that was aborted before it reached the helper. To its caller it had begun. */
export const packAborted = (): Packed =>
  pack({ result: { exitCode: 130, killed: "abort", truncated: false, durationMs: 0 } });

export function packError(error: unknown): Packed {
  if (error instanceof PolicyError) {
    const { decision, truncated, stdout, stderr } = error;
    const key = error instanceof Unapproved ? error.finding.key : undefined;
    return pack({ refusal: { decision, truncated, key } }, stdout, stderr);
  }
  if (!(error instanceof SpawnError)) return pack({ error: String(error) });
  const { cmd, code, reason, fault } = error;
  return pack({ failedStart: { cmd, code, reason, fault } });
}

function pack(
  ending: Omit<Outcome, "stdoutBytes">,
  stdout: Result["stdout"] = "",
  stderr: Result["stderr"] = "",
): Packed {
  const output =
    typeof stdout === "string" ? Buffer.from(stdout + stderr) : Buffer.concat([stdout, stderr as Uint8Array]);
  return [{ ...ending, stdoutBytes: Buffer.byteLength(stdout) }, output];
}

/** Gives the result, or the error to throw. */
export function unpack(outcome: Outcome, output: Buffer, encoding: Encoding = "utf8"): Result | Error {
  const { result, refusal, failedStart, error = "", stdoutBytes } = outcome;
  if (result && encoding === "buffer") {
    const [stdout, stderr] = [output.subarray(0, stdoutBytes), output.subarray(stdoutBytes)];
    return { ...result, stdout: new Uint8Array(stdout), stderr: new Uint8Array(stderr) };
  }
  const stdout = output.toString("utf8", 0, stdoutBytes);
  const stderr = output.toString("utf8", stdoutBytes);
  if (result) return { ...result, stdout, stderr };
  if (refusal?.key) return new Unapproved({ refusal: refusal.decision, key: refusal.key });
  if (refusal) return new PolicyError(refusal.decision, { stdout, stderr, truncated: refusal.truncated });
  if (failedStart) {
    return new SpawnError(failedStart.cmd, failedStart.code, failedStart.reason, failedStart.fault);
  }
  return new SandboxError(`The call failed inside the sandbox: ${error.slice(0, 500)}`);
}
