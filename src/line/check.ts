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
import type { Setting } from "./check/findings.js";
import { Inspector } from "./check/inspector.js";
import { outerFlows } from "./downloads.js";
import { Parser } from "./parse/index.js";
import type { Node } from "./parse/tree.js";
import { withBashHint } from "./refusals.js";
import type { Foreseen } from "./shell/gate.js";
import { type Place, stateAt, variablesOf } from "./state.js";

interface CheckOptions {
  policy?: Policy | undefined;
  cwd?: string | undefined;
}

const CHECK_OPTIONS = objectOf<CheckOptions>({ policy: POLICY, cwd: TEXT });

/** Judges a line and runs nothing. What only running can reveal is judged then, by `safeRun`. */
export function checkLine(line: string, options: CheckOptions = {}): Decision {
  if (typeof line !== "string") throw new TypeError("The line must be a string");
  validate(options, CHECK_OPTIONS);
  const { cwd = ".", policy = definePolicy({ roots: [resolve(cwd)] }) } = options;
  const resolver = new Resolver();
  const state = stateAt(resolver.workingFolder(cwd) ?? resolve(cwd));
  const place = { ...state, variables: variablesOf(policy, state), functions: new Map() };
  const parser = new Parser(policy.config.operators?.deny);
  const { foreseen, isPartial } = inspect(line, place, { policy, parser, resolver, needsName: true }, false);
  if (foreseen[0]) return withBashHint(foreseen[0].refusal, policy);
  return { allowed: true, ...(isPartial && { partial: true }) };
}

/** The refusals come gravest first. Where one is final, there may be no body. */
export function inspect(
  line: string,
  { cwd, logicalCwd, variables, functions, parameters }: Place,
  setting: Setting,
  stdin: string | boolean,
): { body?: Node; foreseen: Foreseen[]; isPartial?: boolean } {
  try {
    const body = setting.parser.parse(line);
    const place = { cwd, logicalCwd, variables: variables.copy(), functions, parameters };
    const { foreseen, isPartial } = new Inspector(setting).inspect(body, {
      ...place,
      input: { stdin },
      flows: outerFlows(),
    });
    return { body, foreseen: foreseen.sort(gravestFirst), isPartial };
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    const action = { argv: [], cwd, origin: undefined };
    return { foreseen: [{ refusal: error.decision, key: undefined, action, isExact: false }] };
  }
}
