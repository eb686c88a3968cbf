// Walks a whole line before any of it runs, and judges what can already be known.
import { UNKNOWN } from "../../policy/internal.js";
import type { BuiltInCommand } from "../builtins/built-in.js";
import { resolveCommand } from "../builtins/index.js";
import { Flow, pipelineFlows } from "../downloads.js";
import { Expander } from "../expand/expander.js";
import { globBase } from "../expand/fields.js";
import { perform, type Steps } from "../expand/steps.js";
import { isProvided } from "../names.js";
import type { Parser } from "../parse/index.js";
import {
  filesTestedBy,
  type Node,
  type Redirect,
  redirectedInput,
  type Simple,
  type Test,
  type Word,
} from "../parse/tree.js";
import { bodyOf, type Definition, withFunction } from "../state.js";
import { BLANKS } from "../variables.js";
import { Findings, type Setting } from "./findings.js";
import { blind, type Forecast, forgetFolder, forked, isUnknown } from "./forecast.js";

/** Words as far as they are known. A glob stays as it was typed. */
interface Preview<Value> {
  value: Value;
  hasGlob: boolean;
  /** Where the substitutions in them write. */
  flow: Flow | undefined;
}

/** Functions, `eval` and the values of variables are followed this far. What lies beyond is judged as it runs. */
const FOLLOWED = { depth: 8, characters: 100_000, values: 1_000_000 };

export class Inspector {
  readonly #findings: Findings;
  readonly #parser: Parser;
  /** The variables that built-ins have changed so far. The parser knows of those that the syntax changes. */
  readonly #assigned = new Set<string>();
  /** The functions that the line defines and has not called so far, each with the shell that defined it. */
  readonly #uncalled = new Map<Definition, Forecast>();
  #depth = 0;
  #followed = 0;
  #lookedUp = 0;

  constructor(setting: Setting) {
    this.#findings = new Findings(setting);
    this.#parser = setting.parser;
  }

  inspect(body: Node, place: Forecast): Findings {
    this.#visit(body, place);
    // A later line may call these, with any parameters and in any folder.
    this.#findings.needsName = false;
    for (const [{ body }, definer] of this.#uncalled) {
      const later = { ...definer, functions: new Map([...place.functions, ...definer.functions]) };
      forgetFolder(later);
      later.variables.scope++;
      this.#visit(body!, { ...later, parameters: [UNKNOWN], isLater: true, input: { stdin: undefined } });
    }
    return this.#findings;
  }

