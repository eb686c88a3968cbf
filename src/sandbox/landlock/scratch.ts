// Landlock cannot give a process a /tmp of its own, so it gets a private folder inside the real one.
import { lstatSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";

/**
 * Undefined if there is no place for one. A confined process can remove it only with a right on the folder above, so
 * that folder holds nothing but others like it.
 */
export function makeScratch(): string | undefined {
  try {
    const usual = `${realpathSync(process.env["TMPDIR"] || "/tmp")}/safespawn-${process.getuid!()}`;
    mkdirSync(usual, { recursive: true, mode: 0o700 });
    const stats = lstatSync(usual);
    const isOwn = stats.isDirectory() && stats.uid === process.getuid!();
    return mkdtempSync(`${isOwn ? usual : mkdtempSync(`${usual}-`)}/`);
  } catch {
    return undefined;
  }
}

export function removeScratch(folder: string | undefined): void {
  try {
    if (folder) rmSync(folder, { recursive: true, force: true });
  } catch {
    // A command made part of it read-only. The system clears its temporary folder in time.
  }
}
