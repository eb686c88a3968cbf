import { SandboxManager } from "@anthropic-ai/sandbox-runtime";

import { definePolicy } from "../src/policy/index.js";
import { createSandbox } from "../src/sandbox/index.js";
import {
  type Contenders,
  expectEqual,
  race,
  raceFirstCalls,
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
const confined = { "box.spawn": async () => (await box.spawn({ cmd: "echo", args: ["hi"] })).stdout };
await raceFirstCalls(
  "echo hi",
  {
    "raw Bun.spawn": { setup: 'import { rawSpawn } from "./measure.ts"', call: 'rawSpawn(["echo", "hi"])' },
    "box.spawn": {
      setup: `import { definePolicy } from "../src/policy/index.ts";
        import { createSandbox } from "../src/sandbox/index.ts";
        process.chdir(${JSON.stringify(cwd)});
        const box = await createSandbox({ policy: definePolicy(${JSON.stringify(policy.config)}) })`,
      call: 'box.spawn({ cmd: "echo", args: ["hi"] }).then(({ stdout }) => stdout)',
    },
  },
  { rounds: 9, calls: 250, expected: "hi\n" },
);
await race(
  "echo hi, warm",
  { "raw Bun.spawn": () => rawSpawn(["echo", "hi"]), ...confined },
  { rounds: 30, calls: 100 },
);

const spawners = { unconfined: policy, sandboxed: box };
const through = (call: (spawner: typeof box | typeof policy) => unknown): Contenders =>
  Object.fromEntries(Object.entries(spawners).map(([name, spawner]) => [name, () => call(spawner)]));
await race(
  "200 MB to onOutput",
  through(async (spawner) => {
    let seen = 0;
    const onOutput = (chunk: Uint8Array): void => void (seen += chunk.length);
    await spawner.spawn({ cmd: "head", args: ["-c", "200000000", "/dev/zero"], onOutput });
    return seen;
  }),
  { rounds: 7, expected: 200e6 },
);
for (const [kind, stdin] of Object.entries({ bytes: Buffer.alloc(50e6, "x"), text: "x".repeat(50e6) })) {
  await race(
    `50 MB of stdin, as ${kind}`,
    through(async (spawner) => Number((await spawner.spawn({ cmd: "wc", args: ["-c"], stdin })).stdout)),
    { rounds: 9, expected: 50e6 },
  );
}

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
