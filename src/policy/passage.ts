import type { Job } from "../core/job.js";
import type { Channel, Command, Exit } from "../core/launch.js";
import type { Encoding, Env } from "../core/types.js";
import type { Refusal } from "./decision.js";

/** A command as it was asked for, before any guard. */
export interface Asked {
  argv: readonly string[];
  cwd: string;
  env: Env;
  /** The variables that differ from the policy's environment. */
  changes?: Env | undefined;
  /** Its text, or true for input that cannot be seen. */
  stdin?: string | boolean | undefined;
}

export interface Passed {
  asked: Asked;
  /** The keys of the findings that a person approved. */
  lifted: ReadonlySet<string>;
  /** The argv and each command that it starts through a wrapper. */
  commands: readonly (readonly string[])[];
  /** Puts a finding that shows only beyond the walls to a person. It throws unless they approve. */
  settle(finding: { refusal: Refusal; key: string | undefined }): unknown;
}

/** In a sandbox's helper, the way to what its walls would stop although the policy or a person allows it. */
export interface Passage {
  /** Whether one of these findings is about a place that cannot be seen from here, so that probing is no use. */
  isOutOfSight(lifted: ReadonlySet<string>): boolean;
  /** In place of the core's `launch`. */
  launch(job: Job<Encoding>, command: Command, channels: readonly Channel[], passed: Passed): Promise<Exit>;
  /** The descriptor for an approved redirect. Undefined for a file that can be opened from here. */
  open(operator: string, file: string, cwd: string): Promise<number> | undefined;
  /** The entries of an approved folder. Undefined for one that can be listed from here. */
  list(folder: string, cwd: string): Promise<{ name: string; isDirectory(): boolean }[]> | undefined;
}
