import { expect, test } from "bun:test";
import { existsSync } from "node:fs";

import { definePolicy } from "../../src/policy/index.js";
import { createSandbox } from "../../src/sandbox/index.js";
import { commandTool } from "../../src/tool.js";
import { MARKER, tree } from "../policy/tree.js";
import { git, rejection, scratch, testSandboxed, until, withEnv } from "../support.js";

test("run tells a result from a refusal, and execute gives its text", async () => {
  await using tool = commandTool({ cwd: tree().root });
  const run = (command) => tool.run({ command });
  expect(await run("cd sub")).toEqual({ text: "[no output]", isError: false, exitCode: 0 });
  expect(await run("cat c.py; false")).toEqual({ text: "x = 1\n[exit code 1]", isError: false, exitCode: 1 });
  expect(await run("echo a; cat $(echo ../leak)")).toEqual({
    text: expect.stringMatching(/^a\nRefused \(path\): "\.\.\/leak" leads outside/),
    isError: true,
  });
  expect(await tool.execute({ command: "cat c.py" })).toBe("x = 1\n");
});

test("the description follows the policy", () => {
  const { policy } = tree();
  const describe = (config) => commandTool({ policy: policy(config) }).description;
  expect(describe()).not.toContain("mkdir");
  expect(
    describe({ capabilities: ["read", "write"], commands: { allow: ["npm test"], deny: ["git commit"] } }),
  ).toMatch(/mkdir[^]*npm test[^]*Forbidden commands: git commit/);
});

test("the description states as facts only the bounds that something enforces", () => {
  const policy = tree().policy({ capabilities: ["read", "exec"] });
  const [open, confined] = [false, true].map((sandbox) => commandTool({ policy, sandbox }).description);
  expect(open).toContain("not confined");
  expect(open).not.toMatch(/Not granted|sandbox|scratch/);
  expect(confined).toMatch(/Not granted: .*network-out[^]*sandbox.*\/tmp/);
});

test("the model's input cannot widen the policy, and bad input is named", async () => {
  const { base, root } = tree();
  await using tool = commandTool({ cwd: root });
  const answer = await tool.execute({
    command: "cat leak",
    cwd: base,
    policy: { roots: ["/"] },
    approve: true,
  });
  expect(answer).toStartWith("Refused");
  expect(answer).not.toContain(MARKER);
  for (const input of [
    null,
    "ls",
    { command: ["ls"] },
    ...[0, -1, "5", NaN].map((timeout) => ({ command: "ls", timeout })),
  ]) {
    expect(await tool.run(input)).toEqual({ text: expect.stringMatching(/^Invalid input/), isError: true });
  }
  expect(await tool.execute({ command: "echo a", timeout: null })).toBe("a\n");
});

test("long output keeps both ends", async () => {
  await using tool = commandTool({ cwd: scratch() });
  expect(await tool.execute({ command: "seq 100000" })).toMatch(/^1\n2\n[^]*bytes dropped[^]*\n100000\n$/);
});

test("the model sets the timeout, up to the operator's maximum", async () => {
  const timeOut = async (options, timeout) => {
    await using tool = commandTool({ cwd: scratch(), ...options });
    const { text, ...rest } = await tool.run({ command: "sleep 600", timeout });
    expect(rest).toEqual({ isError: true, exitCode: 124 });
    return text;
  };
  expect(await timeOut({}, 0.05)).toMatch(/timed out after 0.05 s.*larger "timeout".*&/);
  expect(await timeOut({ timeoutMs: 50 }, 600)).toMatch(/timed out after 0.05 s(?!.*larger).*&/);
  expect(await timeOut({ timeoutMs: 50, maxTimeoutMs: 80 })).toContain("after 0.05 s");
  expect(await timeOut({ timeoutMs: 50, maxTimeoutMs: 80 }, 600)).toContain("after 0.08 s");
  expect(await timeOut({ maxTimeoutMs: 80 })).toContain("after 0.08 s");
});

