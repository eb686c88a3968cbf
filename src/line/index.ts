export { type Decision, PolicyError, type Refusal } from "../policy/decision.js";
export { checkLine } from "./check.js";
export type { RunOptions, Subject } from "./options.js";
export { createSession, safeRun, type Session } from "./session.js";