  #visit(node: Node, place: Forecast): void {
    switch (node.type) {
      case "simple":
        this.#simple(node, place);
        return this.#findings.exports(node, place);
      case "list":
        return node.items.forEach((item) => this.#visit(item, place));
      case "not":
      case "timed":
        return this.#visit(node.body, place);
      case "subshell":
      case "background":
        return this.#visit(node.body, forked(place));
      case "pipeline":
        return pipelineFlows(place.flows, node.stages.length).forEach((flows, index) => {
          const input = index > 0 ? { stdin: true } : place.input;
          this.#visit(node.stages[index]!, { ...forked(place, flows), input });
        });
      case "chain": {
        this.#visit(node.items[0]!, place);
        const firstOr = node.operators.includes("||") ? node.operators.indexOf("||") + 1 : Infinity;
        this.#visitBranch(place, node.items.slice(1, firstOr));
        return node.items.slice(firstOr).forEach((item) => this.#visitBranch(place, [item]));
      }
      case "if":
        for (const { condition, body } of node.branches) this.#visitBranch(place, [condition, body]);
        return this.#visitBranch(place, node.otherwise ? [node.otherwise] : []);
      case "while":
        return this.#visitLoop(place, [node.condition, node.body]);
      case "count":
        return this.#visitLoop(place, [node.start, node.condition, node.body, node.step]);
      case "for":
        this.#preview(node, place, (expander) => expander.words(node.words));
        return this.#visitLoop(place, [node.body]);
      case "case":
        this.#texts(node, place, [node.word, ...node.items.flatMap(({ patterns }) => patterns)]);
        return node.items.forEach(({ body }) => this.#visitBranch(place, [body]));
      case "test":
        return this.#test(node, place, node.test);
      case "arithmetic":
        return void this.#texts(node, place, node.formula.words);
      case "redirected": {
        const { value: operands, flow } = this.#redirects(node, place);
        return this.#withInput(place, redirectedInput(node.redirects, operands), flow, () =>
          this.#visit(node.body, place),
        );
      }
      case "function": {
        const definition = { text: node.text, body: node.body };
        place.functions = withFunction(place.functions, node.name, definition);
        if (this.#depth === 0) this.#uncalled.set(definition, forked(place));
        return undefined;
      }
      case "refused":
        return void (this.#findings.isPartial = true);
      default:
        return node satisfies never;
    }
  }

  /** Steps that may not run. What they change is unknown afterwards. */
  #visitBranch(place: Forecast, nodes: readonly Node[], start: Partial<Forecast> = {}): void {
    const branch = { ...place, ...start };
    for (const node of nodes) this.#visit(node, branch);
    if (branch.cwd !== place.cwd) forgetFolder(place);
    if (branch.parameters !== place.parameters && !start.parameters) place.parameters = [UNKNOWN];
    this.#findings.isPartial ||= place.cwd === undefined || branch.functions !== place.functions;
    place.functions = branch.functions;
    place.isBlind = branch.isBlind;
  }

  /** This is its first round. Later ones see what that has changed. */
  #visitLoop(place: Forecast, nodes: readonly Node[]): void {
    const [{ size }, { parameters }] = [this.#assigned, place];
    this.#visitBranch(place, nodes);
    this.#findings.isPartial ||= this.#assigned.size > size || place.parameters !== parameters;
  }

  #withInput(
    place: Forecast,
    stdin: string | true | undefined,
    flow: Flow | undefined,
    visit: () => void,
  ): void {
    const { input, flows } = place;
    place.input = stdin === undefined ? input : { stdin };
    place.flows = { ...flows, input: flow ?? flows.input };
    visit();
    Object.assign(place, { input, flows });
  }

  #test(origin: Node, place: Forecast, test: Test): void {
    if ("tests" in test) return test.tests.forEach((each) => this.#test(origin, place, each));
    const texts = this.#texts(origin, place, test.words);
    if (filesTestedBy(test.operator)) {
      this.#findings.test(origin, place, texts.toSpliced(-1, 0, test.operator));
    }
  }

  #simple(node: Simple, place: Forecast): void {
    const {
      value: typed,
      hasGlob,
      flow,
    } = this.#preview(node, place, (expander) => expander.words(node.words));
    const { variables } = place;
    const hasPrefix = typed.length > 0 && node.assignments.length > 0;
    const redirects = this.#redirects(node, place);
    if (hasPrefix) variables.scope++;
    for (const { name, value, appends } of node.assignments) {
      const text = (appends ? UNKNOWN : "") + this.#texts(node, place, [value])[0]!;
      if (hasPrefix) variables.setPrefix(name, text);
      else variables.set(name, text);
    }
    if (typed.length === 0) return;

    // A built-in acts on its words here, so it must not take a glob for a name.
    const command = resolveCommand(typed[0] === "cd" && hasGlob ? ["cd", UNKNOWN] : typed, place);
    const { builtIn, definition } = command;
    const stdin = redirectedInput(node.redirects, redirects.value);
    this.#withInput(place, stdin, redirects.flow, () => {
      if (definition) return this.#call(place, definition, hasGlob ? [UNKNOWN] : typed.slice(1));
      const { input } = place;
      this.#findings.command(node, place, command, {
        input: input.stdin,
        flows: { ...place.flows, words: flow },
        hasGlob,
      });
      if ((!builtIn || builtIn.readsInput) && typeof input.stdin === "string") input.stdin = undefined;
      if (builtIn) this.#builtIn(node, place, builtIn, hasGlob);
    });
    if (hasPrefix) variables.leaveScope();
  }

  #builtIn(
    origin: Node,
    place: Forecast,
    { preview, assigns = [], script }: BuiltInCommand,
    hasGlob: boolean,
  ): void {
    preview?.(place);
    for (const name of assigns) this.#assigned.add(name);
    if (assigns.some(isUnknown)) this.#lose(place);
    if (!script) return;
    if ("file" in script) this.#findings.path(origin, place, "<", script.file, !hasGlob);
    // A file may be yet to be written, and may have branches for other shells, so it is judged as it runs.
    if ("file" in script || hasGlob || isUnknown(script.text)) return this.#lose(place);
    this.#follow(place, script.text, () => this.#visit(this.#parser.parse(script.text), place));
  }

  #call(place: Forecast, definition: Definition, args: readonly string[]): void {
    if (definition.file !== undefined) return this.#lose(place);
    this.#follow(place, definition.text, () => {
      this.#uncalled.delete(definition);
      place.variables.scope++;
      // It may return early, so all of it is a branch.
      const parameters = args.some(isUnknown) ? [UNKNOWN] : args;
      this.#visitBranch(place, [bodyOf(definition, this.#parser)], { parameters });
      place.variables.leaveScope();
    });
  }

  #follow(place: Forecast, text: string, visit: () => void): void {
    if (this.#depth >= FOLLOWED.depth || (this.#followed += text.length) > FOLLOWED.characters) {
      return this.#lose(place);
    }
    this.#depth++;
    visit();
    this.#depth--;
  }

  #lose(place: Forecast): void {
    blind(place);
    this.#findings.isPartial = true;
  }

  #redirects(node: Node & { redirects: readonly Redirect[] }, place: Forecast): Preview<string[][]> {
    if (node.redirects.length === 0) return { value: [], hasGlob: false, flow: undefined };
    const operands = this.#preview(node, place, (expander) => expander.operands(node.redirects));
    for (const [index, redirect] of node.redirects.entries()) {
      if (redirect.type !== "file") continue;
      const files = operands.value[index]!;
      for (const file of files.length > 0 ? files : [UNKNOWN]) {
        this.#findings.path(node, place, redirect.operator, file, !operands.hasGlob);
      }
    }
    return operands;
  }

  #texts(origin: Node, place: Forecast, words: readonly Word[]): string[] {
    return words.map((word) => this.#preview(origin, place, (expander) => expander.text(word)).value);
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
      this.#visit(body, forked(place, { input: place.flows.input, output: flow }));
      return flow;
    };
    const expander = new Expander({
      isPreview: true,
      variables: place.variables,
      list: (name) => (name.length === 1 && this.#splitsAsUsual(place) ? place.parameters : [UNKNOWN]),
      parser: this.#parser,
      rejectsUnset: false,
      lookUp: (name) => this.#lookUp(place, name),
      pause() {},
      substituteCommand: (body) => substitute(body).passOn(UNKNOWN),
      substituteProcess: (body) => (substitute(body), "/dev/fd/63"),
      glob: (pattern) => {
        hasGlob = this.#findings.isPartial = true;
        this.#findings.path(origin, place, "*", globBase(pattern), true);
        return [];
      },
    });
    // This host never makes a step wait.
    const value = perform(expand(expander)) as Value;
    return { value, hasGlob, flow };
  }

  #mayChange({ isLater }: Forecast, name: string): boolean {
    return isLater || this.#parser.assigned.has(name) || this.#assigned.has(name);
  }

  /** Under any other `IFS`, the words that a value makes are left for later. */
  #splitsAsUsual(place: Forecast): boolean {
    return !place.isBlind && place.variables.get("IFS") === BLANKS;
  }

  #lookUp(place: Forecast, name: string): string | undefined {
    let value: string | undefined = UNKNOWN;
    if (!this.#splitsAsUsual(place)) return value;
    if (/^[1-9]/.test(name) && place.parameters[0] !== UNKNOWN) value = place.parameters[Number(name) - 1];
    else if (!isProvided(name) && !this.#mayChange(place, name)) value = place.variables.get(name);
    return (this.#lookedUp += value?.length ?? 0) > FOLLOWED.values ? UNKNOWN : value;
  }
}
