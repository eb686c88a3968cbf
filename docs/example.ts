import { safeSpawn } from "safespawn";

// An argument is data, so nothing in it is expanded or run.
console.log(await safeSpawn("echo", ["$(whoami); hello"], { allowList: ["echo"] }));

// A flood is capped, and a command that never ends is stopped.
console.log(await safeSpawn("yes", [], { maxOutputBytes: 6, timeoutMs: 100 }));
