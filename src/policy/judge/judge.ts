import { refusal } from "../decision.js";
import type { Permissions } from "../permissions.js";
import { Access } from "./access.js";
import { CommandReview } from "./command.js";
import { type Circumstances, Judgement } from "./judgement.js";

/** The one judge of every argv, in every layer. */
export function judge(policy: Permissions, argv: readonly string[], circumstances: Circumstances): Judgement {
  const judgement = new Judgement(policy, circumstances);
  const cwd = resolveCwd(judgement);
  const review = new CommandReview(judgement, argv, cwd);
  review.judge();
  for (const name in circumstances.changes) review.variable(name, circumstances.changes[name]);
  if (cwd !== undefined && !review.mayRead(cwd)) {
    review.refuseOutside(circumstances.cwd!, cwd, "is the working folder, and lies");
  }
  return judgement;
}

/** Judges a file that a redirect opens or, for the operator `*`, a folder that a glob lists. */
export function judgePath(
  policy: Permissions,
  operator: string,
  path: string,
  circumstances: Circumstances,
): Judgement {
  const judgement = new Judgement(policy, circumstances);
  const role = operator === "*" ? "stat" : operator === "<" ? "read" : "write";
  new Access(judgement, operator, resolveCwd(judgement)).path(role, path);
  return judgement;
}

/** Judges a variable as it is exported, for every command that may follow. */
export function judgeVariable(
  policy: Permissions,
  name: string,
  value: string | undefined,
  circumstances: Circumstances,
): Judgement {
  const judgement = new Judgement(policy, circumstances);
  const hint = 'for a variable of your own, leave out "export" or use another name';
  new Access(judgement, "export", undefined).variable(name, value, hint);
  return judgement;
}

function resolveCwd(judgement: Judgement): string | undefined {
  const { cwd } = judgement.circumstances;
  if (cwd === undefined) return undefined;
  const resolved = judgement.resolver.workingFolder(cwd);
  // With no folder, no relative path could be checked.
  if (resolved === undefined) {
    judgement.add({ refusal: refusal("path", cwd, "cannot be followed to one folder"), key: undefined });
  }
  return resolved;
}
