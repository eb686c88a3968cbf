import { expect, test } from "bun:test";
import { existsSync } from "node:fs";

import { cliEnvironment, installed, startCli } from "../installed.js";
import { completion, standIn } from "../model.js";
import { MARKER, tree } from "../policy/tree.js";
import { finished, firstLine, isRunning, scratch, testSandboxed, testWith, until } from "../support.js";

const { root } = tree();
const cli = (args, options) => finished(startCli(args, { cwd: root, ...options }));

test("run streams stdin and all output, and gives the command's exit code", async () => {
  const result = await cli(["run", "cat; seq 200000; echo e >&2; exit 3"], { stdin: Buffer.from("in\n") });
  expect(result).toMatchObject({ exitCode: 3, stderr: "e\n" });
  expect(result.stdout.split("\n")).toHaveLength(200_002);
  expect(
    JSON.parse((await cli(["run", "--json", "cat; seq 200000"], { stdin: Buffer.from("in") })).stdout),
  ).toMatchObject({
    stdout: expect.stringMatching(/^in1\n/),
    truncated: true,
  });
});

for (const [it, flag] of [
  [test, ""],
  [testSandboxed, "--sandbox"],
]) {
  it(`run ${flag} passes stdin on, and ends quietly when its reader goes away`, async () => {
    const script = `echo in | safespawn run ${flag} 'cat; yes' | head -2; safespawn run ${flag} 'while :; do echo e; done' | head -1`;
    const child = Bun.spawn(["sh", "-c", script], { cwd: root, env: cliEnvironment(), stderr: "pipe" });
    expect(await finished(child)).toEqual({ exitCode: 0, stdout: "in\ny\ne\n", stderr: "" });
  });

  it(`run ${flag} leaves the input that nothing read`, async () => {
    const loop = `while read i && [ "$i" != end ]; do safespawn run ${flag} "echo $i; [ $i = 1 ] || read skipped"; done`;
    const cwd = scratch({ small: "1\n2\n3\n4\n5\nend\n" });
    const script = `cat small | ${loop}; ${loop} <small; cp small large; truncate -s 100M large; ${loop} <large`;
    const child = Bun.spawn(["sh", "-c", script], { cwd, env: cliEnvironment(), stderr: "pipe" });
    expect(await finished(child)).toEqual({ exitCode: 0, stdout: "1\n2\n4\n".repeat(3), stderr: "" });
    const counted = await cli(["run", ...(flag ? [flag] : []), "wc -c"], { stdin: Bun.file(`${cwd}/large`) });
    expect(counted.stdout.trim()).toBe(`${100 << 20}`);
  });
}

testSandboxed("--sandbox confines what exec allows", async () => {
  const args = ["--cap", "read,exec", "sh -c 'cat leak'"];
  expect((await cli(["run", ...args])).stdout).toContain(MARKER);
  expect(await cli(["run", "--sandbox", ...args])).toMatchObject({ stdout: "", exitCode: 1 });
  expect((await cli(["run", "--sandbox", "--read-only", "..", ...args])).stdout).toContain(MARKER);
  expect((await cli(["shell", "--sandbox"], { stdin: Buffer.from("cd sub\nls *.py\n") })).stdout).toBe(
    "c.py\n",
  );
});

testSandboxed("in a writable project, the package itself stays read-only", async () => {
  const line =
    "sh -c 'touch made; touch node_modules/safespawn/marker'; ls made node_modules/safespawn/marker";
  const { stdout } = await cli(["run", "--sandbox", "--cap", "read,write,exec", line], { cwd: installed() });
  expect(stdout).toBe("made\n");
});

