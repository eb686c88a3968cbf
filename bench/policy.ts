import { writeFileSync } from "node:fs";

import { definePolicy } from "../src/policy/index.js";
import {
  expectEqual,
  median,
  race,
  raceProcesses,
  rawSpawn,
  report,
  round,
  scratchFolder,
} from "./measure.js";

const cwd = scratchFolder();
writeFileSync(`${cwd}/a.txt`, "hi\n");
const policy = definePolicy({ roots: [cwd] });

function microseconds(argv: string[], calls: number): number {
  const samples = Array.from({ length: 9 }, () => {
    const started = performance.now();
    for (let call = 0; call < calls; call++) expectEqual(policy.check(argv, { cwd }).allowed, true);
    return ((performance.now() - started) * 1000) / calls;
  });
  return round(median(samples));
}

const short = [
  "echo hi",
  "grep -rn TODO a.txt",
  "sed -n 1,20p a.txt",
  "find . -name *.py -exec grep -l x {} +",
  "git log --oneline -5",
];
const long = [1000, 10_000, 100_000].map((count) => [
  "cat",
  ...Array.from({ length: count }, (_, n) => `f${n}`),
]);
report("policy.check", {
  ...Object.fromEntries(short.map((line) => [line, { µs: microseconds(line.split(" "), 2000) }])),
  ...Object.fromEntries(long.map((argv) => [`cat, ${argv.length - 1} files`, { µs: microseconds(argv, 1) }])),
});

await race(
  "cat a.txt",
  {
    "Bun.spawn": () => rawSpawn(["cat", "a.txt"], { cwd }),
    "policy.spawn": async () => (await policy.spawn({ cmd: "cat", args: ["a.txt"], cwd })).stdout,
  },
  { rounds: 30, calls: 100 },
);

const imports = ["core", "policy", "line"].map((layer) => [
  layer,
  { timed: `await import("../src/${layer}/index.ts")` },
]);
await raceProcesses("Import", Object.fromEntries(imports), 21);
