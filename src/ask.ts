// The model words the command. It never decides whether the command runs.
import { sleep } from "bun";

import { objectOf } from "./core/shape.js";
import { RUN_FIELDS, TEXT, validate } from "./core/validate.js";
import { builtInFor } from "./line/builtins/index.js";
import { checkLine } from "./line/check.js";
import { KEYWORD } from "./line/names.js";
import { SYNTAX_SUMMARY } from "./line/options.js";
import { describePolicy } from "./policy/describe.js";
import {
  type Decision,
  definePolicy,
  locate,
  POLICY,
  type Policy,
  type Refusal,
  refusal,
} from "./policy/internal.js";

export interface AskOptions {
  /** Unset: read-only inside `cwd`. */
  policy?: Policy | undefined;
  cwd?: string | undefined;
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

interface Reply {
  choices?: { finish_reason?: unknown; message?: { content?: unknown } }[];
  error?: { message?: unknown; code?: unknown };
}

const DEFAULT_MODEL = "gpt-5.4-mini";
const DEFAULT_BASE_URL = "https://api.openai.com/v1";
const MAX_RETRIES = 2;
const MAX_RETRY_WAIT_MS = 10_000;
const { timeoutMs, signal } = RUN_FIELDS;
const OPTIONS = objectOf<AskOptions>({
  policy: POLICY,
  cwd: TEXT,
  model: TEXT,
  apiKey: TEXT,
  baseUrl: TEXT,
  timeoutMs,
  signal,
});

/** Asks a model for one command line, and checks it here. It runs nothing. */
export async function ask(
  text: string,
  options: AskOptions = {},
): Promise<{ command: string; decision: Decision }> {
  if (typeof text !== "string" || text.trim() === "") {
    throw new TypeError("The text to ask must be a non-empty string");
  }
  validate(options, OPTIONS);
  const { cwd = process.cwd(), policy = definePolicy({ roots: [cwd] }) } = options;
  const instructions = [
    `Turn the user's request into one command line in bash syntax, to run on ${process.platform} in ${cwd}.`,
    "Reply with that line and nothing else. If the policy below allows no way to do it, reply: unsupported",
    SYNTAX_SUMMARY,
    describePolicy(policy),
  ].join("\n");

  const { content, finishReason } = await complete(instructions, text, options);
  const command = content
    .trim()
    .replace(/^(`{3,})[\w-]*[ \t]*\r?\n([^]*?)\r?\n?\1$|^(`{1,3})([^`]+)\3$/, "$2$4")
    .trim();
  const decision = unusable(command, finishReason) ?? checkLine(command, { policy, cwd });
  return { command, decision: (decision.allowed && prose(command, policy)) || decision };
}

function unusable(command: string, finishReason: unknown): Refusal | undefined {
  const refuse = (code: Refusal["code"], reason: string): Refusal => ({ allowed: false, code, reason });
  // A pipeline that was cut short still parses.
  if (finishReason === "length") {
    return refuse("limit", "The reply was cut off by the token limit; ask for less.");
  }
  if (finishReason === "content_filter") return refuse("limit", "The reply was cut off by a content filter.");
  if (/^(#.*)?$/.test(command)) return refuse("syntax", "The model gave no command.");
  if (/^\W*unsupported\b/i.test(command)) {
    return refuse("unsupported", "The model found no way to do this under the policy.");
  }
  if (/[^\P{C}\t]/u.test(command)) return refuse("syntax", "The reply is not one line of plain text.");
  return undefined;
}

/** Under `exec`, any words would pass for a command. */
function prose(command: string, policy: Policy): Refusal | undefined {
  if (/^([a-z,]+ ){3,}[a-z]+[.?!]$/i.test(command)) {
    return refusal("syntax", command, "is a sentence, not a command");
  }
  const [word] = /^\S+/.exec(command)!;
  const name = /^[^;|&<>]*/.exec(word)![0];
  const isCommand =
    /^[({!<>]|^\w+=/.test(word) ||
    KEYWORD.test(name) ||
    builtInFor([name]) ||
    locate(name, policy.searchPath);
  return isCommand
    ? undefined
    : refusal("command", name, "is not a program here, so the reply is not a command");
}

async function complete(
  instructions: string,
  text: string,
  options: AskOptions,
): Promise<{ content: string; finishReason: unknown }> {
  const { env } = process;
  const {
    model = env["OPENAI_MODEL"] || DEFAULT_MODEL,
    baseUrl = env["OPENAI_BASE_URL"] || DEFAULT_BASE_URL,
    timeoutMs = 30_000,
  } = options;
  const key = (options.apiKey ?? env["OPENAI_API_KEY"] ?? "").trim();
  if (!key && baseUrl === DEFAULT_BASE_URL) {
    throw new AskError("Set OPENAI_API_KEY, or point OPENAI_BASE_URL at a server that needs no key");
  }
  if (/[^!-~]/.test(key)) throw new AskError("OPENAI_API_KEY holds a character that no key has");
  const url = URL.parse(`${baseUrl.replace(/\/+$/, "")}/chat/completions`);
  if (!url?.protocol.startsWith("http")) {
    throw new AskError("OPENAI_BASE_URL must start with http:// or https://");
  }
  // Local servers are given stand-in keys such as "x", which must not be struck from ordinary text.
  const redacted = (message: unknown): string =>
    key.length < 8 ? `${message}` : `${message}`.replaceAll(key, "[key]");

  const deadline = AbortSignal.timeout(Math.min(Math.ceil(timeoutMs), 2 ** 31 - 1));
  const request = {
    method: "POST",
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
    // Reasoning counts against the token limit, and reasoning models take no temperature.
    body: JSON.stringify({
      model,
      max_completion_tokens: 4096,
      messages: [
        { role: "system", content: instructions },
        { role: "user", content: text },
      ],
    }),
    redirect: "error",
    signal: options.signal ? AbortSignal.any([options.signal, deadline]) : deadline,
  } as const;

  for (let retries = 0; ; retries++) {
    let response: Response;
    let reply: Reply | undefined;
    try {
      response = await fetch(url, request);
      reply = (await response.json().catch(() => request.signal.throwIfAborted())) as Reply | undefined;
    } catch (error) {
      options.signal?.throwIfAborted();
      throw new AskError(
        deadline.aborted
          ? `${url.host} did not answer within ${timeoutMs / 1000} s`
          : `Cannot reach ${url.host}: ${redacted((error as Error).message)}`,
      );
    }
    const { ok, status, headers } = response;
    const choice = reply?.choices?.[0];
    if (ok && choice?.message) {
      return {
        content: typeof choice.message.content === "string" ? redacted(choice.message.content) : "",
        finishReason: choice.finish_reason,
      };
    }

    const waitMs = Number(headers.get("retry-after") ?? NaN) * 1000 || 500 * 2 ** retries;
    const mayPass = [408, 409, 429].includes(status)
      ? reply?.error?.code !== "insufficient_quota"
      : status >= 500;
    if (mayPass && retries < MAX_RETRIES && waitMs <= MAX_RETRY_WAIT_MS) {
      await sleep(waitMs);
      continue;
    }
    // A 401's message quotes part of the key.
    const detail =
      status !== 401 && reply?.error?.message ? `: ${redacted(reply.error.message).slice(0, 500)}` : "";
    throw new AskError(`${url.host} answered ${status} (${meaningOf(response)})${detail}`, status);
  }
}

function meaningOf({ ok, status }: Response): string {
  if (ok) return "not a chat completion";
  if (status === 401) return "check OPENAI_API_KEY";
  if (status === 429) return "a rate limit or a spent quota";
  return status >= 500 ? "a server error" : "a refused request";
}
