// Landlock cannot give a process a /tmp of its own, so it gets a private folder inside the real one.
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, rmdirSync, rmSync } from "node:fs";

import { type Policy, realPath } from "../../policy/internal.js";

/**
 * Undefined if there is no place for one. A confined process can remove it only with a right on the folder above, so
 * that folder holds nothing but others like it.
 */
export function makeScratch(policy: Policy): string | undefined {
  // In a root it would show among the user's files.
  const place = [process.env["TMPDIR"] || "/tmp", "/tmp"]
    .map((path) => realPath(path))
    .find((path) => path && !policy.reaches(path));
  try {
    const usual = `${place ?? "/dev/shm"}/safespawn-${process.getuid!()}`;
    mkdirSync(usual, { recursive: true, mode: 0o700 });
    const stats = lstatSync(usual);
    const isOwn = stats.isDirectory() && stats.uid === process.getuid!();
    return mkdtempSync(`${isOwn ? usual : mkdtempSync(`${usual}-`)}/`);
  } catch {
    return undefined;
  }
}

export function removeScratch(folder: string | undefined): void {
  if (!folder) return;
  try {
    for (const name of readdirSync(folder)) rmSync(`${folder}/${name}`, { recursive: true });
    // `rmSync` would first try it as a file, which Landlock forbids.
    rmdirSync(folder);
  } catch {
    // It is gone already, or a command made part of it read-only.
  }
}
