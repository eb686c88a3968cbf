// Thrown to unwind a shell. None of these reaches the caller.

export class ShellExit {
  readonly status: number;

  constructor(status: number) {
    this.status = status;
  }
}

/** It ends a function or a sourced file, or else the subshell that it is in. */
export class Return extends ShellExit {}

/** For the `catch` of a function or a sourced file. */
export function returned(error: unknown): number {
  if (error instanceof Return) return error.status;
  throw error;
}

/** `break` or `continue`, with the count of loops that it has yet to reach. */
export class Jump {
  readonly isBreak: boolean;
  loops: number;

  constructor(isBreak: boolean, loops: number) {
    this.isBreak = isBreak;
    this.loops = loops;
  }
}
