/** `cmd` is not a bare program name. */
export class InvalidCommandError extends Error {
  override readonly name = "InvalidCommandError";
  readonly cmd: string;
  readonly reason: string;

  constructor(cmd: string, reason: string) {
    super(`Invalid command ${JSON.stringify(cmd)}: ${reason}`);
    this.cmd = cmd;
    this.reason = reason;
  }
}

/** `cmd` is not in `allowList`. */
export class DisallowedCommandError extends Error {
  override readonly name = "DisallowedCommandError";
  readonly cmd: string;
  readonly allowList: readonly string[];

  constructor(cmd: string, allowList: readonly string[]) {
    super(`Command ${JSON.stringify(cmd)} is not in the allowList ${JSON.stringify(allowList)}`);
    this.cmd = cmd;
    this.allowList = [...allowList];
  }
}

/** What kept a command from starting. `"interpreter"` is the one that a script's `#!` line names. */
export type SpawnFault = "program" | "interpreter" | "cwd" | "system";

/** The command never started. `code` is the errno name, such as `ENOENT`. */
export class SpawnError extends Error {
  override readonly name = "SpawnError";
  readonly cmd: string;
  readonly code: string;
  readonly reason: string;
  readonly fault: SpawnFault;

  constructor(cmd: string, code: string, reason: string, fault: SpawnFault = "system") {
    super(`Cannot start ${JSON.stringify(cmd)}: ${reason} (${code})`);
    this.cmd = cmd;
    this.code = code;
    this.reason = reason;
    this.fault = fault;
  }
}
