import { lstatSync } from "node:fs";

import { statOf, UNDECODABLE } from "../../policy/internal.js";
import { unsupported, withinLimit } from "../refusals.js";
import type { Variables } from "../variables.js";
import { isPattern, unescapePattern } from "./fields.js";
import { patternFor } from "./pattern.js";
import { type Eventually, perform } from "./steps.js";
import { isAscii, toBytes, Units } from "./text.js";

export interface GlobHost {
  readonly variables: Variables;
  pathTo(name: string): string;
  pause(): Eventually<void>;
  /** Throws unless the policy lets the line list the folder. */
  list(folder: string): Promise<readonly { name: string; isDirectory(): boolean }[]>;
  /** Gives what one of the system's programs prints for `stdin`. */
  filter(argv: readonly string[], stdin: string, env: Record<string, string>): Promise<string>;
}

/** The paths that match, in bash's order. Each folder is judged before it is listed. */
export async function glob(shell: GlobHost, pattern: string): Promise<string[]> {
  const units = new Units(shell.variables);
  const components = pattern.split("/");
  const firstPattern = components.findIndex(isPattern);
  if (firstPattern < 0) return [];
  // After a pattern, bash joins repeated slashes.
  const steps = components.filter(
    (component, n) => component !== "" || n < firstPattern || n === components.length - 1,
  );

  let paths = [""];
  for (const [index, step] of steps.entries()) {
    const slash = index < steps.length - 1 ? "/" : "";
    if (!isPattern(step)) {
      paths = paths.map((path) => path + unescapePattern(step) + slash);
      continue;
    }
    const names = patternFor(step, units);
    const seesHidden = /^\\?\./.test(step);
    const found: string[] = [];
    for (const folder of paths) {
      for (const entry of await shell.list(folder || ".")) {
        const { name } = entry;
        if (name.startsWith(".") && !seesHidden) continue;
        const matches = perform(names.matches(units.of(name), shell));
        if (!(matches instanceof Promise ? await matches : matches)) continue;
        if (slash && !entry.isDirectory() && !statOf(shell.pathTo(folder + name))?.isDirectory()) continue;
        if (name.includes(UNDECODABLE)) unsupported(folder + name, "a file name that is not UTF-8");
        withinLimit("words in an expansion", found.push(folder + name + slash));
      }
    }
    paths = found;
  }
  if (steps.at(-1) !== "" && !isPattern(steps.at(-1)!)) {
    paths = paths.filter((path) => exists(shell.pathTo(path)));
  }
  return sorted(shell, paths);
}

function exists(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** In the order of the shell's locale. */
export async function sorted(shell: GlobHost, paths: string[]): Promise<string[]> {
  const locale = shell.variables.locale("LC_COLLATE");
  if (paths.length > 1 && !/^(C|POSIX)(\.|$)/.test(locale)) {
    // Only the system's own tables give its order, and `sort` reads them as bash does.
    const output = await shell.filter(["sort", "-z"], paths.join("\0"), { LC_ALL: locale });
    const ordered = output.split("\0").slice(0, -1);
    return ordered.length === paths.length
      ? ordered
      : unsupported(locale, "a locale that `sort -z` cannot order");
  }
  if (paths.every(isAscii)) return paths.sort();
  return paths
    .map(toBytes)
    .sort()
    .map((bytes) => Buffer.from(bytes, "latin1").toString());
}
