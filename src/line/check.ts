import { resolve } from "node:path";

import { objectOf } from "../core/shape.js";
import { TEXT, validate } from "../core/validate.js";
import {
  type Decision,
  definePolicy,
  gravestFirst,
  POLICY,
  type Policy,
  PolicyError,
  Resolver,
} from "../policy/internal.js";
import { Inspector } from "./check/inspector.js";
import { outerFlows } from "./downloads.js";
import { parseLine } from "./parse/index.js";
import type { Node } from "./parse/tree.js";
import type { Foreseen } from "./shell/gate.js";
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
  const { foreseen, isPartial } = inspect(line, policy, state, variablesOf(policy, state), {
    needsName: true,
    resolver,
  });
  return foreseen[0]?.refusal ?? { allowed: true, ...(isPartial && { partial: true }) };
}

/** The refusals come gravest first. Where one is final, there may be no body. */
export function inspect(
  line: string,
  policy: Policy,
  { cwd, logicalCwd }: State,
  variables: Variables,
  { needsName = false, stdin = false as string | boolean, resolver = new Resolver() },
): { body?: Node; foreseen: Foreseen[]; isPartial?: boolean } {
  try {
    const { body, assigned } = parseLine(line, policy.config.operators?.deny);
    const inspector = new Inspector(policy, assigned, { needsName, resolver });
    inspector.visit(body, {
      cwd,
      logicalCwd,
      variables: variables.copy(),
      input: { stdin },
      flows: outerFlows(),
    });
    return { body, foreseen: inspector.foreseen.sort(gravestFirst), isPartial: inspector.isPartial };
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    const action = { argv: [], cwd, origin: undefined };
    return { foreseen: [{ refusal: error.decision, key: undefined, action, isExact: false }] };
  }
}
