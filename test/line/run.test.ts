import { describe, expect, test } from "bun:test";

import { createSession, safeRun } from "../../src/line/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { tree } from "../policy/tree.js";
import { openDescriptors, rejection, until } from "../support.js";
import { lineContract } from "./contract.js";

describe("the line contract", () =>
  lineContract((config) => (line, options) => safeRun(line, { ...options, policy: definePolicy(config) })));

test("the default policy is read-only inside cwd", async () => {
  const { root } = tree();
  expect((await safeRun("cat b.txt", { cwd: root })).stdout).toBe("c 3\n");
  expect((await rejection(safeRun("cat ../b.txt", { cwd: `${root}/sub` }))).code).toBe("path");
  expect((await rejection(safeRun("ls", { cwd: `${root}/gone` }))).message).toContain("does not exist");
  expect((await rejection(safeRun("ls", { policy: {} }))).message).toContain('"policy"');
});

test("a session keeps the folder, the variables and $?, and runs its lines in order", async () => {
  const { root } = tree();
  const session = createSession({ cwd: root });
  const results = await Promise.allSettled(
    ["sleep 0.05; cd sub; x=1; false", "echo $? $x; ls", "cd ../..", "exit 3", "cat ../b.txt"].map((line) =>
      session.run(line),
    ),
  );
  expect(results.map(({ value, reason }) => value?.stdout ?? reason.code)).toEqual([
    "",
    "1 1\nc.py\ninner\n",
    "path",
    "",
    "c 3\n",
  ]);
  expect(session.cwd).toBe(`${root}/sub`);
});

test("an exported variable is judged when a program would see it", async () => {
  const session = createSession({ cwd: tree().root });
  expect((await session.run("export NAME=1 LC_ALL=C; echo $NAME")).stdout).toBe("1\n");
  expect((await rejection(session.run("ls"))).reason).toContain('"NAME"');
  expect((await session.run("unset NAME; ls b.txt")).stdout).toBe("b.txt\n");
});

test("a destructive command is not put to approve", async () => {
  const { root, policy } = tree();
  const approve = () => Promise.reject(new Error("asked"));
  // The command could not be reached even if it were let through.
  expect(
    (await rejection(safeRun("mkdir x; exit; mkfs.none", { cwd: root, policy: policy(), approve }))).code,
  ).toBe("destructive");
});

test("lines leave no descriptor behind, however they end", async () => {
  const cwd = tree().root;
  const before = openDescriptors();
  const lines = [
    "cat <a.txt | wc <<<x",
    "diff <(yes) <(sleep 9)",
    "f=leak; yes | cat <(yes) $f",
    "echo <nope",
    "yes | xargs -P3 -n1 sleep",
  ];
  await Promise.allSettled(
    lines.flatMap((line) => [1, 2, 3].map(() => safeRun(line, { cwd, timeoutMs: 100, stdin: "x" }))),
  );
  await rejection(safeRun("x=$(yes)", { cwd }));
  await until(() => openDescriptors() <= before);
  expect(openDescriptors()).toBeLessThanOrEqual(before);
});

test("no pattern takes exponential time", async () => {
  const line = `x=$(printf %0200000d 0); p=${"*0".repeat(30)}*1; echo \${x##$p} \${x%$p} \${x//$p} \${x%0} | wc -c`;
  expect((await safeRun(line, { cwd: tree().root })).stdout.trim()).toBe("800003");
});
