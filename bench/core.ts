import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { execa } from "execa";
import nanoSpawn from "nano-spawn";
import { x } from "tinyexec";

import { safeSpawn } from "../src/core/index.js";
import { race, raceFirstCalls, raceProcesses, rawSpawn } from "./measure.js";

const { signal } = new AbortController();
const small = {
  "Bun.spawn": () => rawSpawn(["echo", "hi"]),
  safespawn: async () => (await safeSpawn("echo", ["hi"], { allowList: ["echo"], signal })).stdout,
  child_process: async () => (await promisify(execFile)("echo", ["hi"])).stdout,
  tinyexec: async () => (await x("echo", ["hi"])).stdout,
  "nano-spawn": async () => `${(await nanoSpawn("echo", ["hi"])).stdout}\n`,
  execa: async () => `${(await execa("echo", ["hi"])).stdout}\n`,
};
await race("echo hi, one at a time", small, { rounds: 30, calls: 100, expected: "hi\n" });
await race("echo hi, 32 at a time", small, { rounds: 18, calls: 320, atOnce: 32, expected: "hi\n" });

const CORE = "../src/core/index.ts";
const IMPORT = `import { safeSpawn } from "${CORE}"`;
const RAW = 'import { rawSpawn } from "./measure.ts"';

await raceFirstCalls(
  "echo hi",
  {
    "Bun.spawn": { setup: RAW, call: 'rawSpawn(["echo", "hi"])' },
    safespawn: { setup: IMPORT, call: '(await safeSpawn("echo", ["hi"], { allowList: ["echo"] })).stdout' },
    tinyexec: { setup: 'import { x } from "tinyexec"', call: '(await x("echo", ["hi"])).stdout' },
    execa: { setup: 'import { execa } from "execa"', call: '(await execa("echo", ["hi"])).stdout + "\\n"' },
  },
  { expected: "hi\n" },
);

const FLOOD = ["-c", "512000000", "/dev/zero"];
const flood = (keep: "head" | "tail") => async () => (await safeSpawn("head", FLOOD, { keep })).exitCode;
await race(
  "A child prints 512 MB, against a shell's pipe",
  {
    "| cat >/dev/null": () => Bun.spawn(["sh", "-c", `head ${FLOOD.join(" ")} | cat >/dev/null`]).exited,
    "safespawn, head": flood("head"),
    "safespawn, tail": flood("tail"),
  },
  { expected: 0 },
);

function printing(bytes: number, ours: Record<string, { options: string; kept: number }>) {
  const argv = `"head", ["-c", "${bytes}", "/dev/zero"]`;
  const script = (setup: string, call: string, kept = bytes) => ({
    setup,
    timed: `if ((await ${call}).stdout.length < ${kept}) throw new Error("lost output")`,
  });
  const guarded = Object.entries(ours).map(([name, { options, kept }]) => [
    name,
    script(IMPORT, `safeSpawn(${argv}, ${options})`, kept),
  ]);
  return {
    ...Object.fromEntries(guarded),
    "Bun.spawn": script("", `Bun.spawn([${argv}].flat()).stdout.text().then((stdout) => ({ stdout }))`),
    child_process: script(
      'import { execFile } from "node:child_process"; import { promisify } from "node:util"',
      `promisify(execFile)(${argv}, { maxBuffer: Infinity })`,
    ),
    tinyexec: script('import { x } from "tinyexec"', `x(${argv})`),
    "nano-spawn": script('import spawn from "nano-spawn"', `spawn(${argv})`),
    execa: script('import { execa } from "execa"', `execa(${argv}, { maxBuffer: Infinity })`),
  };
}

const keeps = ["head", "tail", "ends"].map((keep) => [
  `safespawn, ${keep}`,
  { options: `{ keep: "${keep}" }`, kept: 65_536 },
]);
await raceProcesses("A child prints 512 MB", printing(512e6, Object.fromEntries(keeps)), 3);

const whole = { safespawn: { options: "{ maxOutputBytes: Infinity }", kept: 64e6 } };
await raceProcesses("64 MB captured whole", printing(64e6, whole), 9);

const modules = { safespawn: CORE, tinyexec: "tinyexec", "nano-spawn": "nano-spawn", execa: "execa" };
const imports = Object.entries(modules).map(([name, path]) => [name, { timed: `await import("${path}")` }]);
await raceProcesses("Import", Object.fromEntries(imports), 31);
