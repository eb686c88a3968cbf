export type { FlagRules, PolicyConfig } from "./config/config.js";
export type { ProgramConfig } from "./config/programs.js";
export { type Capability, type Decision, PolicyError, type Refusal, type RefusalCode } from "./decision.js";
export { loadPolicy } from "./file.js";
export { definePolicy, type Policy } from "./policy.js";
