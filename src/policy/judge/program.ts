import { basename } from "node:path";

import { findProgram, hostSearchPath } from "../../core/find.js";
import { entryFor } from "../catalogue/index.js";
import type { Review } from "../entry.js";
import { statOf } from "../paths/resolve.js";

/** The name by which the catalogue and the allow rules know a program. A path has one only if PATH leads there. */
export function trustedName(
  program: string,
  review: Review,
  searchPath: readonly string[],
): string | undefined {
  const { bounds } = review;
  const name = basename(program);
  const isOurs = entryFor(name) !== undefined && entryFor(name) === review.command.entries[0];
  // The search path is arranged to find the programs that the catalogue describes. Any other is the user's choice.
  const isUsersChoice = name === program && !bounds.grants("exec") && !isOurs;
  if (name === program && !bounds.distrustsFolders && !isUsersChoice) return name;

  const onPath = findProgram(name, searchPath);
  const inShell = (): string | undefined => findProgram(name, hostSearchPath());
  const path = name !== program ? review.resolve(program) : isUsersChoice ? inShell() : (onPath ?? inShell());
  if (path !== undefined && (name === program || path === onPath)) {
    const why = `is ${path}, in a folder that commands may write`;
    const mayRun = !bounds.letsCommandsPlant(path) || review.needExec("command", program, why);
    if (mayRun && path !== onPath) review.start.replace(0, path);
  }
  if (name === program) return name;

  // A link in a folder that commands may write could be switched after this look.
  if (!program.startsWith("/") || bounds.letsCommandsPlant(program)) return undefined;
  const [given, expected] = [path, onPath].map((each) => (each === undefined ? undefined : statOf(each)));
  return given && given.ino === expected?.ino && given.dev === expected.dev ? name : undefined;
}