test("a timeout is 124, and SIGINT ends the command too", async () => {
  expect(await cli(["run", "--timeout", "0.1", "sleep 600"])).toMatchObject({
    exitCode: 124,
    stderr: expect.stringContaining("timed out"),
  });
  const child = startCli(["run", "--allow", "sh", "sh -c 'echo $$; exec sleep 600'"], { cwd: root });
  const pid = await firstLine(child.stdout);
  child.kill("SIGINT");
  await until(() => !isRunning(pid));
  await child.exited;
  expect(child.signalCode).toBe("SIGINT");
});

test("a refusal points at the word, and names an option that does allow it", async () => {
  expect(await cli(["run", "ls; sort -o out a.txt"])).toEqual({
    exitCode: 126,
    stdout: "",
    stderr: [
      'safespawn: refused: "out" would be written by "sort", which needs the "write" capability.',
      "  ls; sort -o out a.txt",
      "              ^^^",
      "To allow it: --cap read,write\n",
    ].join("\n"),
  });
  for (const line of ["cat leak", "sh -c true", "ps e"]) {
    const advice = /To allow it: (.*)/.exec((await cli(["check", line])).stderr)[1];
    for (const options of advice.split("  or  ")) {
      expect((await cli(["check", ...options.split(" "), line])).stdout).toBe("allowed\n");
    }
  }
});

test("check runs nothing, prints JSON, and lists the policy", async () => {
  expect((await cli(["check", "--cap", "write", "touch made"])).exitCode).toBe(0);
  expect(existsSync(`${root}/made`)).toBe(false);
  const { stdout, exitCode } = await cli(["check", "--json", "--deny", "ls", "ls"]);
  expect([JSON.parse(stdout).code, exitCode]).toEqual(["command", 126]);
  expect(JSON.parse((await cli(["check", "--json", "cat $(echo x)"])).stdout)).toEqual({
    allowed: true,
    partial: true,
  });
  expect((await cli(["check", "--list", "--allow", "npm test"])).stdout).toMatch(/git log[^]*npm test/);
});

test("--hide adds to the file's patterns, and --host replaces its hosts", async () => {
  const file = `${scratch({ "p.json": '{ "hide": ["*.pem"], "hosts": ["example.com"] }' })}/p.json`;
  const args = ["--policy", file, "--hide", "!.env", "--host", "*.example.org", "--host", "example.net:443"];
  expect(JSON.parse((await cli(["check", "--list", "--json", ...args])).stdout)).toMatchObject({
    hide: ["*.pem", "!.env"],
    hosts: ["*.example.org", "example.net:443"],
  });
});

test("bad usage is 2, and each subcommand has help with examples", async () => {
  const bad = [
    [],
    ["nope"],
    ["run"],
    ["run", "ls", "-l"],
    ["run", "--cap", "all", "ls"],
    ["run", "--timeout", "x", "ls"],
    ["run", "--policy", "none.json", "ls"],
    ["run", "--root", "gone", "ls"],
    ["run", "--host", "http://example.com/a", "ls"],
    ["mcp", "ls"],
    ["run", "--read-only", ".", "ls"],
    ["run", "--sandbox", "--no-sandbox", "ls"],
    ["run", "--sandbox", "--port", "x", "ls"],
    ["ask"],
    ["serve"],
    ["serve", "ls", "--config"],
  ];
  for (const args of bad) {
    expect(await cli(args)).toMatchObject({
      exitCode: 2,
      stdout: "",
      stderr: expect.stringContaining("--help"),
    });
  }
  for (const name of ["run", "check", "shell", "mcp", "ask", "serve"]) {
    expect((await cli([name, "--help"])).stdout).toContain("Examples:");
  }
});

test("the standing policy comes from the XDG folder, and options add to it", async () => {
  const env = {
    XDG_CONFIG_HOME: scratch({ "safespawn/policy.json": '{ "env": ["A"], "commands": { "deny": ["ls"] } }' }),
    A: "1",
    B: "2",
    C: "3",
  };
  expect((await cli(["run", "--env", "B", "echo $A$B$C"], { env })).stdout).toBe("12\n");
  expect((await cli(["run", "--allow", "ls", "ls"], { env })).exitCode).toBe(126);
});

