// The three forms in which a command's output is answered.
import type { Limits, SpawnResult, StreamName } from "../core/types.js";
import type { RunEvent } from "./protocol.js";

export type Run = (limits: Limits, mergeStreams: boolean) => Promise<SpawnResult>;

/** For this long the status is held back, so that a failure to start is still an HTTP error. */
const HOLD_MS = 50;
const BUFFERED_BYTES = 1 << 18;

export async function answerWithJson(
  run: Run,
  command: string,
  args: readonly string[],
  maxOutputBytes: number,
): Promise<Response> {
  const { exitCode, stdout, stderr, killed, truncated } = await run({ maxOutputBytes }, false);
  return Response.json({
    command,
    args,
    exitCode,
    stdout,
    stderr,
    timedOut: killed === "timeout",
    truncated,
  });
}

export const answerWithText = (run: Run): Promise<Response> =>
  stream(run, "text/plain; charset=utf-8", {
    merges: true,
    output: (chunk) => chunk,
    end: ({ killed }) => (killed === "timeout" ? "\nsafespawn: timed out\n" : ""),
    failure: (reason) => `safespawn: ${reason}\n`,
  });

/** One JSON object a line. Unlike plain text, it can say how the command ended. */
export function answerWithEvents(run: Run): Promise<Response> {
  const decoders = {
    stdout: new TextDecoder("utf-8", { ignoreBOM: true }),
    stderr: new TextDecoder("utf-8", { ignoreBOM: true }),
  };
  const line = (event: RunEvent): string => `${JSON.stringify(event)}\n`;
  const textLine = (stream: StreamName, text: string): string => (text ? line({ stream, text }) : "");
  // A decoder holds back the first bytes of a character. If the rest never comes, they are replaced.
  const flush = (): string =>
    textLine("stdout", decoders.stdout.decode()) + textLine("stderr", decoders.stderr.decode());
  return stream(run, "application/x-ndjson", {
    merges: false,
    output: (chunk, stream) =>
      Buffer.from(textLine(stream, decoders[stream].decode(chunk, { stream: true }))),
    end: ({ exitCode, killed, durationMs }) =>
      flush() + line({ exitCode, timedOut: killed === "timeout", durationMs }),
    failure: (reason) => flush() + line({ error: "Failed", reason }),
  });
}

interface Format {
  /** Whether stderr goes into stdout, which keeps the order between them. */
  merges: boolean;
  output(chunk: Uint8Array, stream: StreamName): Uint8Array;
  end(result: SpawnResult): string;
  failure(reason: string): string;
}

function stream(run: Run, type: string, format: Format): Promise<Response> {
  const { promise, resolve, reject } = Promise.withResolvers<Response>();
  const hangUp = new AbortController();
  /** Resolves when the client has read enough for the command to go on. */
  let room = Promise.withResolvers<void>();
  let controller: ReadableStreamDefaultController<Uint8Array>;
  const body = new ReadableStream<Uint8Array>(
    {
      start: (own) => void (controller = own),
      pull() {
        room.resolve();
        room = Promise.withResolvers();
      },
      cancel() {
        hangUp.abort();
        room.resolve();
      },
    },
    new ByteLengthQueuingStrategy({ highWaterMark: BUFFERED_BYTES }),
  );

  let isAnswered = false;
  const answer = (): void => {
    if (!isAnswered) resolve(new Response(body, { headers: { "content-type": type } }));
    isAnswered = true;
  };
  const timer = setTimeout(answer, HOLD_MS);
  const finish = (text: string): void => {
    clearTimeout(timer);
    if (!hangUp.signal.aborted) {
      if (text) controller.enqueue(Buffer.from(text));
      controller.close();
    }
    answer();
  };
  const onOutput = (chunk: Uint8Array, name: StreamName): Promise<void> | undefined => {
    if (hangUp.signal.aborted) return undefined;
    controller.enqueue(format.output(chunk, name));
    if (controller.desiredSize! > 0) return undefined;
    answer();
    return room.promise;
  };

  run({ maxOutputBytes: 0, signal: hangUp.signal, onOutput }, format.merges).then(
    (result) => finish(format.end(result)),
    (error: Error) => {
      if (!isAnswered) reject(error);
      finish(format.failure(error.message));
    },
  );
  return promise;
}
