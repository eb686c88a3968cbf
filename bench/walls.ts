// What guarding the workspace costs in a large tree: once at the start, and then for each call.
import { mkdirSync, writeFileSync } from "node:fs";

import { safeRun } from "../src/line/index.js";
import { definePolicy } from "../src/policy/index.js";
import { createSandbox, type Sandbox } from "../src/sandbox/index.js";
import { race, rawSpawn, scratchFolder } from "./measure.js";

/** Ten files in each folder, and a hidden one in every 500th. */
async function repositoryOf(folders: number): Promise<string> {
  const root = scratchFolder();
  for (let n = 0; n < folders; n++) {
    const folder = `${root}/${Math.floor(n / 100)}/${n % 100}`;
    mkdirSync(folder, { recursive: true });
    for (let file = 0; file < 10; file++) writeFileSync(`${folder}/${file}.ts`, "");
    if (n % 500 === 0) writeFileSync(`${folder}/.env`, "secret");
  }
  await rawSpawn(["git", "init"], { cwd: root });
  return root;
}

const open = (root: string): Promise<Sandbox> =>
  createSandbox({ policy: definePolicy({ capabilities: ["read", "write", "exec"], roots: [root] }) });

const spawnIn = async (box: Sandbox, [cmd, ...args]: string[]): Promise<string> =>
  (await box.spawn({ cmd: cmd!, args, cwd: box.policy.config.roots[0]! })).stdout;

async function firstCall(root: string): Promise<string> {
  await using box = await open(root);
  return await spawnIn(box, ["sh", "-c", "cat 0/0/.env"]);
}

const [small, large] = [await repositoryOf(10), await repositoryOf(50_000)];
await race(
  "Start a sandbox, make one call and close it",
  {
    "find, over 500,000 files": () => rawSpawn(["find", large, "-name", "none"]),
    "500,000 files": () => firstCall(large),
    "100 files": () => firstCall(small),
  },
  { rounds: 5, expected: "" },
);

// The check looks through the whole tree for files that grep must skip.
const search = "grep -r secret .";
await race(
  `${search}, over 500,000 files`,
  {
    "bash -c": () => rawSpawn(["bash", "-c", `${search} --exclude=.env`], { cwd: large }),
    safeRun: async () => (await safeRun(search, { cwd: large })).stdout,
  },
  { rounds: 3, expected: "" },
);

await using smallBox = await open(small);
await using largeBox = await open(large);
for (const argv of [
  ["echo", "hi"],
  ["sh", "-c", "touch new && rm new"],
]) {
  await race(
    argv.join(" "),
    {
      "Bun.spawn": () => rawSpawn(argv, { cwd: small }),
      "100 files": () => spawnIn(smallBox, argv),
      "500,000 files": () => spawnIn(largeBox, argv),
    },
    { calls: 100 },
  );
}
