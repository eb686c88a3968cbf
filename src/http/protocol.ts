// What the server and its page say to each other. It holds only types, so both can import it.
import type { Decision } from "../policy/index.js";

export interface FormFlag {
  /** Its name in a payload. */
  key: string;
  /** Every spelling, with its dashes. */
  spellings: string[];
  /** What the help calls its value. Undefined for a switch. */
  placeholder: string | undefined;
  /** The flag can be given with or without its value. */
  isOptional: boolean;
  description: string;
}

/** The answer to `GET /<cmd>/form`. */
export interface Form {
  usage: string;
  cwd: string;
  flags: FormFlag[];
}

/** The answer to `POST /<cmd>/preview`. */
export interface Preview {
  command: string;
  args: string[];
  /** The command and its arguments, quoted as for a shell. */
  line: string;
  decision: Decision;
  /** The options of `safespawn serve` that would lift a refusal. */
  remedy: string | undefined;
}

export interface ErrorBody {
  error: string;
  reason: string;
  remedy?: string | undefined;
}

export interface OutputEvent {
  stream: "stdout" | "stderr";
  text: string;
}

export interface ExitEvent {
  exitCode: number;
  timedOut: boolean;
  durationMs: number;
}

/** One line of an NDJSON answer. The last one is an exit or an error. */
export type RunEvent = OutputEvent | ExitEvent | ErrorBody;
