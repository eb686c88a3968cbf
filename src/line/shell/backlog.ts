import { Capture, DEFAULT_MAX_OUTPUT_BYTES } from "../../core/capture.js";
import type { SpawnResult, StreamName } from "../../core/types.js";
import type { LineOptions } from "../session.js";
import { Transcript } from "../transcript.js";

type Settings = Pick<LineOptions, "maxOutputBytes" | "keep" | "transcript">;

/** Of a log, the end matters more than the start. */
const oneEnd = ({ keep = "head" }: Settings): "head" | "tail" => (keep === "head" ? "head" : "tail");

/** What jobs have printed that no result has carried yet. It is kept under the cap. */
export class Backlog {
  readonly #captures: Record<StreamName, Capture>;

  constructor(settings: Settings) {
    const limits = { maxOutputBytes: settings.maxOutputBytes, keep: oneEnd(settings) };
    this.#captures = {
      stdout: settings.transcript ? new Transcript(limits) : new Capture(limits),
      stderr: new Capture(limits),
    };
  }

  write(chunk: Uint8Array, stream: StreamName): void {
    this.#captures[stream].write(chunk);
  }

  /** Puts it before a line's own output, in the room that the line has left, so that a noisy job hides nothing. */
  addTo(result: SpawnResult, options: LineOptions): SpawnResult {
    const { maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES, onOutput } = options;
    const whole = { ...result };
    for (const stream of ["stdout", "stderr"] as const) {
      const held = this.#captures[stream];
      const room = Math.max(maxOutputBytes - Buffer.byteLength(result[stream]), 0);
      const fitted = new Capture({ maxOutputBytes: room, keep: oneEnd(options) });
      const bytes = Buffer.from(held.output());
      fitted.write(bytes);
      const isCut = held.truncated || fitted.truncated;
      const gap = isCut && options.keep === "ends" ? "[... earlier output of jobs dropped ...]\n" : "";
      whole[stream] = gap + fitted.output() + result[stream];
      whole.truncated ||= isCut;
      // The line is over, so nothing is left to hold back or to stop.
      if (onOutput && bytes.length > 0) Promise.try(onOutput, bytes, stream).catch(() => {});
    }
    return whole;
  }

  /** Undefined if some of it was dropped, which only `addTo` can tell the caller. */
  get whole(): [StreamName, Uint8Array][] | undefined {
    const { stdout, stderr } = this.#captures;
    const [out, err] = [stdout.output(), stderr.output()];
    if (stdout.truncated || stderr.truncated) return undefined;
    return [
      ["stdout", Buffer.from(out)],
      ["stderr", Buffer.from(err)],
    ];
  }
}
