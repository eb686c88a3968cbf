import type { Env } from "../../core/types.js";
import type { OptionTable } from "../argv/notation.js";
import type { Decision, Refusal } from "../decision.js";
import { Resolver } from "../paths/resolve.js";
import type { Permissions } from "../permissions.js";
import { Guards } from "./guards.js";

/** Where and how a command would run. */
export interface Circumstances {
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
  /** The keys of the findings that a person has approved. */
  lifted?: ReadonlySet<string> | undefined;
}

/** What a layer knows of a command beyond the catalogue, for the user's rules to go by. */
export interface Learned {
  options: OptionTable;
  /** How many leading words the operator chose. They are not the caller's operands. */
  fixedWords: number;
}

export interface Finding {
  refusal: Refusal;
  /** The same wherever the same program is refused the same thing. Undefined for what nobody may approve. */
  key: string | undefined;
  /** The variable whose value is refused. */
  variable?: string;
}

/** More would only slow the refusal of a huge argv. The rest are found once these are lifted. */
const MAX_FINDINGS = 100;

/** A destructive command comes first, and then whatever else nobody may approve. */
export const gravestFirst = (a: Finding, b: Finding): number => gravity(b) - gravity(a);

const gravity = ({ refusal, key }: Finding): number =>
  Number(key === undefined) + Number(refusal.code === "destructive");

/** What judging an argv found, and the guards that it must start with. */
export class Judgement {
  readonly policy: Permissions;
  readonly circumstances: Circumstances;
  readonly resolver: Resolver;
  /** The gravest first. */
  readonly findings: Finding[] = [];
  readonly guards = new Guards();
  /** The argv and each command that it starts through a wrapper. */
  readonly commands: (readonly string[])[] = [];
  /** What wrappers such as `env` set. */
  readonly variablesSet: Record<string, string | undefined> = {};
  /** A word that decides which code runs is not known yet. */
  hasUnknownCode = false;

  constructor(policy: Permissions, circumstances: Circumstances) {
    this.policy = policy;
    this.circumstances = circumstances;
    this.resolver = circumstances.resolver ?? new Resolver();
  }

  get decision(): Decision {
    return this.findings[0]?.refusal ?? { allowed: true, ...(this.guards.hasChecks && { partial: true }) };
  }

  /** Only a graver finding would still be kept. */
  get isFull(): boolean {
    return this.findings.length >= MAX_FINDINGS;
  }

  /** Notes a refusal, unless a person has lifted it, which gives true. Judging goes on, to find any that is graver. */
  add(finding: Finding): boolean {
    const { findings } = this;
    const { key } = finding;
    if (key !== undefined && this.circumstances.lifted?.has(key)) return true;
    if (key !== undefined && findings.some((other) => other.key === key)) return false;
    findings.push(finding);
    findings.sort(gravestFirst).splice(MAX_FINDINGS);
    return false;
  }
}
