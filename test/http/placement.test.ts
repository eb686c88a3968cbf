import { expect, test } from "bun:test";

import { git, scratch, testWith } from "../support.js";
import { start } from "./client.js";
import { DEMO } from "./tool.js";

const root = scratch({ "a.txt": "one:two\n", "sub/b.txt": "b\n", "sub/c.md": "c\n", link: "-> sub" });
git(root, "init -q", "add .", "-c user.name=T -c user.email=t@example.com commit -qm first");
Bun.spawnSync(["tar", "-cf", "a.tar", "a.txt"], { cwd: root });

for (const [command, payload, output] of [
  ["echo", { _args: "hi", n: true }, "hi"],
  ["seq", { _args: [9, 10], "equal-width": true }, "09\n10\n"],
  ["seq", { _args: [9, 10], w: true }, "09\n10\n"],
  ["gawk", { _args: ["{ print $2 }", "a.txt"], "field-separator": ":" }, "two\n"],
  ["awk", { _args: ["{ print $2 }", "a.txt"], F: ":" }, "two\n"],
  ["basename", { _args: "a.txt", suffix: ".txt" }, "a\n"],
  ["grep", { _args: ["--", "-*one", "a.txt"], count: true }, "1\n"],
  ["find", { _args: "link", L: true, type: "f", name: "*.md", print: true }, "link/c.md\n"],
  ["tar", { _args: ["tf", "a.tar"], "quoting-style": "c" }, '"a.txt"\n'],
  ["tar", { _args: "b.txt", create: true, file: "/dev/null", directory: "sub", verbose: true }, "b.txt\n"],
  ["git", { _args: ["log", "--format=%s"], p: true }, /^first\n\ndiff/],
  ["git", { _args: ["log", "--", "a.txt"], oneline: true }, /^\w+ first\n$/],
  ["git", { _args: ["grep", "two"], n: true }, "a.txt:1:one:two\n"],
  ["git", { _args: ["-C", "sub", "ls-files"], "full-name": true }, "sub/b.txt\nsub/c.md\n"],
  ["git", { _args: "ls-files", C: "sub", "no-pager": true }, "b.txt\nc.md\n"],
  ["git", { _args: ["grep", "two"], c: true }, "a.txt:1\n"],
  ["git", { _args: "rev-parse", "git-dir": true }, ".git\n"],
  ["git log -h", { _args: "a.txt", oneline: true }, /^\w+ first\n$/],
  ["xargs", { _args: "echo", n: 1, _stdin: "a b" }, "a\nb\n"],
  ["timeout", { _args: [60, "ls", "sub"], signal: "KILL", r: true }, "c.md\nb.txt\n"],
]) {
  const argv = command.split(" ");
  testWith(argv[0])(`${command} obeys ${JSON.stringify(payload)}`, async () => {
    await using server = await start({ commands: [argv], policy: { roots: [root] } });
    expect(await server.text(payload)).toEqual(output.test ? expect.stringMatching(output) : output);
  });
}

const FLAGS = "\n\nOptions:\n  -v, --verbose  Say more\n  -x  Exclude\n  --in F [F ...]  Inputs";
const COMMANDS = "\n\nCommands:\n  add   Add one\n  pool  Manage pools";

test.each([
  ["Usage: tool [options] FILE...", { _args: "a", v: true, other: true }, "-v a --other"],
  ["usage: tool -f file [-v] name", { _args: "a", v: true }, "-v a"],
  ["Usage: tool [options] FILE\nRuns a file of commands", { _args: "a", v: true }, "-v a"],
  ["No usage line.", { _args: "a", verbose: true }, "--verbose a"],
  ["usage: tool [-h] [--in F [F ...]] name", { _args: "a", in: "b" }, "a --in b"],
  ["Usage: tool FILE... [options]", { _args: ["a", "b"], v: true }, "a b -v"],
  ["Usage: tool ACTION [options] FILE", { _args: ["a", "b"], v: true }, "a -v b"],
  ["Usage: tool [-options] [archive list] [-xi list]", { _args: "a", x: true, v: true }, "-v a -x"],
  [`Usage: tool [OPTIONS] COMMAND${COMMANDS}`, { _args: ["add", "a"], verbose: true }, "add --verbose a"],
  [
    `Usage: tool [OPTIONS] COMMAND${COMMANDS}`,
    { _args: ["pool", "ls"], v: true, all: true },
    "pool ls -v --all",
  ],
  [
    `Usage: tool [OPTIONS] COMMAND${COMMANDS}`,
    { _args: ["plugin", "a"], verbose: true },
    "plugin a --verbose",
  ],
])("a program outside the catalogue is read from its help: %j %j", async (usage, payload, args) => {
  const folder = scratch({
    help: usage + FLAGS,
    tool: '#!/bin/sh\nif [ "$1" = --help ]; then cat "${0%/*}/help"; else printf %s "$*"; fi',
  });
  await using server = await start({ commands: [`${folder}/tool`] });
  expect(await server.text(payload)).toBe(args);
});

test("no flag parts the words that a rule names", async () => {
  const policy = { capabilities: ["read"], commands: { allow: [`${DEMO} show`] } };
  await using server = await start({ policy });
  expect(await server.text({ _args: ["show", "a"], silent: true })).toBe("[show][--silent][a]");
});
