import { checkLine } from "../src/line/index.js";
import { definePolicy } from "../src/policy/index.js";
import { race, raceFirstCalls, raceProcesses, rawSpawn } from "./measure.js";
import { workspace } from "./workspace.js";

const cwd = workspace();
const policy = definePolicy({ roots: [cwd] });

const MIXES = {
  "Showing part of a file": [
    "sed -n '10,40p' src/m1.py",
    "nl -ba src/m4.py | sed -n '10,40p'",
    "head -n 30 src/m2.py",
    "tail -n 30 src/m3.py",
  ],
  "A mix of short lines": [
    "grep -n step src/m1.py src/m2.py | head -5",
    "nl -ba src/m4.py | sed -n '10,40p'",
    "cd src && ls",
    "cat src/m3.py",
    "wc -l src/m5.py",
  ],
};
/** These start programs, so the system's cost of that bounds what can be gained. */
const SINGLES = [
  "ls src",
  "grep -rn step_20 src | sort | head -5",
  "find src -name '*.py' | sort | wc -l",
  "git status --short",
];
const LINES = [...Object.values(MIXES).flat(), ...SINGLES];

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

/** Source for a function `run` from a line to its output, for each contender. */
const RUNNERS = {
  safeRun: `const [{ safeRun }, { definePolicy }] = [await import("../src/line/index.ts"), await import("../src/policy/index.ts")];
    const policy = definePolicy({ roots: [cwd] }), run = async (line) => (await safeRun(line, { policy, cwd })).stdout`,
  "bash -c": `const { rawSpawn } = await import("./measure.ts"), run = (line) => rawSpawn(["bash", "-c", line], { cwd })`,
  // Under Bun it cannot read a real file unless its own guards are off.
  "just-bash": `const { Bash, ReadWriteFs } = await import("just-bash");
    const bash = new Bash({ fs: new ReadWriteFs({ root: cwd }), cwd: "/", defenseInDepth: false }), run = async (line) => (await bash.exec(line)).stdout`,
};

async function compare(title: string, lines: string[], names: (keyof typeof RUNNERS)[]): Promise<void> {
  const outputs = await Promise.all(lines.map((line) => rawSpawn(["bash", "-c", line], { cwd })));
  // just-bash sorts names in another order than the C locale, so lines are compared as sets.
  const call = "run(lines[n % lines.length]).then((text) => sorted(text) === outputs[n % lines.length])";
  const setup = `const sorted = (text) => text.split("\\n").sort().join(), [cwd, lines] = ${JSON.stringify([cwd, lines])};
    const outputs = ${JSON.stringify(outputs)}.map(sorted);`;
  const scripts = Object.fromEntries(names.map((name) => [name, { setup: setup + RUNNERS[name], call }]));
  await raceFirstCalls(title, scripts, { rounds: 7, expected: true });
  await raceFirstCalls(title, scripts, { rounds: 3, warmUp: 1000, calls: 300, expected: true });
}

for (const [title, lines] of Object.entries(MIXES)) {
  await compare(title, lines, ["safeRun", "bash -c", "just-bash"]);
}
for (const line of SINGLES) await compare(line, [line], ["safeRun", "bash -c"]);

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
