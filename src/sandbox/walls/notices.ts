// What the walls add to a call's output.
import { resolve } from "node:path";

import type { Encoding, SpawnResult } from "../../core/types.js";
import { realPath, statOf } from "../../policy/internal.js";

export interface Noticed<Result> {
  result: Result;
  notices: string[];
}

const COMPLAINT_LENGTH = 4096;
const MAX_PATHS = 40;
const MAX_HINTS = 3;
/** A word with a slash in it, without the punctuation that messages put around one. */
const PATH = /(?<![^\s'"`‘“(<[=])[\w.@+~-]*(?:\/[\w.@+~-]*[\w@+~-])+/g;

/** Explains the paths at the end of a complaint that the host has, and of which `isLacking` holds. */
export function explainUnmounted(
  complaint: string | Uint8Array,
  cwd: string,
  isLacking: (path: string) => boolean,
): string[] {
  if (complaint.length === 0) return [];
  const named = Buffer.from(complaint.slice(-COMPLAINT_LENGTH)).toString().match(PATH);
  const paths = [...new Set(named)].slice(-MAX_PATHS).flatMap((word) => realPath(resolve(cwd, word)) ?? []);
  return [...new Set(paths)]
    .filter((path) => !/^\/(proc|dev)(\/|$)/.test(path) && statOf(path) && isLacking(path))
    .slice(0, MAX_HINTS)
    .map(
      (path) => `${path} exists on the host but is not mounted in the sandbox; the readOnly option adds it`,
    );
}

export function withNotices<Result extends SpawnResult<Encoding>>(
  result: Result,
  stream: "stdout" | "stderr",
  notices: readonly string[],
): Result {
  const output = result[stream];
  const isAtLineStart = output.length === 0 || output.at(-1) === "\n" || output.at(-1) === 10;
  const text = (isAtLineStart ? "" : "\n") + notices.map((notice) => `safespawn: ${notice}\n`).join("");
  const whole = typeof output === "string" ? output + text : Buffer.concat([output, Buffer.from(text)]);
  return { ...result, [stream]: whole };
}
