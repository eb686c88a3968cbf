// The page's requests to the server.
import type { ErrorBody, ExitEvent, Form, OutputEvent, Preview, RunEvent } from "../protocol.js";

export type Payload = Record<string, string | (string | true)[]>;

/** A failure, in words that say what to do next. */
export class Problem extends Error {
  readonly remedy: string | undefined;

  constructor(message: string, remedy?: string) {
    super(message);
    this.remedy = remedy;
  }
}

export class Unreachable extends Problem {
  constructor() {
    super("The server does not answer. Start it again and open the link that it prints. Your form is kept.");
  }
}

/** After working for this long on a flood of output, the page pauses to draw and to notice Stop. */
const WORK_SLICE_MS = 10;

const token = new URLSearchParams(location.hash.slice(1)).get("token");

const lost = (): never => {
  throw new Unreachable();
};

async function send(
  name: string,
  action: string,
  payload?: Payload,
  signal?: AbortSignal,
): Promise<Response> {
  const response = await fetch(`/${encodeURIComponent(name)}${action}`, {
    method: payload ? "POST" : "GET",
    headers: {
      accept: "application/x-ndjson",
      "content-type": "application/json",
      // A link that was shortened may end in "…", which no header can hold. The server rejects what is left.
      ...(token && { authorization: `Bearer ${token.replace(/[^!-~]/g, "")}` }),
    },
    body: payload ? JSON.stringify(payload) : null,
    signal: signal ?? null,
  }).catch(lost);
  if (response.ok) return response;
  if (response.status === 401) {
    const fault = token ? "The token in this link is cut short or out of date" : "This link has no token";
    throw new Problem(`${fault}. Open the whole link that the server printed when it last started.`);
  }
  // An error that is not JSON comes from a proxy that lost the server.
  const { reason, remedy }: ErrorBody = await response.json().catch(lost);
  throw new Problem(reason, remedy);
}

export const fetchForm = async (name: string): Promise<Form> =>
  (await send(name, "/form")).json().catch(lost);

export const fetchPreview = async (name: string, payload: Payload): Promise<Preview> =>
  (await send(name, "/preview", payload)).json().catch(lost);

export const startRun = (name: string, payload: Payload, signal: AbortSignal): Promise<Response> =>
  send(name, "", payload, signal);

export async function readRun(
  response: Response,
  signal: AbortSignal,
  onOutput: (event: OutputEvent) => void,
): Promise<ExitEvent> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let pausedAt = performance.now();
  for (;;) {
    // An answer that ends before its last event was cut off.
    const { value = lost() } = await reader.read().catch(lost);
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop()!;
    for (const line of lines) {
      signal.throwIfAborted();
      const event: RunEvent = JSON.parse(line);
      if ("exitCode" in event) return event;
      if ("error" in event) throw new Problem(event.reason);
      onOutput(event);
      if (performance.now() - pausedAt < WORK_SLICE_MS) continue;
      await new Promise((resolve) => setTimeout(resolve));
      pausedAt = performance.now();
    }
  }
}
