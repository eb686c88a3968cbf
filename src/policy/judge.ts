import { Access } from "./access.js";
import { Call } from "./call.js";
import { refusal } from "./decision.js";
import type { Policy } from "./policy.js";
import { type Setting, Verdict } from "./verdict.js";

/** The one judge of every argv, in every layer. */
export function judge(policy: Policy, argv: readonly string[], setting: Setting): Verdict {
  const verdict = new Verdict(policy, setting);
  const cwd = resolveCwd(verdict);
  const call = new Call(verdict, argv, cwd);
  call.judge();
  for (const name in setting.changes) call.sets(name, setting.changes[name]);
  if (cwd !== undefined && !policy.reaches(cwd)) {
    call.outside(setting.cwd!, cwd, "is the working folder, and lies");
  }
  return verdict;
}

/** Judges a file that a redirect opens or, for the operator `*`, a folder that a glob lists. */
export function judgePath(policy: Policy, operator: string, path: string, setting: Setting): Verdict {
  const verdict = new Verdict(policy, setting);
  const role = operator === "<" || operator === "*" ? "read" : "write";
  new Access(verdict, operator, resolveCwd(verdict)).path(role, path);
  return verdict;
}

function resolveCwd(verdict: Verdict): string | undefined {
  const { cwd } = verdict.setting;
  if (cwd === undefined) return undefined;
  const resolved = verdict.resolver.workingFolder(cwd);
  if (resolved === undefined) verdict.refuse(refusal("path", cwd, "cannot be followed to one folder"));
  return resolved;
}
