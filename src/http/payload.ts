// From a request to the arguments and input of a command.
import { isRecord } from "../core/shape.js";
import { quote, spell } from "../policy/internal.js";
import type { Endpoint } from "./endpoint.js";
import { HttpError } from "./errors.js";
import { arrange, type GivenFlag } from "./placement.js";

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
  endpoint: Endpoint,
  ruleWords: readonly (readonly string[])[],
): { args: string[]; stdin: string | undefined } {
  const bad = (name: string, problem: string): never => {
    throw new HttpError(400, `${quote(name)} ${problem}`);
  };
  let count = 0;
  const checked = (name: string, word: unknown): string => {
    if (typeof word !== "string") return bad(name, "must be a string, a number or a list of those");
    if (word.includes("\0")) bad(name, "holds a NUL, which no argument can");
    if (++count > MAX_ARGUMENTS) bad(name, `makes more than ${MAX_ARGUMENTS} arguments`);
    return word;
  };

  const operands = [_args ?? []].flat().map((operand) => checked("_args", operand));
  const flags: GivenFlag[] = [];
  for (const [name, values] of Object.entries(given)) {
    if (!FLAG_NAME.test(name) || name.startsWith("_")) {
      bad(name, "is not a flag's name; give it without dashes, and operands under _args");
    }
    const flag = endpoint.flags.get(name);
    // find has long flags with one dash, and more of them than its help makes plain.
    const spelling = flag?.spelling ?? (endpoint.catalogued.has(`-${name}`) ? `-${name}` : spell(name));
    for (let value of [values].flat()) {
      if (flag && !flag.placeholder && (value === "true" || value === "false")) value = value === "true";
      if (value === false || value === null) continue;
      const words =
        value === true
          ? [spelling]
          : flag?.isOptional && typeof value === "string"
            ? [`${spelling}${spelling.length > 2 ? "=" : ""}${value}`]
            : [spelling, value];
      flags.push({ spelling, words: words.map((word) => checked(name, word)) });
    }
  }
  const stdin = _stdin ?? undefined;
  if (stdin !== undefined && typeof stdin !== "string") return bad("_stdin", "must be a string");
  return { args: [...endpoint.words.slice(1), ...arrange(endpoint, operands, flags, ruleWords)], stdin };
}
