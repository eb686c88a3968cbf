// What a shell does itself, with no program, goes before the policy here. Each function throws to refuse.
import { judge, judgePath, judgeVariable } from "../../policy/internal.js";
import { checkDownloads } from "../downloads.js";
import type { Eventually } from "../expand/steps.js";
import type { Shell } from "./shell.js";

interface Manner {
  stdin?: string | boolean | undefined;
  /** Only a user's own rules could make its arguments matter. */
  isInert?: boolean | undefined;
  /** It reaches as far as the program of its name would. */
  isLikeProgram?: boolean | undefined;
}

/** Whether a built-in of this name has passed here, in a form whose arguments are no matter to the policy. */
export const hasPassed = ({ line, cwd }: Shell, name: string): boolean => line.passed.get(name) === cwd;

export function permitBuiltIn(
  shell: Shell,
  argv: readonly string[],
  { stdin, isInert, isLikeProgram }: Manner = {},
): Eventually<void> {
  const { policy, gate, resolver, passed } = shell.line;
  const name = argv[0]!;
  if (isInert && hasPassed(shell, name)) return undefined;
  // The folder that `cd` leaves does not matter, so a session that was let out can come back.
  const cwd = name === "cd" ? undefined : shell.cwd;
  const isAlwaysAlike = isInert && !policy.rules.hasLimits && !policy.config.programs && !gate.isLogged;
  return gate.pass(
    (lifted) => {
      const circumstances = { cwd, stdin, lifted, resolver: cwd && !lifted ? resolver : undefined };
      const judgement = judge(policy, argv, { ...circumstances, isBuiltIn: !isLikeProgram });
      checkDownloads(judgement, shell.flows);
      if (isAlwaysAlike && !lifted && judgement.findings.length === 0) passed.set(name, shell.cwd);
      return judgement;
    },
    { argv, cwd: shell.cwd, stdin, origin: shell.origin },
  );
}

export function permitRedirect(
  { cwd, origin, line }: Shell,
  operator: string,
  file: string,
): Eventually<void> {
  const action = { argv: [operator, file], cwd, origin };
  return line.gate.pass((lifted) => judgePath(line.policy, operator, file, { cwd, lifted }), action);
}

/** A glob may list thousands of folders, so only a refusal is logged. */
export async function permitListing(shell: Shell, folder: string): Promise<void> {
  await shell.yieldToHost();
  const { decision } = judgePath(shell.line.policy, "*", folder, { cwd: shell.cwd });
  if (!decision.allowed) await permitRedirect(shell, "*", folder);
}

/** An export that every later program would be refused for is refused itself, and taken back. */
export async function permitExports({ variables, cwd, origin, line }: Shell): Promise<void> {
  for (const [name, value] of variables.unjudged) {
    const judgeIt = (lifted?: ReadonlySet<string>) =>
      judgeVariable(line.policy, name, value, { cwd, lifted });
    if (judgeIt().findings.length === 0) continue;
    await line.gate.pass(judgeIt, { argv: ["export", `${name}=${value ?? ""}`], cwd, origin });
    variables.approve(name);
  }
  variables.settle(true);
}
