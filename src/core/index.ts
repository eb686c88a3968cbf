export { DisallowedCommandError, InvalidCommandError, SpawnError, type SpawnFault } from "./errors.js";
export { safeSpawn } from "./safe-spawn.js";
export type { Encoding, Limits, SpawnOptions, SpawnResult } from "./types.js";
