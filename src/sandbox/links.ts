import { lstatSync, readlinkSync } from "node:fs";
import { join } from "node:path";

import { statOf } from "../policy/internal.js";

/** The links that the kernel follows along an absolute path, each with its text. None if it leads nowhere. */
export function linksOn(path: string): [path: string, text: string][] {
  const links: [string, string][] = [];
  const follow = (from: string, steps: string): string =>
    steps.split("/").reduce(step, steps.startsWith("/") ? "/" : from);
  const step = (folder: string, name: string): string => {
    const next = join(folder, name);
    if (!lstatSync(next).isSymbolicLink()) return next;
    const text = readlinkSync(next);
    links.push([next, text]);
    return follow(folder, text);
  };
  if (statOf(path)) follow("/", path);
  return links;
}
