export type { Capability, FlagRules, PolicyConfig } from "./config.js";
export { type Decision, PolicyError, type Refusal, type RefusalCode } from "./decision.js";
export { loadPolicy } from "./file.js";
export { definePolicy, type Policy } from "./policy.js";
