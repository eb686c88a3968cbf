import { basename } from "node:path";

import { findProgram, hostSearchPath } from "../core/find.js";
import type { Access } from "./access.js";
import { statOf } from "./paths.js";

/** The name by which the catalogue and the allow rules know a program. A path has one only if PATH leads there. */
export function trustedName(program: string, access: Access): string | undefined {
  const { policy } = access.verdict;
  const name = basename(program);
  if (name === program && !policy.distrustsFolders) return name;

  const onPath = findProgram(name, policy.searchPath);
  const path = name === program ? (onPath ?? findProgram(name, hostSearchPath())) : access.resolve(program);
  if (path !== undefined && policy.letsCommandsPlant(path) && (name === program || path === onPath)) {
    access.unclear("command", program, "comes from a folder that commands may write");
  }
  if (name === program) return name;

  // A link in a folder that commands may write could be switched after this look.
  if (!program.startsWith("/") || policy.letsCommandsPlant(program)) return undefined;
  const [given, expected] = [path, onPath].map((each) => (each === undefined ? undefined : statOf(each)));
  return given && given.ino === expected?.ino && given.dev === expected.dev ? name : undefined;
}
