import type { Catalogue } from "../entry.js";
import { ARCHIVES } from "./archives.js";
import { FILES } from "./files.js";
import { find } from "./find.js";
import { git } from "./git.js";
import { NETWORK } from "./network.js";
import { SYSTEM } from "./system.js";
import { TEXT } from "./text.js";
import { WRAPPERS } from "./wrappers.js";
import { WRITERS } from "./writers.js";

export const CATALOGUE: Catalogue = {
  ...TEXT,
  ...FILES,
  find,
  ...SYSTEM,
  ...WRITERS,
  ...ARCHIVES,
  git,
  ...NETWORK,
  ...WRAPPERS,
};
