// What a person's yes means in a sandbox. The line stays in its helper, with its jobs and variables, and only the
// approved command or redirect goes beyond the walls, on the same descriptors.
import { Job } from "../core/job.js";
import type { Env, SpawnResult } from "../core/types.js";
import {
  type Asked,
  type Finding,
  type Policy,
  PolicyError,
  type Refusal,
  startCommand,
} from "../policy/internal.js";
import { keyOfHost } from "./network/caller.js";

/** Where an approved command can go: within wider walls of the same kind, or outside all walls. */
export type Reach = "bubblewrap" | "landlock" | "unconfined";

/** A yes to one finding. */
export interface Approval {
  key: string;
  /** What the person was told. */
  predicate: string;
}

/** The command has not started: seen from beyond the walls, it has one more finding. */
export class Unapproved extends PolicyError {
  readonly finding: Finding;

  constructor(finding: Finding) {
    super(finding.refusal);
    this.finding = finding;
  }
}

/** A reason without the word that it quotes first, which differs with how a path was spelt. */
export const predicateOf = ({ reason }: Refusal): string => reason.replace(/^"(?:[^"\\]|\\.)*"/, "");

export function isApproved({ key, refusal }: Finding, approvals: readonly Approval[]): boolean {
  // Behind the proxy, a question about a host goes by that host alone.
  const keys = refusal.remedy?.host ? [key, keyOfHost(refusal.remedy.host)] : [key];
  return approvals.some(
    (approval) => keys.includes(approval.key) && approval.predicate === predicateOf(refusal),
  );
}

/** Where a command can run once this refusal of it is lifted. */
export function placeFor({ code, remedy = {} }: Refusal, reach: Reach): "inside" | "beyond" | "nowhere" {
  const { capability, root, hide } = remedy;
  if (
    reach === "unconfined" ||
    (root ?? hide) !== undefined ||
    capability === "write" ||
    capability === "env"
  ) {
    return "beyond";
  }
  if (reach === "landlock") return capability === "read" ? "inside" : "nowhere";
  if (capability === "network-out") return "beyond";
  // Only `ports` lets visitors in, and a protected file is protected within any walls.
  return capability === "network-in" || code === "path" ? "nowhere" : "inside";
}

export interface Streams {
  signal: AbortSignal;
  descriptors: readonly number[];
}

/** Judges a command afresh, with only these findings lifted, and runs it on `descriptors`. */
export function runApproved(
  policy: Policy,
  asked: Asked,
  approvals: readonly Approval[],
  { signal, descriptors }: Streams,
): Promise<SpawnResult> {
  const keyOf = (finding: Finding): string => {
    if (!isApproved(finding, approvals)) throw new Unapproved(finding);
    return finding.key!;
  };
  const job = new Job({ signal, timeoutMs: Infinity });
  return job.run(() =>
    startCommand(
      policy,
      job,
      {
        ...asked,
        env: environmentOf(asked, policy),
        searchPath: asked.changes?.["PATH"]?.split(":"),
        settle: ({ findings }) => findings.map(keyOf),
      },
      async ({ launch }) => (await launch(descriptors)).exitCode,
    ),
  );
}

/** Only the changes are judged, so every other variable takes the policy's value, unless the line has unset it. */
function environmentOf({ env, changes }: Asked, policy: Policy): Env {
  const { PWD, OLDPWD } = env;
  const kept = Object.entries(policy.environment()).filter(([name]) => Object.hasOwn(env, name));
  return {
    ...Object.fromEntries(kept),
    ...policy.surroundings.variables,
    ...(PWD && { PWD }),
    ...(OLDPWD && { OLDPWD }),
    ...changes,
  };
}
