// From a request to the arguments and input of a command.
import { isRecord } from "../core/shape.js";
import { quote, spell } from "../policy/internal.js";
import type { Endpoint } from "./endpoint.js";
import { HttpError } from "./errors.js";

export const MAX_BODY_BYTES = 16 << 20;
const MAX_ARGUMENTS = 200_000;
const FLAG_NAME = /^(\w[\w.+-]*|[#?@:.%!$])$/;

export type Payload = Record<string, unknown>;

export async function payloadOfBody(request: Request): Promise<Payload> {
  // No page on another site can send this type without asking first.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new HttpError(415, "Send the body with Content-Type: application/json");
  }
  const tooLarge = (): HttpError => new HttpError(413, `The body is larger than ${MAX_BODY_BYTES >> 20} MiB`);
  if (Number(request.headers.get("content-length")) > MAX_BODY_BYTES) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    if ((size += chunk.length) > MAX_BODY_BYTES) throw tooLarge();
    chunks.push(chunk);
  }

  let payload: unknown;
  try {
    // A number keeps its own digits, so 1.10 and a long id reach the command as they were sent.
    const keepDigits = (_: string, value: unknown, context?: { source: string }): unknown =>
      typeof value === "number" ? context!.source : value;
    payload = JSON.parse(
      new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)).trim() || "{}",
      keepDigits,
    );
  } catch (error) {
    throw new HttpError(400, `The body is not JSON: ${(error as Error).message}`);
  }
  if (!isRecord(payload)) throw new HttpError(400, "The body must be a JSON object of flags");
  return payload;
}

/** A query has only text, so `true`, `false` and nothing are read as switches unless the flag takes a value. */
export function payloadOfQuery(query: URLSearchParams, { flags }: Endpoint): Payload {
  const groups = Map.groupBy(query, ([name]) => name);
  const entries = Array.from(groups, ([name, pairs]) => {
    const flag = flags.get(name);
    const takesText = name.startsWith("_") || (flag?.placeholder !== undefined && !flag.isOptional);
    const values = pairs.map(([, text]) =>
      takesText || !/^(true|false|)$/.test(text) ? text : text !== "false",
    );
    return [name, values.length === 1 ? values[0] : values];
  });
  return Object.fromEntries(entries);
}

export function argumentsOf(
  { _args, _stdin, ...given }: Payload,
  { flags, words }: Endpoint,
): { args: string[]; stdin: string | undefined } {
  const bad = (name: string, problem: string): never => {
    throw new HttpError(400, `${quote(name)} ${problem}`);
  };
  const args = words.slice(1);
  const add = (name: string, word: unknown): void => {
    if (typeof word !== "string") bad(name, "must be a string, a number or a list of those");
    if ((word as string).includes("\0")) bad(name, "holds a NUL, which no argument can");
    if (args.push(word as string) > MAX_ARGUMENTS) bad(name, `makes more than ${MAX_ARGUMENTS} arguments`);
  };

  for (const operand of [_args ?? []].flat()) add("_args", operand);
  for (const [name, values] of Object.entries(given)) {
    if (!FLAG_NAME.test(name) || name.startsWith("_")) {
      bad(name, "is not a flag's name; give it without dashes, and operands under _args");
    }
    const flag = flags.get(name);
    const spelling = flag?.spelling ?? spell(name);
    for (let value of [values].flat()) {
      if (flag && !flag.placeholder && (value === "true" || value === "false")) value = value === "true";
      if (value === false || value === null) continue;
      const isAttached = flag?.isOptional && typeof value === "string";
      add(name, isAttached ? `${spelling}${spelling.length > 2 ? "=" : ""}${value}` : spelling);
      if (value !== true && !isAttached) add(name, value);
    }
  }
  if (_stdin !== undefined && _stdin !== null && typeof _stdin !== "string") {
    bad("_stdin", "must be a string");
  }
  return { args, stdin: (_stdin ?? undefined) as string | undefined };
}
