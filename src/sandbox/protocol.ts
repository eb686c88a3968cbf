// One JSON message a line, over the helper's stdin and stdout.
import type { State } from "../line/state.js";
import type { OptionSpec, PolicyConfig } from "../policy/internal.js";

/** The functions that stay on the host, and that the helper calls by name. `stdin` gives the next chunk. */
export type Callback = "onOutput" | "approve" | "onDecision" | "stdin";

export type Task =
  | { line: string; state: State }
  | {
      mergeStreams?: boolean | undefined;
      learned?: { options: [string, OptionSpec][]; fixedWords: number } | undefined;
    };

export type ToHelper =
  | { type: "start"; config: PolicyConfig; env: Record<string, string>; gitconfig: string }
  | { type: "call"; id: number; task: Task; options: Record<string, unknown>; callbacks: Callback[] }
  | { type: "abort"; id: number }
  | { type: "answer"; question: number; value: unknown }
  | { type: "ping" };

export type ToHost =
  | { type: "pong" }
  | { type: "question"; id: number; question: number; callback: Callback; args: unknown[] }
  | { type: "end"; id: number; result?: unknown; error?: unknown; state?: unknown };

/** JSON has no Infinity, and these two options may be. */
export const UNBOUNDED_OPTIONS = ["timeoutMs", "maxOutputBytes"];

export const encode = (message: ToHelper | ToHost): string => `${JSON.stringify(message)}\n`;

export async function readMessages(
  stream: ReadableStream<Uint8Array>,
  onMessage: (message: unknown) => void,
  maxBytes = () => Infinity,
): Promise<void> {
  let parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    let start = 0;
    for (let end; (end = chunk.indexOf(10, start)) >= 0; start = end + 1) {
      onMessage(JSON.parse(Buffer.concat([...parts, chunk.subarray(start, end)]).toString()));
      [parts, size] = [[], 0];
    }
    if (start < chunk.length) parts.push(chunk.subarray(start));
    if ((size += chunk.length - start) > maxBytes()) throw new RangeError("a message is too long");
  }
}
