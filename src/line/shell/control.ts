// Thrown to unwind a shell. None of these reaches the caller.

export class ShellExit {
  readonly status: number;

  constructor(status: number) {
    this.status = status;
  }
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
