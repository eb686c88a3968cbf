import { file } from "bun";

import { assertShape, type Shape } from "../core/shape.js";
import { POLICY_SHAPE } from "./config/config.js";
import { parseJson } from "./config/json.js";
import { realPath } from "./paths/resolve.js";
import { Policy } from "./policy.js";

const MAX_FILE_BYTES = 1 << 20;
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
    const config = parseJson(text);
    assertShape(config, shape, "its content");
    return config;
  } catch (cause) {
    throw new Error(`Cannot load the policy ${path}: ${(cause as Error).message}`, { cause });
  }
}
