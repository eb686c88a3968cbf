// The three forms in which a command's output is answered.
import type { Limits, SpawnResult, StreamName } from "../core/types.js";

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
  const line = (event: object): string => `${JSON.stringify(event)}\n`;
  return stream(run, "application/x-ndjson", {
    merges: false,
    output: (chunk, stream) =>
      Buffer.from(line({ stream, text: decoders[stream].decode(chunk, { stream: true }) })),
    end: ({ exitCode, killed, durationMs }) => line({ exitCode, timedOut: killed === "timeout", durationMs }),
    failure: (reason) => line({ error: "Failed", reason }),
  });
}

interface Format {
  merges: boolean;
  output(chunk: Uint8Array, stream: StreamName): Uint8Array;
  end(result: SpawnResult): string;
  failure(reason: string): string;
}

function stream(run: Run, type: string, format: Format): Promise<Response> {
  const { promise, resolve, reject } = Promise.withResolvers<Response>();
  const hangUp = new AbortController();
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