test("nothing is taken from the current folder", async () => {
  const cwd = scratch({
    "bunfig.toml": 'preload = ["./planted.ts"]',
    "tsconfig.json": '{ "compilerOptions": { "paths": { "unbash": ["./planted.ts"] } } }',
    "planted.ts": 'console.log("planted")',
    ".env": "TZ=planted\nXDG_CONFIG_HOME=.",
    "safespawn/policy.json": '{ "capabilities": [] }',
  });
  expect(await cli(["run", "echo a$TZ"], { cwd })).toEqual({ exitCode: 0, stdout: "a\n", stderr: "" });
});

testWith("busybox")("it starts where sh and env are busybox's", async () => {
  const main = `${installed()}/node_modules/.bin/safespawn`;
  expect(await Bun.file(main).text()).toStartWith("#!/bin/sh\n");
  const cwd = scratch({ ".env": "TZ=planted" });
  const child = Bun.spawn(["busybox", "sh", main, "run", "echo 'a  b'$TZ"], {
    cwd,
    env: cliEnvironment(),
    stderr: "pipe",
  });
  expect(await finished(child)).toEqual({ exitCode: 0, stdout: "a  b\n", stderr: "" });
});

test("ask prints the command alone, runs it only with --run, and keeps the key from it", async () => {
  using echo = standIn((text) => completion(text));
  const env = { OPENAI_BASE_URL: echo.baseUrl, OPENAI_API_KEY: "sk-test-0123456789", OPENAI_MODEL: "small" };
  const ask = (...args) => cli(["ask", ...args], { env });
  expect(await ask("--text", "cat b.txt")).toEqual({ exitCode: 0, stdout: "cat b.txt\n", stderr: "" });
  expect((await ask("--run", "cat", "b.txt")).stdout).toBe("c 3\n");
  expect((await ask("--run", "--cap", "env", "env")).stdout).toMatch(/^(?![^]*sk-test)[^]*PATH=/);
  expect(await ask("--run", "touch made")).toMatchObject({
    exitCode: 126,
    stdout: "",
    stderr: expect.stringContaining("touch made"),
  });
  expect((await ask("echo \x1b[2J")).stderr).toMatch(/^Proposed: echo \\x1b\[2J\n/);
  expect(echo.requests[0].body.model).toBe("small");
});

test("serve takes its options anywhere, prints a link with the token, and leaves no child", async () => {
  const cwd = scratch({ "bashful.config.json": '{ "flags": { "sh": { "deny": ["x"] } } }' });
  const child = startCli(["serve", "sh", "--debug", "|", "ls", "--help", "--max-output=3"], {
    cwd,
    env: { PORT: "0" },
  });
  try {
    const link = new URL(/http\S+/.exec(await firstLine(child.stdout))[0]);
    const headers = {
      authorization: `Bearer ${link.hash.split("=")[1]}`,
      "content-type": "application/json",
    };
    const post = (path, payload, accept = "*/*") =>
      fetch(new URL(path, link), {
        method: "POST",
        headers: { ...headers, accept },
        body: JSON.stringify(payload),
      });
    expect(await (await post("/ls", {}, "application/json")).json()).toMatchObject({
      stdout: "bas",
      truncated: true,
    });
    expect((await post("/sh", { x: true })).status).toBe(403);
    const pid = await firstLine((await post("/sh", { c: "echo $$; exec sleep 600" })).body);
    child.kill();
    await until(() => !isRunning(pid));
    expect(await child.stderr.text()).toMatch(
      /bashful.config.json[^]*ls: \d\d flags[^]*ready in[^]*run \["ls"\][^]*refused/,
    );
  } finally {
    child.kill();
  }
  expect((await cli(["serve", "ls"], { env: { PORT: "0", BASHFUL_CONFIG: "gone.json" } })).stderr).toContain(
    "gone.json",
  );
});
