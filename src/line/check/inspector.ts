// Walks a whole line before any of it runs, and judges what can already be known.
import {
  type Circumstances,
  judge,
  type Judgement,
  judgePath,
  type Policy,
  UNKNOWN,
} from "../../policy/internal.js";
import { builtInFor, withoutCommandPrefix } from "../builtins/index.js";
import { checkDownloads, Flow, type Flows, pipelineFlows } from "../downloads.js";
import { Expander } from "../expand/expander.js";
import { globBase } from "../expand/fields.js";
import { perform, type Steps } from "../expand/steps.js";
import { checkCommandName } from "../names.js";
import { type Node, type Redirect, redirectedInput, type Simple } from "../parse/tree.js";
import type { Action, Foreseen } from "../shell/gate.js";
import type { Place } from "../state.js";

/** What is known of a shell at one point of the line. */
export interface Forecast extends Place {
  /** Shared by the commands that share a descriptor. Undefined once one of them may have read part of a text. */
  input: { stdin: string | boolean | undefined };
  flows: Flows;
}

/** Words as far as they are known. A glob stays as it was typed. */
interface Preview<Value> {
  value: Value;
  hasGlob: boolean;
  /** Where the substitutions in them write. */
  flow: Flow | undefined;
}

const forked = (place: Forecast, flows = place.flows): Forecast => ({
  ...place,
  variables: place.variables.copy(),
  flows,
});

const isUnknown = (text: unknown): boolean => typeof text === "string" && text.includes(UNKNOWN);

export class Inspector {
  readonly foreseen: Foreseen[] = [];
  /** Something is left to judge as the line runs. */
  isPartial = false;
  readonly #policy: Policy;
  readonly #assigned: ReadonlySet<string>;
  readonly #circumstances: Pick<Circumstances, "needsName" | "resolver">;
  #hasMoved = false;

  /** `assigned` names the variables that the line may change. */
  constructor(
    policy: Policy,
    assigned: ReadonlySet<string>,
    circumstances: Pick<Circumstances, "needsName" | "resolver">,
  ) {
    this.#policy = policy;
    this.#assigned = assigned;
    this.#circumstances = circumstances;
  }

  visit(node: Node, place: Forecast): void {
    switch (node.type) {
      case "simple":
        return this.#simple(node, place);
      case "list":
        return node.items.forEach((item) => this.visit(item, place));
      case "not":
        return this.visit(node.body, place);
      case "subshell":
        return this.visit(node.body, forked(place));
      case "pipeline":
        return pipelineFlows(place.flows, node.stages.length).forEach((flows, index) => {
          const input = index > 0 ? { stdin: true } : place.input;
          this.visit(node.stages[index]!, { ...forked(place, flows), input });
        });
      case "chain": {
        this.visit(node.items[0]!, place);
        const firstOr = node.operators.includes("||") ? node.operators.indexOf("||") + 1 : Infinity;
        this.#visitBranch(place, node.items.slice(1, firstOr));
        return node.items.slice(firstOr).forEach((item) => this.#visitBranch(place, [item]));
      }
      case "if":
        for (const { condition, body } of node.branches) this.#visitBranch(place, [condition, body]);
        return this.#visitBranch(place, node.otherwise ? [node.otherwise] : []);
      case "while":
        return this.#visitBranch(place, [node.condition, node.body]);
      case "for":
        this.#preview(node, place, (expander) => expander.words(node.words));
        return this.#visitBranch(place, [node.body]);
      case "redirected": {
        const { value: operands, flow } = this.#redirects(node, place);
        const stdin = redirectedInput(node.redirects, operands);
        const { input, flows } = place;
        Object.assign(place, {
          input: stdin === undefined ? input : { stdin },
          flows: { ...flows, input: flow ?? flows.input },
        });
        this.visit(node.body, place);
        return void Object.assign(place, { input, flows });
      }
      default:
        return node satisfies never;
    }
  }

  /** Steps that may not run. If they change the folder, it is unknown afterwards. */
  #visitBranch(place: Forecast, nodes: readonly Node[]): void {
    const branch = { ...place };
    for (const node of nodes) this.visit(node, branch);
    if (branch.cwd === place.cwd) return;
    place.cwd = place.logicalCwd = undefined;
    for (const name of ["PWD", "OLDPWD"]) place.variables.set(name, UNKNOWN);
    this.isPartial = true;
  }

