// What the policy adds to git's commonest commands, in a small repository and in a large one.
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";

import { raceFirstCalls, rawSpawn } from "./measure.js";
import { workspace } from "./workspace.js";

const LINES = ["git status --short", "git log --oneline -5", "git diff"];

/** 50,000 files in 2,500 folders, a committed hidden file, and 1,000 branches that are not packed. */
async function large(): Promise<string> {
  const cwd = workspace();
  for (let n = 0; n < 2500; n++) {
    mkdirSync(`${cwd}/lib/${n % 50}/${n}`, { recursive: true });
    for (let m = 0; m < 20; m++) writeFileSync(`${cwd}/lib/${n % 50}/${n}/module-${m}.ts`, `${m}\n`);
  }
  writeFileSync(`${cwd}/.npmrc`, "save-exact=true\n");
  const script = `git add . && git -c user.name=B -c user.email=b@example.com -c gc.auto=0 commit -qm more &&
    seq 1000 | sed 's|.*|create refs/heads/topic/& HEAD|' | git update-ref --stdin`;
  await rawSpawn(["bash", "-c", script], { cwd });
  return cwd;
}

for (const [size, cwd, calls] of [
  ["small", workspace(), 100] as const,
  ["large", await large(), 20] as const,
]) {
  appendFileSync(`${cwd}/src/m1.py`, "changed\n");
  // git compares the content of any file that is as new as its index.
  await Bun.sleep(1100);
  await rawSpawn(["git", "status"], { cwd });
  for (const line of LINES) {
    const place = `const cwd = ${JSON.stringify(cwd)}`;
    await raceFirstCalls(
      `${line} in a ${size} repository`,
      {
        "bash -c": {
          setup: `import { rawSpawn } from "./measure.ts"; ${place}`,
          call: `rawSpawn(["bash", "-c", "${line}"], { cwd })`,
        },
        safeRun: {
          setup: `import { safeRun } from "../src/line/index.ts"; import { definePolicy } from "../src/policy/index.ts";
            ${place}, policy = definePolicy({ roots: [cwd] })`,
          call: `safeRun("${line}", { cwd, policy }).then((result) => result.stdout)`,
        },
      },
      { rounds: 7, calls, expected: await rawSpawn(line.split(" "), { cwd }) },
    );
  }
}
