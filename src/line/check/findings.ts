// Puts what the check pass knows of a command before the policy, and gathers the answers.
import { judge, type Judgement, judgePath, judgeVariable } from "../../policy/internal.js";
import type { Resolved } from "../builtins/index.js";
import { checkDownloads, type Flows } from "../downloads.js";
import type { Node } from "../parse/tree.js";
import type { Action, Foreseen } from "../shell/gate.js";
import type { Line } from "../shell/shell.js";
import { type Forecast, isUnknown } from "./forecast.js";

export interface Setting
  extends Pick<Line, "policy" | "parser" | "resolver">, Partial<Pick<Line, "job" | "jobs">> {
  /** Nothing will run, so a command whose name is not known cannot be left for later. */
  needsName?: boolean | undefined;
}

/** How a command would be run, as far as that is known. */
interface Manner {
  input: string | boolean | undefined;
  flows: Flows;
  hasGlob: boolean;
}

/** More would only slow the refusal of a huge line. The rest are found as it runs. */
const MAX_APPROVABLE = 1000;

export class Findings {
  readonly foreseen: Foreseen[] = [];
  /** Something is left to judge as the line runs. */
  isPartial = false;
  needsName: boolean | undefined;
  readonly #setting: Setting;

  constructor(setting: Setting) {
    this.#setting = setting;
    this.needsName = setting.needsName;
  }

  command(
    origin: Node,
    place: Forecast,
    { argv: typed, builtIn }: Resolved,
    { input, flows, hasGlob }: Manner,
  ): void {
    const argv = builtIn?.judgedAs ? builtIn.judgedAs(place) : typed;
    if (!argv) return;
    const { policy, resolver } = this.#setting;
    const { cwd, variables } = place;
    const changes = !builtIn || builtIn.startsPrograms ? variables.changes : undefined;
    const stdin = isUnknown(input) ? undefined : input;
    const judgement = judge(policy, argv, {
      needsName: this.needsName,
      resolver,
      cwd: argv[0] === "cd" ? undefined : cwd,
      changes,
      stdin,
      isBuiltIn: builtIn !== undefined && !builtIn.isLikeProgram?.(this.#setting),
    });
    checkDownloads(judgement, flows);
    // After a sourced file, a name that the policy does not know may be a function.
    const mayBeFunction = place.isBlind && !builtIn && !this.needsName;
    const findings = judgement.findings.filter(
      (finding) =>
        !variables.isApproved(finding, judgement) &&
        !(mayBeFunction && finding.refusal.remedy?.allow === argv[0]),
    );
    const isOpen =
      hasGlob || builtIn?.startsPrograms || isUnknown(input) || Object.values(changes ?? {}).some(isUnknown);
    this.#note({ findings, guards: judgement.guards }, { argv, cwd, changes, stdin, origin }, !isOpen);
  }

  /** The file tests of `[[ ]]`, as the arguments of `test`. */
  test(origin: Node, { cwd }: Forecast, args: readonly string[]): void {
    const { policy, resolver } = this.#setting;
    const argv = ["test", ...args];
    this.#note(judge(policy, argv, { resolver, cwd, isBuiltIn: true }), { argv, cwd, origin }, true);
  }

  path(origin: Node, { cwd }: Forecast, operator: string, path: string, isExact: boolean): void {
    const { policy, resolver } = this.#setting;
    this.#note(
      judgePath(policy, operator, path, { resolver, cwd }),
      { argv: [operator, path], cwd, origin },
      isExact,
    );
  }

  /** The line goes past an export only if it is approved, so later commands are not refused for it again. */
  exports(origin: Node, { variables, cwd }: Forecast): void {
    if (!variables.hasUnjudged) return;
    for (const [name, value] of variables.unjudged) {
      const judgement = judgeVariable(this.#setting.policy, name, value, { cwd });
      this.#note(judgement, { argv: ["export", `${name}=${value ?? ""}`], cwd, origin }, true);
      if (judgement.findings.length > 0) variables.approve(name);
    }
    variables.settle(true);
  }

  #note(
    { findings, guards }: Pick<Judgement, "findings" | "guards">,
    action: Action,
    mayBeExact: boolean,
  ): void {
    const isExact = mayBeExact && action.cwd !== undefined && !action.argv.some(isUnknown);
    this.isPartial ||= !isExact || guards.hasChecks;
    for (const finding of findings) {
      if (finding.key === undefined || this.foreseen.length < MAX_APPROVABLE) {
        this.foreseen.push({ ...finding, action, isExact });
      }
    }
  }
}