  #simple(node: Simple, place: Forecast): void {
    const words = this.#preview(node, place, (expander) => expander.words(node.words));
    const typed = withoutCommandPrefix(words.value);
    const variables =
      typed.length > 0 && node.assignments.length > 0 ? place.variables.copy() : place.variables;
    for (const { name, value } of node.assignments) {
      const text = this.#preview(node, place, (expander) => expander.text(value)).value;
      if (name !== "IFS") variables.set(name, text, typed.length > 0 || undefined);
    }
    const redirects = this.#redirects(node, place);
    if (typed.length === 0) return;

    checkCommandName(typed[0]!);
    // A built-in acts on its words here, so it must not take a glob for a name.
    const builtIn = builtInFor(typed[0] === "cd" && words.hasGlob ? ["cd", UNKNOWN] : typed);
    const argv = builtIn?.judgedAs ? builtIn.judgedAs(place) : typed;
    const input = redirectedInput(node.redirects, redirects.value) ?? place.input.stdin;
    if ((!builtIn || builtIn.readsInput) && typeof place.input.stdin === "string") {
      place.input.stdin = undefined;
    }
    if (argv) {
      const changes = !builtIn || builtIn.startsPrograms ? variables.changes : undefined;
      const stdin = isUnknown(input) ? undefined : input;
      const judgement = judge(this.#policy, argv, {
        ...this.#circumstances,
        cwd: argv[0] === "cd" ? undefined : place.cwd,
        changes,
        stdin,
        isBuiltIn: builtIn !== undefined,
      });
      const { output } = place.flows;
      checkDownloads(judgement, { input: redirects.flow ?? place.flows.input, output, words: words.flow });
      const isOpen =
        words.hasGlob ||
        builtIn?.startsPrograms ||
        isUnknown(input) ||
        Object.values(changes ?? {}).some(isUnknown);
      this.#note(judgement, { argv, cwd: place.cwd, changes, stdin, origin: node }, !isOpen);
    }
    builtIn?.preview?.(place);
    this.#hasMoved ||= typed[0] === "cd";
  }

  #redirects(node: Node & { redirects: readonly Redirect[] }, place: Forecast): Preview<string[][]> {
    if (node.redirects.length === 0) return { value: [], hasGlob: false, flow: undefined };
    const operands = this.#preview(node, place, (expander) => expander.operands(node.redirects));
    for (const [index, redirect] of node.redirects.entries()) {
      if (redirect.type !== "file") continue;
      const files = operands.value[index]!;
      for (const file of files.length > 0 ? files : [UNKNOWN]) {
        this.#judgePath(node, place, redirect.operator, file, !operands.hasGlob);
      }
    }
    return operands;
  }

  #preview<Value>(
    origin: Node,
    place: Forecast,
    expand: (expander: Expander) => Steps<Value>,
  ): Preview<Value> {
    let hasGlob = false;
    let flow: Flow | undefined;
    const substitute = (body: Node): Flow => {
      flow ??= new Flow(place.flows.output);
      this.visit(body, forked(place, { input: place.flows.input, output: flow }));
      return flow;
    };
    const expander = new Expander({
      isPreview: true,
      variables: place.variables,
      rejectsUnset: false,
      lookUp: (name) => (this.#mayChange(name) ? UNKNOWN : place.variables.get(name)),
      substituteCommand: (body) => substitute(body).passOn(UNKNOWN),
      substituteProcess: (body) => (substitute(body), "/dev/fd/63"),
      glob: (pattern) => {
        hasGlob = this.isPartial = true;
        this.#judgePath(origin, place, "*", globBase(pattern), true);
        return [];
      },
    });
    // This host never makes a step wait.
    const value = perform(expand(expander)) as Value;
    return { value, hasGlob, flow };
  }

  #mayChange(name: string): boolean {
    return name === "?" || this.#assigned.has(name) || (this.#hasMoved && name.endsWith("PWD"));
  }

  #judgePath(origin: Node, { cwd }: Forecast, operator: string, path: string, isExact: boolean): void {
    const judgement = judgePath(this.#policy, operator, path, { ...this.#circumstances, cwd });
    this.#note(judgement, { argv: [operator, path], cwd, origin }, isExact);
  }

  #note({ findings, guards }: Judgement, action: Action, mayBeExact: boolean): void {
    const isExact = mayBeExact && action.cwd !== undefined && !action.argv.some(isUnknown);
    this.isPartial ||= !isExact || guards.preparations.length > 0;
    for (const finding of findings) this.foreseen.push({ ...finding, action, isExact });
  }
}
