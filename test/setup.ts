import { afterAll } from "bun:test";
import { rmSync } from "node:fs";

import { SCRATCH_ROOT } from "./support.js";

afterAll(() => rmSync(SCRATCH_ROOT, { recursive: true, force: true }));
