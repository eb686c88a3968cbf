// One exchange with a chat completions server: OpenAI's, or one of the many that imitate it.
import { setTimeout as sleep } from "node:timers/promises";

import { isRecord } from "../core/shape.js";

export interface ChatOptions {
  /** Unset: `OPENAI_MODEL`, or a small OpenAI model. */
  model?: string | undefined;
  /** Unset: `OPENAI_API_KEY`. A server at another address may need none. */
  apiKey?: string | undefined;
  /** Unset: `OPENAI_BASE_URL`, or OpenAI's own. */
  baseUrl?: string | undefined;
  /** For the whole exchange, retries included. Unset: 30,000. */
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** The model could not be asked. `status` is the HTTP status, where there was one. */
export class AskError extends Error {
  override readonly name = "AskError";
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** The parts of an answer that are read. A server may send anything, so each may be missing. */
interface Body {
  choices?: { finish_reason?: unknown; message?: { content?: unknown } }[];
  error?: { code?: unknown };
}

interface Answer {
  response: Response;
  text: string;
  body: Body | undefined;
}

const DEFAULT_MODEL = "gpt-5.4-mini";
const DEFAULT_BASE_URL = "https://api.openai.com/v1";
/** Far more than a line needs, because reasoning counts against it. */
const MAX_TOKENS = 4096;
/** OpenAI's newer models take only the first of these names, and many other servers only the second. */
const TOKEN_LIMIT_NAMES = ["max_completion_tokens", "max_tokens"];
const MAX_RETRIES = 2;
const MAX_RETRY_WAIT_MS = 10_000;

export async function chat(
  instructions: string,
  request: string,
  options: ChatOptions,
): Promise<{ content: string; finishReason: unknown }> {
  const { model = process.env["OPENAI_MODEL"] || DEFAULT_MODEL, timeoutMs = 30_000 } = options;
  const { url, key } = serverOf(options);
  // A query may hold a key too. Local servers are given stand-ins such as "x", which are left in ordinary text.
  const secrets = [key, url.search].filter((secret) => secret.length >= 8);
  const redacted = (text: string): string =>
    secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
  const messages = [
    { role: "system", content: instructions },
    { role: "user", content: request },
  ];
  const deadline = AbortSignal.timeout(Math.min(Math.ceil(timeoutMs), 2 ** 31 - 1));
  const signal = options.signal ? AbortSignal.any([options.signal, deadline]) : deadline;

  const { response, text, body } = await postWithRetries(url, key, { model, messages }, signal).catch(
    (error: Error) => {
      options.signal?.throwIfAborted();
      throw new AskError(
        deadline.aborted
          ? `${url.host} did not answer within ${timeoutMs / 1000} s`
          : `Cannot reach ${url.host}: ${redacted(error.message)}`,
      );
    },
  );
  const choice = body?.choices?.[0];
  if (response.ok && choice?.message) {
    return { content: redacted(textOf(choice.message.content)), finishReason: choice.finish_reason };
  }
  // A 401's message quotes part of the key, and a page of HTML explains nothing.
  const isShown = response.status !== 401 && !text.trimStart().startsWith("<");
  const detail = isShown ? redacted(errorText(body ?? text)).slice(0, 500) : "";
  throw new AskError(
    `${url.host} answered ${response.status} (${meaningOf(response)})${detail && `: ${detail}`}`,
    response.status,
  );
}

function serverOf(options: ChatOptions): { url: URL; key: string } {
  const { baseUrl = process.env["OPENAI_BASE_URL"] || DEFAULT_BASE_URL } = options;
  const key = (options.apiKey ?? process.env["OPENAI_API_KEY"] ?? "").trim();
  if (!key && baseUrl === DEFAULT_BASE_URL) {
    throw new AskError("Set OPENAI_API_KEY, or point OPENAI_BASE_URL at a server that needs no key");
  }
  if (/[^!-~]/.test(key)) throw new AskError("OPENAI_API_KEY holds a character that no key has");
  const url = URL.parse(baseUrl);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new AskError("OPENAI_BASE_URL must start with http:// or https://");
  }
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "/chat/completions");
  return { url, key };
}

/** Gives the first answer that is a success, or that asking again would not change. */
async function postWithRetries(url: URL, key: string, fields: object, signal: AbortSignal): Promise<Answer> {
  const limitNames = [...TOKEN_LIMIT_NAMES];
  for (let retries = 0; ;) {
    const [limitName] = limitNames;
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ ...fields, ...(limitName && { [limitName]: MAX_TOKENS }) }),
      redirect: "error",
      signal,
    });
    const text = await response.text();
    const answer = { response, text, body: parsed(text) };
    if (!response.ok && limitName && text.includes(limitName)) {
      limitNames.shift();
      continue;
    }
    const waitMs = Number(response.headers.get("retry-after") ?? NaN) * 1000 || 500 * 2 ** retries;
    if (!isTemporary(answer) || ++retries > MAX_RETRIES || waitMs > MAX_RETRY_WAIT_MS) return answer;
    await sleep(Math.max(waitMs, 0), undefined, { signal });
  }
}

function parsed(text: string): Body | undefined {
  try {
    return JSON.parse(text) as Body;
  } catch {
    return undefined;
  }
}

const isTemporary = ({ response: { status }, body }: Answer): boolean =>
  [408, 409, 429].includes(status) ? body?.error?.code !== "insufficient_quota" : status >= 500;

/** Content is a string or a list of parts. Parts of other types than text hold reasoning, or images. */
function textOf(content: unknown): string {
  if (Array.isArray(content)) return content.map(textOf).join("");
  if (isRecord(content)) return content["type"] === "text" ? textOf(content["text"]) : "";
  return typeof content === "string" ? content : "";
}

/** Servers nest an error's text under these keys in every order, and some put it in a list. */
function errorText(value: unknown): string {
  if (Array.isArray(value)) return value.map(errorText).join("; ");
  if (!isRecord(value)) return typeof value === "string" ? value.trim() : "";
  const texts = ["error", "message", "detail"].map((name) => errorText(value[name])).filter(Boolean);
  return texts.join(": ") || JSON.stringify(value);
}

function meaningOf({ ok, status }: Response): string {
  if (ok) return "not a chat completion";
  if (status === 401) return "check OPENAI_API_KEY";
  if (status === 429) return "a rate limit or a spent quota";
  return status >= 500 ? "a server error" : "a refused request";
}
