export { SandboxError } from "./errors.js";
export type { SandboxLimits } from "./limits.js";
export type { SandboxOptions } from "./options.js";
export { createSandbox, type Sandbox } from "./sandbox.js";
