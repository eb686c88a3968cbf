import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { join } from "node:path";

export interface Route {
  /** The resolved path. */
  end: string;
  /** The links that the kernel follows on the way, each with its text. */
  links: [path: string, text: string][];
}

/** Follows an absolute path. Undefined if it leads nowhere. */
export function routeOf(path: string): Route | undefined {
  if (!existsSync(path)) return undefined;
  const links: Route["links"] = [];
  const follow = (from: string, steps: string): string =>
    steps.split("/").reduce(step, steps.startsWith("/") ? "/" : from);
  const step = (folder: string, name: string): string => {
    const next = join(folder, name);
    if (!lstatSync(next).isSymbolicLink()) return next;
    const text = readlinkSync(next);
    links.push([next, text]);
    return follow(folder, text);
  };
  return { end: realpathSync.native(path) === path ? path : follow("/", path), links };
}
