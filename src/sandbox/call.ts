import { DEFAULT_MAX_OUTPUT_BYTES } from "../core/capture.js";
import { tieToHost, untieFromHost } from "../core/host.js";
import { DEFAULT_TIMEOUT_MS } from "../core/job.js";
import { fits } from "../core/shape.js";
import type { SpawnResult } from "../core/types.js";
import { QUESTION } from "../line/internal.js";
import type { LineOptions } from "../line/session.js";
import type { Connection, Pending } from "./connection.js";
import type { Callback, Task, ToHost } from "./protocol.js";
import { check, decisionFrom, errorFrom, resultFrom, stateFrom, subjectFrom } from "./untrusted.js";

/** An honest helper waits for each answer, so it has a few open for each running command at most. */
const MAX_OPEN_QUESTIONS = 512;
const NO_GROUPS: ReadonlySet<number> = new Set();

/** Runs one task in the helper. The caller's functions and streams stay here, and answer its questions. */
export async function call(
  connection: Connection,
  task: Task,
  options: Omit<LineOptions, "policy">,
): Promise<SpawnResult> {
  const { signal, stdin, onOutput, approve, onDecision, ...plain } = options;
  signal?.throwIfAborted();
  const { promise, resolve, reject } = Promise.withResolvers<SpawnResult>();
  const stream = stdin instanceof Uint8Array ? new Blob([stdin as Uint8Array<ArrayBuffer>]).stream() : stdin;
  const input =
    typeof stream === "object" ? (stream as ReadableStream<Uint8Array | string>).getReader() : undefined;
  let failure: { error: unknown } | undefined;
  let openQuestions = 0;

  /** Each checks its arguments at once, and gives the call to make. */
  const callbacks: Record<Callback, ((args: unknown[]) => () => unknown) | undefined> = {
    onOutput:
      onOutput &&
      (([chunk, name]) => {
        check(typeof chunk === "string" && (name === "stdout" || name === "stderr"), "chunk");
        const bytes = Uint8Array.fromBase64(chunk);
        return async () => void (await onOutput(bytes, name));
      }),
    approve:
      approve &&
      ((args) => {
        const [decision, question] = [decisionFrom(args[0]), args[1]];
        check(!decision.allowed && fits(question, QUESTION), "refusal");
        return () => approve(decision, question);
      }),
    onDecision:
      onDecision &&
      ((args) => {
        const [decision, subject] = [decisionFrom(args[0]), subjectFrom(args[1])];
        return async () => void (await onDecision(decision, subject));
      }),
    stdin:
      input &&
      (() => async () =>
        input.read().then(({ done, value }) => (done ? undefined : Buffer.from(value as string).toBase64()))),
  };
  const names = (Object.keys(callbacks) as Callback[]).filter((name) => callbacks[name]);

  const stop = (): void => {
    pending.deadline = Math.min(pending.deadline, performance.now());
    connection.send({ type: "abort", id });
  };
  const answer = async (question: number, perform: () => unknown): Promise<void> => {
    try {
      const value = failure ? undefined : await perform();
      connection.send({ type: "answer", question, value });
    } catch (error) {
      // Left unanswered, so that half an input never passes for a whole one.
      failure ??= { error };
      stop();
    }
    openQuestions--;
  };
  const receive = (message: Exclude<ToHost, { type: "pong" }>): void => {
    if (message.type === "question") {
      const { question, callback, args } = message;
      check(Number.isInteger(question) && names.includes(callback) && Array.isArray(args), "question");
      check(++openQuestions <= MAX_OPEN_QUESTIONS, "flood of questions");
      return void answer(question, callbacks[callback]!(args));
    }
    if ("state" in task) Object.assign(task.state, stateFrom(message.state));
    if (failure) reject(failure.error);
    else if (message.error === undefined) resolve(resultFrom(message.result, options));
    else reject(errorFrom(message.error, options));
  };

  const { timeoutMs = DEFAULT_TIMEOUT_MS, maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES } = options;
  const pending: Pending = { deadline: performance.now() + timeoutMs, maxOutputBytes, receive, fail: reject };
  const id = connection.add(pending);
  const dependant = { groups: NO_GROUPS, stop };
  try {
    connection.send({
      type: "call",
      id,
      task,
      options: { ...plain, stdin: input ? undefined : stdin },
      callbacks: names,
    });
    signal?.addEventListener("abort", stop);
    tieToHost(dependant);
    return await promise;
  } finally {
    connection.remove(id);
    signal?.removeEventListener("abort", stop);
    input?.cancel().catch(() => {});
    await untieFromHost(dependant);
  }
}
