import type { Env } from "../core/types.js";
import type { Finding, Judgement } from "../policy/internal.js";
import { checkVariable } from "./names.js";
import { unsupported, withinLimit } from "./refusals.js";

export const BLANKS = " \t\n";

export interface Variable {
  value?: string | undefined;
  isExported: boolean;
  /** A person has approved the export of this value. */
  isApproved?: boolean | undefined;
  /**
   * It ends with its scope, and then `outer` is seen again. A prefix is an assignment that stands before a command,
   * and `wasPrefix` still holds once `local` has taken it over.
   */
  local?: { scope: number; outer: Variable | undefined; isPrefix: boolean; wasPrefix: boolean } | undefined;
}

/** A local variable with no value yet leaves commands the one that it hides. */
const exportedValue = ({ value, isExported, local }: Variable, inherited?: string): string | undefined =>
  isExported && value !== undefined
    ? value
    : local && (local.outer ? exportedValue(local.outer, inherited) : inherited);

/** What lines have set or unset, over the policy's environment. */
export class Variables {
  readonly own: Map<string, Variable>;
  /** How many function calls, and assignments before them, are open. */
  scope = 0;
  /** `set -a` */
  exportsAll = false;
  /** The programs that bash would have remembered, which `type` tells. Any change to PATH clears them. */
  hashed: readonly string[] = [];
  readonly #environment: () => Env;
  /** The changes to exported variables that the policy has yet to see, each with what it replaced. */
  readonly #unjudged = new Map<string, Variable | undefined>();
  #characters = 0;

  constructor(environment: () => Env, own: Iterable<[string, Variable]>) {
    this.#environment = environment;
    this.own = new Map(own);
    for (const { value = "" } of this.own.values()) this.#characters += value.length;
  }

  copy(): Variables {
    const copy = new Variables(this.#environment, this.own);
    copy.scope = this.scope;
    copy.hashed = this.hashed;
    copy.exportsAll = this.exportsAll;
    return copy;
  }

  get(name: string): string | undefined {
    const variable = this.own.get(name);
    return variable ? variable.value : this.#inherited(name);
  }

  set(name: string, value: string | undefined, isExported = this.exportsAll || this.#isExported(name)): void {
    const before = this.own.get(name);
    if (!before) withinLimit("variables", this.own.size + 1);
    withinLimit(
      "characters in variables",
      this.#characters + (value?.length ?? 0) - (before?.value?.length ?? 0),
    );
    const isApproved = before?.isApproved && before.value === value;
    this.#put(before ? name : checkVariable(name), { value, isExported, isApproved, local: before?.local });
    // A local variable cannot outlast the line, so it is judged only with the programs that get it.
    if ((isExported || name === "PATH") && !isApproved && !before?.local && !this.#unjudged.has(name)) {
      this.#unjudged.set(name, before);
    }
  }

  /** What an assignment would leave in a variable. */
  valueAfter(name: string, text: string, appends = false): string {
    if (!appends) return text;
    const value = (this.get(name) ?? "") + text;
    withinLimit("characters in an expansion", value.length);
    return value;
  }

  /** As in bash, unsetting a caller's local variable uncovers the one that it hides. */
  unset(name: string): void {
    const local = this.own.get(name)?.local;
    if (local && local.scope < this.scope) this.#uncover(name, local.outer);
    else this.set(name, undefined, false);
  }

  /** Hides a variable until this scope is left. `isPrefix` is for an assignment that stands before a command. */
  makeLocal(name: string, isPrefix = false): void {
    const outer = this.own.get(checkVariable(name));
    if (outer?.local?.scope === this.scope) return;
    withinLimit("variables", this.own.size + 1);
    // As in bash, an assignment that stood before the call becomes the function's local variable.
    const prefix = !isPrefix && outer?.local?.isPrefix && outer.local.scope === this.scope - 1 && outer.local;
    const local = {
      scope: this.scope,
      outer: prefix ? prefix.outer : outer,
      isPrefix,
      wasPrefix: isPrefix || Boolean(prefix),
    };
    this.own.set(name, prefix ? { ...outer, local } : { isExported: this.#isExported(name), local });
  }

  /** An assignment that stands before a command. */
  setPrefix(name: string, value: string): void {
    this.makeLocal(name, true);
    this.set(name, value, true);
  }

  leaveScope(): void {
    for (const [name, { local }] of this.own) {
      if (local?.scope === this.scope) this.#uncover(name, local.outer);
    }
    this.scope--;
  }

  get hasUnjudged(): boolean {
    return this.#unjudged.size > 0;
  }

  /** Those of `changes` that the policy has yet to see. */
  get unjudged(): [name: string, value: string | undefined][] {
    return Object.entries(this.changes).filter(([name]) => this.#unjudged.has(name));
  }

  /** Ends the wait for the policy. Without `keeps`, the changes are taken back. */
  settle(keeps: boolean): void {
    if (!keeps) for (const [name, before] of this.#unjudged) this.#put(name, before);
    this.#unjudged.clear();
  }

  approve(name: string): void {
    this.own.set(name, { ...this.own.get(name)!, isApproved: true });
  }

  /** Whether a finding is about a value whose export a person has approved, and no wrapper has changed. */
  isApproved({ variable }: Finding, { variablesSet }: Judgement): boolean {
    return (
      variable !== undefined && !(variable in variablesSet) && this.own.get(variable)?.isApproved === true
    );
  }

  /** How a command's environment would differ from the policy's. */
  get changes(): Env {
    const changes: Record<string, string | undefined> = Object.create(null);
    for (const [name, variable] of this.own) {
      if (name === "PWD" || name === "OLDPWD") continue;
      const inherited = this.#inherited(name);
      const value = exportedValue(variable, inherited);
      // Losing a variable gives a command no new power, unless the loss changes where programs are found.
      if (value !== inherited && (value !== undefined || name === "PATH")) changes[name] = value;
    }
    return changes;
  }

  /** The folders of a PATH that lines have changed. */
  get searchPath(): string[] | undefined {
    const path = this.get("PATH");
    return path === this.#inherited("PATH") ? undefined : (path ?? "").split(":");
  }

  get exported(): Env {
    const env = { ...this.#environment() };
    for (const [name, variable] of this.own) {
      const value = exportedValue(variable, this.#inherited(name));
      if (value !== undefined) env[name] = value;
      else if (name in env) delete env[name];
    }
    return env;
  }

  /** `IFS` */
  get separators(): string {
    const separators = this.get("IFS") ?? BLANKS;
    if (separators === BLANKS || /^[\0\t\n -~]*$/.test(separators)) return separators;
    return unsupported("IFS", "set to unusual separators");
  }

  locale(category: "LC_CTYPE" | "LC_COLLATE"): string {
    return this.get("LC_ALL") || this.get(category) || this.get("LANG") || "C";
  }

  #put(name: string, variable: Variable | undefined): void {
    this.#characters += (variable?.value?.length ?? 0) - (this.own.get(name)?.value?.length ?? 0);
    if (name === "PATH") this.hashed = [];
    if (variable) this.own.set(name, variable);
    else this.own.delete(name);
  }

  /** A hidden value has been counted all along. */
  #uncover(name: string, outer: Variable | undefined): void {
    this.#put(name, outer);
    this.#characters -= outer?.value?.length ?? 0;
  }

  #isExported(name: string): boolean {
    return this.own.get(name)?.isExported ?? this.#inherited(name) !== undefined;
  }

  #inherited(name: string): string | undefined {
    const environment = this.#environment();
    return Object.hasOwn(environment, name) ? environment[name] : undefined;
  }
}
