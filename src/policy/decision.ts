// A consumer checks this source under its own `lib`, which may be older than what Bun provides.
/// <reference lib="esnext" />
import { fits, objectOf, oneOf, required, type Shape, STRING } from "../core/shape.js";
import type { SpawnResult } from "../core/types.js";

export const CAPABILITIES = ["read", "write", "network-out", "network-in", "env", "exec"] as const;
export type Capability = (typeof CAPABILITIES)[number];

const REFUSAL_CODES = [
  "command",
  "option",
  "value",
  "path",
  "capability",
  "destructive",
  "operator",
  "syntax",
  "unsupported",
  "limit",
] as const;
export type RefusalCode = (typeof REFUSAL_CODES)[number];

/** A change to the policy that would lift a refusal. Where there are two, either one would. */
export interface Remedy {
  capability?: Capability;
  root?: string;
  allow?: string;
  host?: string;
  /** A pattern to add to `hide`. */
  hide?: string;
}

export interface Refusal {
  allowed: false;
  code: RefusalCode;
  /** One sentence: the offending word, why it is refused, and what would allow it. */
  reason: string;
  word?: string;
  remedy?: Remedy;
}

export interface Allowance {
  allowed: true;
  /** Some of it can be judged only as it runs, and may be refused then. */
  partial?: true;
}

export type Decision = Allowance | Refusal;

export const REFUSAL = objectOf<Refusal>({
  allowed: required(oneOf([false])),
  code: required(oneOf(REFUSAL_CODES)),
  reason: required(STRING),
  word: STRING,
  remedy: objectOf<Remedy>({
    capability: oneOf(CAPABILITIES),
    root: STRING,
    allow: STRING,
    host: STRING,
    hide: STRING,
  }),
});
const ALLOWANCE = objectOf<Allowance>({ allowed: required(oneOf([true])), partial: oneOf([true]) });
export const DECISION: Shape<Decision> = (value) => (fits(value, ALLOWANCE) ? undefined : REFUSAL(value));

export class PolicyError extends Error {
  override readonly name = "PolicyError";
  readonly code: RefusalCode;
  readonly reason: string;
  readonly decision: Refusal;
  /** What a line printed before it was stopped. */
  readonly stdout: string;
  readonly stderr: string;
  readonly truncated: boolean;

  constructor(decision: Refusal, output?: Pick<SpawnResult, "stdout" | "stderr" | "truncated">) {
    super(decision.reason);
    this.code = decision.code;
    this.reason = decision.reason;
    this.decision = decision;
    this.stdout = output?.stdout ?? "";
    this.stderr = output?.stderr ?? "";
    this.truncated = output?.truncated ?? false;
  }
}

/** Stands for text that is not known until a line runs. No real word can hold it. */
export const UNKNOWN = "\0";

const MAX_QUOTED = 200;

export function quote(word: string): string {
  const known = word.replaceAll(UNKNOWN, "...");
  return JSON.stringify(known.length > MAX_QUOTED ? `${known.slice(0, MAX_QUOTED)}...` : known);
}

/** The reason reads as `"word" predicate.` */
export function refusal(code: RefusalCode, word: string, predicate: string, remedy?: Remedy): Refusal {
  const reason = `${quote(word)} ${predicate}.`;
  return { allowed: false, code, reason, word: word.split(UNKNOWN, 1)[0]!, ...(remedy && { remedy }) };
}
