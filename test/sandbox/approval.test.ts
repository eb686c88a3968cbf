// A person's yes is honoured behind each enforcer, and opens no more than was asked.
import { afterEach, describe, expect } from "bun:test";
import { existsSync, readFileSync, symlinkSync } from "node:fs";

import { definePolicy } from "../../src/policy/index.js";
import { createSandbox } from "../../src/sandbox/index.js";
import { commandTool } from "../../src/tool.js";
import { approvalContract } from "../line/approval-contract.js";
import { MARKER, tree } from "../policy/tree.js";
import { git, isRunning, rejection, snapshot, testSandboxed as it } from "../support.js";
import { backstopSessions, testLandlocked } from "./backstop.js";

const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((each) => each.close())));

async function inSandbox(config, options) {
  const box = await createSandbox({ policy: definePolicy(config) });
  opened.push(box);
  return box.createSession(options);
}

describe("in a sandbox", () => approvalContract(inSandbox, it));

describe("under the default Landlock", () => approvalContract(backstopSessions(), testLandlocked));

testLandlocked("in the default tool, an approved line runs as on the check alone", async () => {
  for (const command of [
    "cat leak | tr A-Z a-z >../outside/lower; read x <../outside/lower; echo $x ../outside/*",
    "sh -c 'cat leak; echo e >&2; touch ../outside/made; exit 3'",
    "cd ../outside && [ -r secret ] && ls && grep -r MARK . && echo *",
    "echo ../outside/secret | xargs cat; diff <(cat leak) a.txt",
    "git init -q ../outside && git -C ../outside status -s && cd ../outside && git add -A && git status -s",
    "tar cf ../outside/t.tar b.txt && tar xvf ../outside/t.tar -C ../root-sibling",
    "cp -r ../outside copy; sed -i s/O/0/ ../outside/secret; find ../outside -type f | sort",
    "source ../root-sibling/secret",
    "nothing-of-this-name",
    "unset HOME; FOO=1 sh -c 'echo $FOO $HOME $TMPDIR; kill $$'; echo $?",
    "sh -c 'sleep 600' & kill $!; wait $!; echo $?",
  ]) {
    const outcomes = [];
    for (const sandbox of [false, undefined]) {
      const { base, root } = tree();
      await using tool = commandTool({ cwd: root, sandbox, approve: () => true });
      const text = (await tool.execute({ command })).replaceAll(base, "");
      const files = Object.keys(snapshot(base)).filter((name) => !name.includes(".git/"));
      outcomes.push({ command, text, files });
    }
    expect(outcomes[1]).toEqual(outcomes[0]);
  }
});

it("a yes widens the walls for that command alone", async () => {
  const { base, root } = tree();
  const session = await inSandbox({ capabilities: ["read", "exec"], roots: [root] }, { cwd: root });
  const line = "echo a >/tmp/a; cp /tmp/a new; sh -c 'touch other'; cat leak | wc -l; sh -c 'cat leak'";
  expect((await session.run(line, { approve: () => true })).stdout).toBe("1\n");
  expect([readFileSync(`${root}/new`, "utf8"), existsSync(`${root}/other`)]).toEqual(["a\n", false]);
  await session.run("echo b >../outside/b; cp b.txt ../outside/c", { approve: () => true });
  expect(Object.keys(snapshot(`${base}/outside`))).toEqual([MARKER, "b", "c", "secret"]);
});

it("what shows only beyond the walls is asked about in turn", async () => {
  const { base, root } = tree();
  git(`${base}/outside`, "init -q");
  const session = await inSandbox({ roots: [root] }, { cwd: root });
  expect((await session.run("git -C ../outside status -s secret", { approve: () => true })).stdout).toBe(
    "?? secret\n",
  );
  symlinkSync("../root-sibling/secret", `${base}/outside/onward`);
  const answers = [true, false];
  const error = await rejection(session.run("cat ../outside/onward", { approve: () => answers.shift() }));
  expect([error.name, error.stdout, answers]).toEqual(["PolicyError", "", []]);
});

testLandlocked("what an approved command leaves running is ended aloud", async () => {
  await using tool = commandTool({ cwd: tree().root, approve: () => true });
  const [, pid] = /^(\d+)\n.*left running was ended/.exec(
    await tool.execute({ command: "sh -c 'sleep 600 & echo $!'" }),
  );
  expect(isRunning(pid)).toBe(false);
});

it("a hidden file can be approved", async () => {
  const { root } = tree({ ".env": "A=1\n" });
  const session = await inSandbox({ roots: [root] }, { cwd: root, approve: () => true });
  expect((await session.run("cat .env; read x <.env; echo $x")).stdout).toBe("A=1\nA=1\n");
});

it("an approved command reaches the network", async () => {
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("served") });
  const { root } = tree();
  const session = await inSandbox({ roots: [root] }, { cwd: root, approve: () => true });
  // A name that is not known to be the loopback, which needs no capability.
  const line = `curl -s --noproxy '*' --resolve own.test:${server.port}:127.0.0.1 http://own.test:${server.port}`;
  expect((await session.run(line)).stdout).toBe("served");
});

it("nobody is asked a question whose yes could not be honoured", async () => {
  const { root } = tree({ ".git/HEAD": "" });
  const asked = [];
  const approve = (decision) => (asked.push(decision), true);
  const session = await inSandbox({ capabilities: ["read", "write"], roots: [root] }, { cwd: root, approve });
  for (const line of ["cd ../outside", "touch .git/config"]) {
    expect((await rejection(session.run(line))).name).toBe("PolicyError");
  }
  expect(asked).toEqual([]);
});

it("an approved command is stopped with its line", async () => {
  const { root } = tree();
  const session = await inSandbox({ roots: [root] }, { cwd: root, approve: () => true });
  const controller = new AbortController();
  const result = await session.run("tail -f leak", {
    signal: controller.signal,
    onOutput: () => controller.abort(),
  });
  expect(result).toMatchObject({ killed: "abort", stdout: `${MARKER}\n` });
  expect(Bun.spawnSync(["pgrep", "-xf", "tail -f leak"]).exitCode).toBe(1);
});