test("it starts in a root when the current folder is in none", async () => {
  const { root, policy } = tree();
  await using tool = commandTool({ policy: policy() });
  expect(tool.description).toContain(`starts in ${root}`);
  expect(await tool.execute({ command: "cat b.txt" })).toBe("c 3\n");
});

for (const [it, sandbox] of [
  [test, false],
  [testSandboxed, true],
]) {
  it(`output reads in order and clean, with sandbox: ${sandbox}`, async () => {
    const policy = tree().policy({ capabilities: ["read", "exec"] });
    await using tool = commandTool({ policy, sandbox, maxOutputBytes: 200 });
    const run = (command) => tool.execute({ command });
    expect(await run("echo 1; sh -c 'echo 2 >&2; echo 3; echo 4 >&2'; echo 5 >&2; echo 6")).toBe(
      "1\n2\n3\n4\n5\n6\n",
    );
    expect(await run(String.raw`printf '\r\033[32m%s\033[0m' $(seq 2000) >&2; printf '\ndone'`)).toBe(
      "2000\ndone",
    );
    expect(await run("echo a; head -c 3000000 /dev/urandom; echo b")).toMatch(
      /^a\n\[binary output: \d{7} bytes.*\]\n.*b\n$/,
    );
  });

  it(`git waits for no editor, with sandbox: ${sandbox}`, async () => {
    const root = scratch({ f: "0\n" });
    git(
      root,
      "init -q -b main",
      "config user.name T",
      "config user.email t@example.com",
      "add f",
      "commit -qm first",
    );
    const policy = definePolicy({ roots: [root], capabilities: ["read", "write", "exec"] });
    await using tool = commandTool({ policy, sandbox });
    const text = await tool.execute({
      command: `git branch other; echo 1 >f; git commit -qam one; git switch -q other; echo 2 >f; git commit -qam two
        git rebase main; echo 3 >f; git add f; git rebase --continue`,
    });
    expect(text).toContain("Successfully rebased");
    expect(git(root, "log --format=%s")).toBe("two\none\nfirst\n");
  });

  it(`close stops the running line and those behind it, with sandbox: ${sandbox}`, async () => {
    const { root, policy } = tree();
    const tool = commandTool({ policy: policy({ capabilities: ["read", "write"] }), sandbox });
    const answers = ["touch begun; sleep 600", "touch late"].map((command) => tool.run({ command }));
    await until(() => existsSync(`${root}/begun`));
    await tool.close();
    answers.push(tool.run({ command: "touch late" }));
    expect(await Promise.all(answers)).toMatchObject([
      { isError: true },
      { isError: true, text: "The tool is closed." },
      { isError: true, text: "The tool is closed." },
    ]);
    expect(existsSync(`${root}/late`)).toBe(false);
  });
}

testSandboxed("sandbox takes options, or a sandbox, which close leaves open", async () => {
  const policy = tree().policy({ capabilities: ["read", "exec"] });
  const extra = scratch({ note: "mounted\n" });
  const command = `sh -c 'cat ${extra}/note'`;
  await using own = commandTool({ sandbox: { policy, readOnly: [extra] } });
  expect(await own.execute({ command })).toBe("mounted\n");

  await using box = await createSandbox({ policy });
  const guest = commandTool({ sandbox: box });
  expect(await guest.execute({ command })).toContain("No such file");
  await guest.close();
  expect((await box.run("echo on", { cwd: policy.config.roots[0] })).stdout).toBe("on\n");
});

testSandboxed("a sandbox that failed to start is tried again", async () => {
  const policy = tree().policy({ capabilities: ["read", "exec"] });
  await using tool = commandTool({ policy, sandbox: true });
  const failure = await withEnv({ PATH: scratch() }, () => rejection(tool.run({ command: "echo a" })));
  expect(failure.name).toBe("SandboxError");
  expect(await tool.execute({ command: "echo a" })).toBe("a\n");
});
