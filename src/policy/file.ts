import { file, JSONC } from "bun";

import { assertShape, type Shape } from "../core/shape.js";
import { POLICY_SHAPE } from "./config/config.js";
import { realPath } from "./paths/resolve.js";
import { Policy } from "./policy.js";

const MAX_FILE_BYTES = 1 << 20;
/** A comment, a string, a punctuation mark, or a run of anything else. */
const TOKEN = /\/\/.*|\/\*[^]*?\*\/|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s"'/{}[\]:,]+|\S/g;

/** Reads a policy from a JSON file, in which comments and trailing commas are allowed. */
export async function loadPolicy(path: string): Promise<Policy> {
  return new Policy(await readConfig(path, POLICY_SHAPE), { file: realPath(path) });
}

export async function readConfig<Config>(path: string, shape: Shape<Config>): Promise<Config> {
  try {
    const source = file(path);
    if (source.size > MAX_FILE_BYTES && source.size < Infinity) throw new Error("it is larger than 1 MiB");
    const text = await source.text();
    if (text.includes("\0")) throw new Error("it is not UTF-8 text");
    const config: unknown = JSONC.parse(text);
    refuseLostText(text);
    assertShape(config, shape, "its content");
    return config;
  } catch (cause) {
    throw new Error(`Cannot load the policy ${path}: ${(cause as Error).message}`, { cause });
  }
}

/** The parser silently drops a repeated key and whatever follows the first value. Either could be a deny rule. */
function refuseLostText(text: string): void {
  const open: Set<string>[] = [];
  let previous = "";
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token.startsWith("/")) continue;
    const fail = (problem: string): never => {
      throw new Error(`line ${text.slice(0, index).split("\n").length} ${problem}`);
    };
    if (previous && open.length === 0) fail("has text after the end of the policy");
    if (token === "{" || token === "[") open.push(new Set());
    if (token === "}" || token === "]") open.pop();
    if (token === ":") {
      const key = JSONC.parse(previous) as string;
      if (open.at(-1)!.has(key)) fail(`repeats the key ${previous}`);
      open.at(-1)!.add(key);
    }
    previous = token;
  }
}
