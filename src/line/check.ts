import { resolve } from "node:path";

import { objectOf } from "../core/shape.js";
import { TEXT, validate } from "../core/validate.js";
import {
  type Decision,
  definePolicy,
  POLICY,
  type Policy,
  PolicyError,
  Resolver,
} from "../policy/internal.js";
import { type Finding, Inspector } from "./inspector.js";
import { parseLine } from "./parse/index.js";
import type { Node } from "./parse/tree.js";
import { type State, stateAt, type Variables, variablesOf } from "./state.js";

interface CheckOptions {
  policy?: Policy | undefined;
  cwd?: string | undefined;
}

const CHECK_OPTIONS = objectOf<CheckOptions>({ policy: POLICY, cwd: TEXT });

/** Judges a line and runs nothing. What only running can reveal is judged then, by `safeRun`. */
export function checkLine(line: string, options: CheckOptions = {}): Decision {
  validate(options, CHECK_OPTIONS);
  const { cwd = ".", policy = definePolicy({ roots: [resolve(cwd)] }) } = options;
  const resolver = new Resolver();
  const state = stateAt(resolver.workingFolder(cwd) ?? resolve(cwd));
  const { findings } = inspect(line, policy, state, variablesOf(policy, state), {
    needsNames: true,
    resolver,
  });
  return findings[0]?.refusal ?? { allowed: true };
}

/** The findings come gravest first. Where one is final, there may be no body. */
export function inspect(
  line: string,
  policy: Policy,
  state: State,
  variables: Variables,
  { needsNames = false, hasInput = false, resolver = new Resolver() },
): { body?: Node; findings: Finding[] } {
  try {
    const parsed = parseLine(line, policy.config.operators?.deny);
    const inspector = new Inspector(policy, parsed, needsNames, resolver);
    inspector.visit(parsed.body, {
      cwd: state.cwd,
      logicalCwd: state.logicalCwd,
      variables: variables.copy(),
      hasInput,
    });
    const gravity = ({ refusal, isFinal }: Finding): number =>
      Number(isFinal) + Number(refusal.code === "destructive");
    return { body: parsed.body, findings: inspector.findings.sort((a, b) => gravity(b) - gravity(a)) };
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return {
      findings: [
        { refusal: error.decision, isFinal: true, subject: { argv: [], cwd: state.cwd }, isExact: false },
      ],
    };
  }
}
