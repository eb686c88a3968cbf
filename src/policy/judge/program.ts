import { basename } from "node:path";

import { findProgram, hostSearchPath } from "../../core/find.js";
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
  if (name === program && !bounds.distrustsFolders) return name;

  const onPath = findProgram(name, searchPath);
  const path = name === program ? (onPath ?? findProgram(name, hostSearchPath())) : review.resolve(program);
  if (path !== undefined && bounds.letsCommandsPlant(path) && (name === program || path === onPath)) {
    // The search path leaves that folder out, so an approved program must be named in full.
    if (review.needExec("command", program, "comes from a folder that commands may write")) {
      review.start.replace(0, path);
    }
  }
  if (name === program) return name;

  // A link in a folder that commands may write could be switched after this look.
  if (!program.startsWith("/") || bounds.letsCommandsPlant(program)) return undefined;
  const [given, expected] = [path, onPath].map((each) => (each === undefined ? undefined : statOf(each)));
  return given && given.ino === expected?.ino && given.dev === expected.dev ? name : undefined;
}
