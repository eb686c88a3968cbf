/** The sandbox could not start, or ended under a call. Nothing was run unconfined. */
export class SandboxError extends Error {
  override readonly name = "SandboxError";
}

/** For whatever goes wrong while a sandbox starts, other than a bad option. */
export const asSandboxError = (error: unknown): Error =>
  error instanceof SandboxError || error instanceof TypeError
    ? error
    : new SandboxError(`The sandbox could not start: ${(error as Error).message}`, { cause: error });
