import { writeFileSync } from "node:fs";

import { race, rawSpawn, scratchFolder } from "./measure.js";

const cwd = scratchFolder();
writeFileSync(`${cwd}/empty.ts`, "");
writeFileSync(`${cwd}/a.txt`, "hi\n");
const cli = `${import.meta.dir}/../src/cli/main.ts`;
const gives =
  (expected: string, ...argv: string[]) =>
  async () =>
    (await rawSpawn(argv, { cwd })) === expected;

await race(
  "Whole processes",
  {
    "an empty Bun script": gives("", process.execPath, "empty.ts"),
    "safespawn check": gives("allowed\n", cli, "check", "grep -n hi a.txt | head"),
    "safespawn run": gives("hi\n", cli, "run", "cat a.txt"),
    ...(Bun.which("bwrap") && {
      "safespawn run --sandbox": gives("hi\n", cli, "run", "--sandbox", "cat a.txt"),
    }),
  },
  { calls: 5, expected: true },
);
