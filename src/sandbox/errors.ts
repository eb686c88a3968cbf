/** The sandbox could not start, or ended under a call. Nothing was run unconfined. */
export class SandboxError extends Error {
  override readonly name = "SandboxError";
}
