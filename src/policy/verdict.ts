import type { Env } from "../core/types.js";
import type { OptionTable } from "./argv.js";
import type { Decision, Refusal } from "./decision.js";
import { Resolver } from "./paths.js";
import type { Policy } from "./policy.js";

/** Where and how a command would run. */
export interface Setting {
  /** Undefined in a line, where it is not known yet. */
  cwd: string | undefined;
  /** The variables that differ from the policy's environment. An unset one is undefined. */
  changes?: Env | undefined;
  /** Its text, or true for input that cannot be seen. */
  stdin?: string | boolean | undefined;
  /** The line layer runs the command itself. */
  isBuiltIn?: boolean | undefined;
  /** A command whose name is not known yet counts as one that the policy does not understand. */
  needsName?: boolean | undefined;
  learned?: Learned | undefined;
  /** For checks in a row to share their look-ups. */
  resolver?: Resolver | undefined;
}

/** What a layer knows of a command beyond the catalogue, for the user's rules to go by. */
export interface Learned {
  options: OptionTable;
  /** How many leading words the operator chose. They are not the caller's operands. */
  fixedWords: number;
}

/** Runs a read-only command of the policy's own making, and gives its output. */
export type Probe = (argv: readonly string[], cwd: string, env?: Env) => Promise<string>;

/** What judging an argv found, and what must happen for it to run as it was judged. */
export class Verdict {
  readonly policy: Policy;
  readonly setting: Setting;
  readonly resolver: Resolver;
  refusal: Refusal | undefined;
  /** Destructive commands and the user's own bans are not open to approval. */
  isFinal = false;
  /** A word that decides which code runs is not known yet. */
  hasUnknownCode = false;

  /** The argv and each command that it starts through a wrapper. */
  readonly commands: (readonly string[])[] = [];

  /** Words to put before an index of the argv. */
  readonly insertions: [index: number, words: readonly string[]][] = [];
  readonly env: Record<string, string> = {};
  /** Checks that must ask a program first. They run just before the command. */
  readonly preparations: ((probe: Probe) => void | Promise<void>)[] = [];
  readonly cleanups: (() => void)[] = [];
  readonly warnings: string[] = [];

  constructor(policy: Policy, setting: Setting) {
    this.policy = policy;
    this.setting = setting;
    this.resolver = setting.resolver ?? new Resolver();
  }

  get decision(): Decision {
    return this.refusal ?? { allowed: true };
  }

  /** The first refusal stands, unless a later one is graver. Judging goes on, so as to find those. */
  refuse(refusal: Refusal, isFinal = false): void {
    const isGraver = isFinal && (!this.isFinal || refusal.code === "destructive");
    if (this.refusal && (!isGraver || this.refusal.code === "destructive")) return;
    this.refusal = refusal;
    this.isFinal = isFinal;
  }
}
