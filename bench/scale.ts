// Each feature through each interface, at a usual size and at ten times that, beside bash.
import { mkdirSync, writeFileSync } from "node:fs";

import { serve } from "../src/http/index.js";
import { safeRun } from "../src/line/index.js";
import { definePolicy } from "../src/policy/index.js";
import { createSandbox } from "../src/sandbox/index.js";
import { commandTool } from "../src/tool.js";
import { race, raceProcesses, rawSpawn, scratchFolder } from "./measure.js";

const cwd = scratchFolder();
const policy = definePolicy({ roots: [cwd] });
await using box = await createSandbox({ policy });
await using server = await serve({ commands: ["wc", "expr"], port: 0, token: false });
const cli = `${import.meta.dir}/../src/cli/main.ts`;
const only = new RegExp(process.env["ONLY"] ?? "");

async function post(command: string, payload: object): Promise<string> {
  const headers = { "content-type": "application/json" };
  return (
    await fetch(server.url + command, { method: "POST", headers, body: JSON.stringify(payload) })
  ).text();
}

async function compare(
  title: string,
  line: string,
  { stdin, http }: { stdin?: Uint8Array; http?: () => Promise<string> } = {},
) {
  if (!only.test(title)) return;
  // One argument holds at most 128 KiB, so a long line reaches bash and the CLI on stdin.
  const isLong = line.length > 100_000;
  const options = { cwd, stdin: isLong ? Buffer.from(line) : stdin };
  await using tool = commandTool({ policy, cwd, stdin });
  const contenders = {
    bash: () => rawSpawn(isLong ? ["bash"] : ["bash", "-c", line], options),
    safeRun: async () => (await safeRun(line, { policy, cwd, stdin })).stdout,
    sandbox: async () => (await box.run(line, { cwd, stdin })).stdout,
    tool: () => tool.execute({ command: line }),
    CLI: () => rawSpawn(isLong ? [cli, "shell"] : [cli, "run", line], options),
    ...(http && { HTTP: http }),
  };
  await race(title, contenders, { rounds: 5 });
}

for (const count of [10_000, 100_000]) {
  mkdirSync(`${cwd}/${count}`);
  for (let n = 0; n < count; n++) writeFileSync(`${cwd}/${count}/${n}`, "");
  const words = Array.from({ length: count / 2 }, (_, n) => (n ? ["|", `${n}`] : ["0"]))
    .flat()
    .slice(0, count / 10 - 1);
  await compare(`${count / 10} arguments`, `expr '${words.join("' '")}'`, {
    http: () => post("expr", { _args: words }),
  });
  await compare(`A glob over ${count} files`, `echo ${count}/* | wc -w`);
  await compare(`xargs over ${count} names`, `find ${count} -type f | xargs cat | wc -c`);
  await compare(`find -exec over ${count} names`, `find ${count} -type f -exec cat {} + | wc -c`);
  await compare(`A heredoc of ${count / 100} kB`, `wc -c <<E\n${`${"x".repeat(49)}\n`.repeat(count / 5)}E\n`);
  await compare(
    `A loop of ${count / 5} steps`,
    `i=0; while [ $i -lt ${count / 5} ]; do i=$((i+1)); echo $i; done | tail -1`,
  );
  await compare(
    `while read over ${count / 5} lines`,
    `seq ${count / 5} | while read n; do echo "\${n%0}"; done | wc -c`,
  );
  writeFileSync(`${cwd}/lines`, "a line of a file\n".repeat(count / 5));
  await compare(
    `The same from a file of ${count / 5} lines`,
    "while read -r l; do n=$((n+1)); done < lines; echo $n; unset n",
  );
  await compare(
    `${count / 1000} jobs`,
    `for i in {1..${count / 1000}}; do expr $i >/dev/null & done; wait; echo $i`,
  );
  const stdin = Buffer.alloc(count * 100, "x");
  await compare(`${count / 10_000} MB of stdin`, "wc -c", {
    stdin,
    http: () => post("wc", { c: true, _stdin: stdin.toString() }),
  });
}

if (only.test("1 GB")) {
  await rawSpawn(["sh", "-c", "yes 'a line of some forty characters in a log' | head -c 1000000000 > big"], {
    cwd,
  });
  for (const line of ["tail -n 5 big", "sed -n '10,12p' big", "cat big | wc -l"]) {
    await compare(`1 GB: ${line}`, line);
  }

  const flood = "head -c 1000000000 /dev/zero";
  const inSession = (lines: string[]) => ({
    setup: 'import { createSession } from "../src/line/index.ts"; const session = createSession()',
    timed: `let cut; for (const line of ${JSON.stringify(lines)}) cut = (await session.run(line)).truncated || cut;
      if (!cut) throw new Error("no output")`,
  });
  await raceProcesses(
    "A job prints 1 GB",
    {
      "| cat >/dev/null": { timed: `await Bun.spawn(["sh", "-c", "${flood} | cat >/dev/null"]).exited` },
      "in the foreground": inSession([flood]),
      "as a job": inSession([`${flood} &`, "wait"]),
    },
    5,
  );
}
