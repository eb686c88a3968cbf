import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";

import { cliEnvironment, startCli } from "../installed.js";
import { finished, isRunning, REPO, scratch, until } from "../support.js";
import { CLIENTS, connect } from "./mcp-client.js";

const SLEEPER = "sh -c 'echo $$ > pid; exec sleep 600'";

async function sleeperIn(folder) {
  await until(() => existsSync(`${folder}/pid`) && readFileSync(`${folder}/pid`, "utf8").endsWith("\n"));
  return Number(readFileSync(`${folder}/pid`, "utf8"));
}

describe.each(CLIENTS)("with a client of %s", (kind) => {
  test("it lists the tool, keeps a session in the root, and marks a refusal as an error", async () => {
    const root = scratch({ "sub/a": "text\n" });
    await using mcp = await connect(["--root", root, "--timeout", "7"], { kind });
    const [tool] = (await mcp.client.listTools()).tools;
    expect(tool.description).toContain(root);
    expect(tool.inputSchema.properties.timeout.description).toContain("default 7, at most 7");
    await mcp.run("cd sub");
    expect(await mcp.run("cat a; false")).toEqual({ text: "text\n[exit code 1]", isError: false });
    expect(await mcp.run("touch b")).toEqual({
      text: expect.stringMatching(/^Refused.*write/),
      isError: true,
    });
    expect(await mcp.run(1)).toEqual({ text: expect.stringMatching(/^Invalid input/), isError: true });
  });

  test("a refusal goes to the person, even in the middle of a line, which runs once", async () => {
    const cwd = scratch();
    const questions = [];
    const actions = ["accept", "accept", "decline", "cancel"];
    const person = ({ message }) => (questions.push(message), { action: actions.shift(), content: {} });
    await using mcp = await connect([], { kind, person, cwd });
    expect(await mcp.run("echo $((++n)); $(echo touch) a; $(echo touch) b; echo $n")).toEqual({
      text: "1\n1\n",
      isError: false,
    });
    expect(questions[0]).toMatch(/"write" capability[^]*touch a/);
    for (const name of ["c", "d"]) expect((await mcp.run(`touch ${name}`)).isError).toBe(true);
    expect((await mcp.run("ls")).text).toBe("a\nb\n");
  });

  test("the person sees all that will run, and can allow a line or a session", async () => {
    const cwd = scratch();
    const questions = [];
    const scopes = ["line", "always", "once"];
    const person = ({ message }) => (
      questions.push(message),
      { action: "accept", content: { scope: scopes.shift() } }
    );
    await using mcp = await connect([], { kind, person, cwd });
    expect((await mcp.run("mkdir d && echo x >d/f && cp d/f d/g && cat d/g")).text).toBe("x\n");
    expect(questions).toEqual([expect.stringMatching(/mkdir d[^]*Also refused[^]*d\/f[^]*"cp" needs/)]);
    for (const name of ["a", "b"]) await mcp.run(`touch ${name}`);
    expect([questions.length, (await mcp.run("ls")).text]).toEqual([2, "a\nb\nd\n"]);
    scopes.push("once");
    expect((await mcp.run("A=1 sh <<'E'\necho $A #\x1b[2K\nE")).text).toBe("1\n");
    expect(questions[2]).toMatch(/Variables:\n +A=1\nInput:\n +echo \$A #\\x1b\[2K\n/);
  });

  test("cancellation stops the line", async () => {
    const cwd = scratch();
    await using mcp = await connect(["--allow", "sh"], { kind, cwd, person: () => ({ action: "decline" }) });
    const controller = new AbortController();
    const cancelled = mcp.run(SLEEPER, { signal: controller.signal }).catch(() => {});
    const pid = await sleeperIn(cwd);
    controller.abort();
    await cancelled;
    expect((await mcp.run("echo $?")).text).toBe("130\n");
    expect(isRunning(pid)).toBe(false);
  });
});

test("a closed stdin ends the server and what it runs", async () => {
  const cwd = scratch();
  const argv = [`${REPO}/src/cli/main.ts`, "mcp", "--allow", "sh"];
  const child = Bun.spawn(argv, { cwd, env: cliEnvironment(), stdin: "pipe", stderr: "pipe" });
  const clientInfo = { name: "agent", version: "1" };
  const requests = [
    { method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } },
    { method: "tools/call", params: { name: "run_command", arguments: { command: SLEEPER } } },
  ];
  for (const [id, request] of requests.entries()) {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...request })}\n`);
  }
  await child.stdin.flush();
  const pid = await sleeperIn(cwd);
  await child.stdin.end();
  expect(await finished(child)).toMatchObject({ exitCode: 0, stderr: "" });
  expect(isRunning(pid)).toBe(false);
});

test("without the SDK, it gives the command that installs it", async () => {
  expect(await finished(startCli(["mcp"], { cwd: scratch() }))).toEqual({
    exitCode: 1,
    stdout: "",
    stderr: expect.stringContaining("bun add @modelcontextprotocol/server"),
  });
});
