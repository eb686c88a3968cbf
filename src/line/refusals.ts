import { type Policy, PolicyError, type Refusal, refusal } from "../policy/internal.js";

export const LIMITS = {
  "characters in a line": 8_000_000,
  "parts of a line": 100_000,
  "levels of nesting": 64,
  "words in an expansion": 500_000,
  "characters in an expansion": 32_000_000,
  variables: 2000,
  "characters in variables": 64_000_000,
  "commands running at once": 128,
  functions: 1000,
  "characters in functions": 8_000_000,
  "nested calls": 1000,
  jobs: 256,
};

export function withinLimit(limit: keyof typeof LIMITS, count: number): void {
  if (count <= LIMITS[limit]) return;
  const reason = `The line passes the limit of ${LIMITS[limit].toLocaleString("en")} ${limit}; do the work in smaller steps.`;
  throw new PolicyError({ allowed: false, code: "limit", reason });
}

/** For valid bash that this layer would not run as bash does. */
export function unsupported(word: string, what: string, hint?: string): never {
  throw new PolicyError(
    refusal("unsupported", word, `is ${what}, which is not supported${hint ? `; ${hint}` : ""}`),
  );
}

/** For text that bash would reject too. */
export function malformed(word: string, problem: string): never {
  throw new PolicyError(refusal("syntax", word, `is not valid bash: ${problem}`));
}

/** Where the policy would run bash itself, that is the way round whatever is unsupported. */
export function withBashHint(decision: Refusal, policy: Policy): Refusal {
  if (decision.code !== "unsupported" || !policy.grants("exec")) return decision;
  return { ...decision, reason: `${decision.reason} To run it as it is, use bash -c '...'.` };
}
