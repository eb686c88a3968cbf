import { expect, test } from "bun:test";

import { cliEnvironment, startCli } from "../installed.js";
import { tree } from "../policy/tree.js";
import { finished, testSandboxed, until } from "../support.js";

const { root } = tree();

function atTerminal(argv, env) {
  let screen = "";
  let read = 0;
  const terminal = { cols: 200, data: (_, bytes) => void (screen += Buffer.from(bytes)) };
  const child = Bun.spawn(argv, { cwd: root, env: cliEnvironment({ TERM: "xterm", ...env }), terminal });
  const text = () => Bun.stripANSI(screen).replaceAll("\r", "");
  return {
    child,
    raw: () => screen,
    /** Types keys, and waits until `expected` has newly appeared. */
    async type(keys, expected) {
      child.terminal.write(keys);
      await until(() => text().includes(expected, read)).catch(() =>
        expect(text().slice(read)).toContain(expected),
      );
      read = text().indexOf(expected, read) + expected.length;
    },
    [Symbol.dispose]() {
      child.kill();
      child.terminal.close();
    },
  };
}

test("at a terminal: state, history, continuation, refusals, input and Ctrl-C", async () => {
  using shell = atTerminal(["safespawn", "shell", "--prompt", "% "]);
  await shell.type("", "% ");
  await shell.type("cd sub; x=4\r", "\n% ");
  await shell.type("echo $((x++)) *.py\r", "4 c.py\n% ");
  await shell.type("\x1b[A\r", "5 c.py\n% ");
  await shell.type("for i in 1 2; do\r", "> ");
  await shell.type("echo n$i; done\r", "n1\nn2\n% ");
  await shell.type("touch new\r", "--cap read,write\n% ");
  expect(shell.raw()).toContain("\x1b[31m");
  await shell.type("echo go$x; head -1 | tr a b\r", "go6\n");
  await shell.type("aaa\r", "bbb\n% ");
  await shell.type("echo up$x; sleep 600; echo no\r", "up6\n");
  await shell.type("\x03", "% ");
  await shell.type("echo 'dropped\r", "> ");
  await shell.type("half\x03", "^C\n% ");
  await shell.type("echo $?\r", "130\n% ");
  await shell.type("caps\r", "Granted: read");
  await shell.type("elapsed\r", "s left");
  await shell.type("help\r", "Ctrl-D");
  await shell.type("exit 7\r", "");
  expect(await shell.child.exited).toBe(7);
});

test("Ctrl-Z stops a command together with safespawn, and fg continues both", async () => {
  using bash = atTerminal(["bash", "--norc", "-i"], { PS1: "% " });
  await bash.type("safespawn run 'echo $((6*7)); sed -u s/^/got:/'\r", "42\n");
  for (const word of ["one", "two"]) {
    await bash.type(`${word}\r`, `got:${word}`);
    await bash.type("\x1a", "Stopped");
    await bash.type("echo $((7*8))\r", "56\n");
    await bash.type("fg\r", "got:/'\n");
  }
  await bash.type("\x04", "% ");

  await bash.type("safespawn shell\r", "safespawn> ");
  await bash.type("\x1a", "Stopped");
  await bash.type("fg\r", "safespawn> ");
  await bash.type("echo $((8*9))\r", "72\n");
  await bash.type("exit\r", "% ");
});

test("the time limit ends it while it waits, and NO_COLOR is honoured", async () => {
  using shell = atTerminal(["safespawn", "shell", "--time-limit", "0.5"], { NO_COLOR: "1" });
  await shell.type("", "time limit");
  expect(await shell.child.exited).toBe(124);
  expect(shell.raw()).not.toContain("\x1b[31m");
});

test("it reads lines from a pipe, which commands do not eat", async () => {
  const lines = "\uFEFFcd sub\r\ncat\nrm c.py\ncat <<E\n$PWD\nE\nfalse";
  expect(await finished(startCli(["shell"], { cwd: root, stdin: Buffer.from(lines) }))).toEqual({
    stdout: `${root}/sub\n`,
    stderr: expect.stringContaining("refused"),
    exitCode: 1,
  });
});

for (const [it, flags] of [
  [test, []],
  [testSandboxed, ["--sandbox"]],
]) {
  it(`shell ${flags} ends quietly when its reader goes away`, async () => {
    for (const line of ["echo a", "cat b.txt", "seq 3 | sort", "help", "echo a >&2", "touch refused"]) {
      const script = `yes '${line}' | safespawn shell --time-limit 0 ${flags} 2>&1 | head -1; echo \${PIPESTATUS[1]}`;
      const child = Bun.spawn(["bash", "-c", script], { cwd: root, env: cliEnvironment(), stderr: "pipe" });
      expect((await finished(child)).stdout).toMatch(/^.+\n141\n$/);
    }
  });

  it(`shell ${flags} ends where bash would, and only there`, async () => {
    for (const line of [
      "false || exit 3",
      "if true; then exit 4; fi",
      "e=exit; $e",
      "(exit 5)",
      "exit 6 | cat",
      "echo exit",
    ]) {
      const options = { cwd: root, stdin: Buffer.from(`${line}\necho next $?\n`), stderr: "pipe" };
      expect(await finished(startCli(["shell", ...flags], options))).toEqual(
        await finished(Bun.spawn(["bash"], options)),
      );
    }
  });
}

test("the time limit ends a running line, and a pipe that stays open", async () => {
  for (const text of ["sleep 600\n", ""]) {
    const child = startCli(["shell", "--time-limit", "0.3"], { cwd: root, stdin: "pipe" });
    child.stdin.write(text);
    await child.stdin.flush();
    expect(await child.exited).toBe(124);
  }
});
