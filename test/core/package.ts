// The core is tested as a user gets it: installed outside the checkout.
import { installed } from "../installed.js";

export const CORE = Bun.resolveSync("safespawn", installed());
export const IMPORT = `import { safeSpawn } from "${CORE}";`;
export const importInstalled = (entry) => import(Bun.resolveSync(entry, installed()));
export const core = await import(CORE);
export const { safeSpawn } = core;
