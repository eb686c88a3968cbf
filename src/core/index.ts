export { DisallowedCommandError, InvalidCommandError, SpawnError } from "./errors.js";
export { safeSpawn } from "./safe-spawn.js";
export type { Limits, SpawnOptions, SpawnResult } from "./types.js";
