import { race, raceFirstCalls, rawSpawn } from "./measure.js";
import { CALLERS } from "./tool-callers.js";
import { workspace } from "./workspace.js";

const cwd = workspace();

// The tool keeps its folder from call to call, so `cd` names it in full.
const LINES = [
  "grep -rn step_20 src/m1.py src/m2.py | head -5",
  "nl -ba src/m4.py | sed -n '10,40p'",
  `cd ${cwd}/src && ls -1 m1*; cd ..`,
  "cat src/m3.py",
  "wc -l src/m5.py",
];
const outputs = await Promise.all(LINES.map((line) => rawSpawn(["bash", "-c", line], { cwd })));

const RACES: Record<string, (keyof typeof CALLERS)[]> = {
  "The tool, on a mix of short lines": ["bash -c", "commandTool()", "sandbox: false"],
  "Through an MCP client, on the same mix": ["an MCP server on bash -c", "safespawn mcp"],
};

for (const [title, names] of Object.entries(RACES)) {
  const scripts = names.map((name) => ({
    setup: `import { CALLERS } from "./tool-callers.ts";
      const [name, cwd, lines, outputs] = ${JSON.stringify([name, cwd, LINES, outputs])};
      const call = await CALLERS[name](cwd)`,
    call: "call(lines[n % lines.length]).then((text) => text === outputs[n % lines.length])",
  }));
  await raceFirstCalls(title, Object.fromEntries(names.map((name, n) => [name, scripts[n]!])), {
    rounds: 5,
    expected: true,
  });

  const contenders: Record<string, () => Promise<boolean>> = {};
  for (const name of names) {
    const call = await CALLERS[name](cwd);
    let turn = 0;
    contenders[name] = async () => {
      const index = turn++ % LINES.length;
      return (await call(LINES[index]!)) === outputs[index];
    };
  }
  await race(`${title}, warm`, contenders, { rounds: 9, calls: 100, expected: true });
}
// The MCP servers end with their stdin.
process.exit();
