import { SandboxManager } from "@anthropic-ai/sandbox-runtime";

import { safeSpawn } from "../src/core/index.js";
import { definePolicy } from "../src/policy/index.js";
import { createSandbox } from "../src/sandbox/index.js";
import {
  type Contenders,
  expectEqual,
  race,
  raceProcesses,
  rawSpawn,
  report,
  scratchFolder,
} from "./measure.js";

const cwd = scratchFolder();
process.chdir(cwd);
const policy = definePolicy({ capabilities: ["read", "exec"] });
await using box = await createSandbox({ policy });

const bwrap = [
  "bwrap",
  "--unshare-all",
  "--die-with-parent",
  "--ro-bind",
  "/",
  "/",
  "--proc",
  "/proc",
  "--dev",
  "/dev",
];
const unconfined = { safeSpawn: async () => (await safeSpawn("echo", ["hi"])).stdout };
const confined = { "box.spawn": async () => (await box.spawn({ cmd: "echo", args: ["hi"] })).stdout };
await race("echo hi", { ...unconfined, ...confined }, { rounds: 30, calls: 100 });

const peers: Contenders = { "one bubblewrap a call": () => rawSpawn([...bwrap, "echo", "hi"]) };
if (Bun.which("socat") && Bun.which("rg")) {
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
  });
  peers["sandbox-runtime"] = async () =>
    rawSpawn(["sh", "-c", await SandboxManager.wrapWithSandbox("echo hi")]);
} else console.log("\nInstall socat and ripgrep to compare with sandbox-runtime.");
await race("echo hi, confined", { ...confined, ...peers }, { rounds: 9, calls: 30 });
await SandboxManager.reset();

const setup = 'import { createSandbox } from "../src/sandbox/index.ts"';
await raceProcesses("Start-up", { createSandbox: { setup, timed: "await createSandbox()" } }, 15);

const flood = (options: string) => ({
  setup: `${setup}; const box = await createSandbox(); let seen = 0`,
  timed: `await box.spawn({ cmd: "head", args: ["-c", "512000000", "/dev/zero"], ${options} })`,
});
await raceProcesses(
  "A child prints 512 MB: the host",
  { capped: flood(""), "with onOutput": flood("onOutput: (chunk) => seen += chunk.length") },
  3,
);

let seen = 0;
await box.spawn({
  cmd: "head",
  args: ["-c", "512000000", "/dev/zero"],
  onOutput: (chunk) => (seen += chunk.length),
});
expectEqual(seen, 512e6);
const { stdout } = await box.spawn({ cmd: "sh", args: ["-c", "grep VmHWM /proc/$PPID/status"] });
report("The helper, after all of that", {
  helper: { "peak MB": Math.round(Number(/\d+/.exec(stdout)![0]) * 0.001024) },
});
