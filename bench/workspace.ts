import { mkdirSync, writeFileSync } from "node:fs";

import { scratchFolder } from "./measure.js";

/** A small repository, of the kind that an agent explores. */
export function workspace(): string {
  const folder = scratchFolder();
  mkdirSync(`${folder}/src`);
  const source = Array.from({ length: 200 }, (_, n) => (n % 20 ? `    x = ${n}` : `def step_${n}():`)).join(
    "\n",
  );
  for (let n = 0; n < 20; n++) writeFileSync(`${folder}/src/m${n}.py`, `${source}\n`);
  for (const line of ["init -q", "add .", "-c user.name=B -c user.email=b@example.com commit -qm first"]) {
    Bun.spawnSync(["git", ...line.split(" ")], { cwd: folder });
  }
  return folder;
}
