export type StreamName = "stdout" | "stderr";
export type Stdin = string | Uint8Array | Blob | ReadableStream<Uint8Array | string>;
export type Env = Readonly<Record<string, string | undefined>>;
export type Encoding = "utf8" | "buffer";
export type Output<As extends Encoding> = { utf8: string; buffer: Uint8Array<ArrayBuffer> }[As];

/** What bounds a run, and who watches it. Every layer takes these. */
export interface Limits {
  /** On expiry the result has exit code 124 and the output so far. Unset: 30,000. `Infinity`: none. */
  timeoutMs?: number | undefined;
  /** Bytes kept of each stream. The rest is dropped and the command runs on. Unset: 65,536. */
  maxOutputBytes?: number | undefined;
  /** Which part of a stream past the cap is kept. Unset: `"head"`. */
  keep?: "head" | "tail" | "ends" | undefined;
  /** Aborting gives exit code 130. If it is already aborted, nothing starts and its reason is thrown. */
  signal?: AbortSignal | undefined;
  /**
   * Sees every raw chunk, whatever the cap. A returned promise holds reading back.
   * If it throws, the command is stopped and the call rejects with that error.
   */
  onOutput?: ((chunk: Uint8Array, stream: StreamName) => unknown) | undefined;
}

export interface SpawnOptions<As extends Encoding = "utf8"> extends Limits {
  /** A bare program name, such as `"git"`. */
  cmd: string;
  /** Passed as they are: nothing is split, quoted or expanded. */
  args?: readonly string[] | undefined;
  /** Unset: the host's current folder. */
  cwd?: string | undefined;
  /** `cmd` must equal an entry, so an empty list allows nothing. Unset: any name. */
  allowList?: readonly string[] | undefined;
  /** A list passes only those host variables. A record is the whole environment. Unset: `process.env`. */
  env?: readonly string[] | Env | undefined;
  /** Unset: the command reads end-of-file at once. */
  stdin?: Stdin | undefined;
  /** Absolute folders in which to find `cmd`. Unset: the absolute entries of the host's PATH. */
  searchPath?: readonly string[] | undefined;
  /** With `"buffer"`, `stdout` and `stderr` are bytes. Unset: `"utf8"`. */
  encoding?: As | undefined;
}

export interface SpawnResult<As extends Encoding = "utf8"> {
  /** The command's own code, 128+n for death by signal n, 124 for a timeout or 130 for an abort. */
  exitCode: number;
  stdout: Output<As>;
  stderr: Output<As>;
  /** Present only when the run was cut short. */
  killed?: "timeout" | "abort";
  /** Present only when processes that the command left running had to be ended. */
  leftovers?: true;
  /** Whether either stream passed `maxOutputBytes`. */
  truncated: boolean;
  durationMs: number;
}
