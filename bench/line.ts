import { checkLine, safeRun } from "../src/line/index.js";
import { definePolicy } from "../src/policy/index.js";
import { race, raceProcesses, rawSpawn } from "./measure.js";
import { workspace } from "./workspace.js";

const cwd = workspace();
const policy = definePolicy({ roots: [cwd] });

const LINES = [
  "ls src",
  "sed -n '10,40p' src/m1.py",
  "grep -n 'def step' src/m2.py",
  "cd src && cat m3.py",
  "nl -ba src/m4.py | sed -n '1,20p'",
  "grep -rn step_20 src | head -5",
  "find src -name '*.py' | sort | wc -l",
  "git status --short",
];

if (Bun.which("shfmt")) {
  let turn = 0;
  const next = (): string => LINES[turn++ % LINES.length]!;
  await race(
    "Checking a line",
    {
      checkLine: () => checkLine(next(), { policy, cwd }).allowed,
      "shfmt --to-json": async () =>
        "Type" in JSON.parse(await rawSpawn(["shfmt", "--to-json"], { stdin: Buffer.from(next()) })),
    },
    { rounds: 9, calls: 2000, expected: true },
  );
} else console.log("\nInstall shfmt to compare checkLine with it.");

for (const line of LINES) {
  await race(
    line,
    {
      safeRun: async () => (await safeRun(line, { policy, cwd })).stdout,
      "bash -c": () => rawSpawn(["bash", "-c", line], { cwd }),
      ...(!/[|&']/.test(line) && { "Bun.spawn": () => rawSpawn(line.split(" "), { cwd }) }),
      // Its own `ls` lists in another order.
      ...(!line.startsWith("ls") && { "Bun.$": () => Bun.$`${{ raw: line }}`.cwd(cwd).text() }),
    },
    { calls: 50 },
  );
}

const pipeline = "head -c 1000000000 /dev/zero | cat | wc -c";
const counted = (call: string): string => `if (Number(await ${call}) !== 1e9) throw new Error("lost bytes")`;
await raceProcesses(
  pipeline,
  {
    "bash -c": { timed: counted(`Bun.spawn(["bash", "-c", "${pipeline}"]).stdout.text()`) },
    safeRun: {
      setup: 'import { safeRun } from "../src/line/index.ts"',
      timed: counted(`safeRun("${pipeline}").then((r) => r.stdout)`),
    },
  },
  9,
);
