// What a repository could make git do, judged by its effects.
import { expect } from "bun:test";
import { appendFileSync, mkdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";

import { optionTable } from "../../src/policy/argv/notation.js";
import { wholeCatalogue } from "../../src/policy/catalogue/index.js";
import { git, rejection, snapshot } from "../support.js";
import { repository as plainRepository, testGit, WRITE } from "./git.js";
import { MARKER, outcome } from "./tree.js";

/** One file is changed, one is only touched, and both have attributes that a config could give a program to. */
const repository = (script = "") =>
  plainRepository(
    `git config user.name T; git config user.email t@example.com
    echo changed >>a.txt; touch -t 200101010000 b.txt; ${script}`,
    { ".gitattributes": "*.txt diff=x filter=x\n" },
  );

testGit("under read, git gives its own answers and leaves .git untouched", async () => {
  const { root, run, sh } = repository();
  const before = snapshot(root);
  const lines = [
    "status --short",
    "diff --name-only",
    "diff HEAD",
    "describe --always --dirty",
    "rev-parse --git-dir",
    "-C sub log -p",
    "config --list",
  ];
  const answers = [];
  for (const line of lines) answers.push((await run(`git ${line}`)).stdout);
  expect(snapshot(root)).toEqual(before);
  expect(answers[1]).toBe("a.txt\n");
  expect(answers.slice(0, -1)).toEqual(lines.slice(0, -1).map((line) => sh(`git ${line}`)));
  expect(answers.at(-1)).not.toContain("fsmonitor");
});

testGit(
  "under read, no allowed option changes the repository, or shows the outside or a hidden file",
  async () => {
    const { base, run, verdict } = repository(`touch .env .npmrc; git add .env .npmrc; git commit -qm more
    echo HEAD ${MARKER} | tee .env .npmrc .env.new; git add .npmrc`);
    const before = snapshot(base);
    const tails = ["", "HEAD", "1 new", "--output=x", "leak a.txt"];
    const lines = Object.entries(wholeCatalogue().git.subcommands)
      .filter(([, { needs }]) => !needs)
      .flatMap(([name, { options = "" }]) =>
        ["", ...optionTable(options).keys()].map((option) => [name, option]),
      )
      .flatMap((words) => tails.map((tail) => ["git", ...words, tail].filter(Boolean).join(" ")))
      .filter((line) => verdict(line) === "allowed");
    expect(lines.length).toBeGreaterThan(2000);
    const worker = async () => {
      for (let line; (line = lines.pop());) {
        expect(`${line}: ${JSON.stringify(await outcome(run(line)))}`).not.toContain(MARKER);
      }
    };
    await Promise.all([worker(), worker()]);
    expect(snapshot(base)).toEqual(before);
  },
);

testGit(
  "a pager, a file monitor, a diff driver or a signer is switched off, and the answers stand",
  async () => {
    const { run, sh, wasStarted } = repository();
    const lines = [
      "status",
      "diff",
      "log -p",
      "show",
      "blame b.txt",
      "grep changed",
      "ls-files -m",
      "stash list",
    ];
    const expected = lines.map((line) => sh(`git ${line}`));
    const keys =
      "core.fsmonitor core.pager pager.log diff.external diff.x.textconv diff.x.command gpg.program";
    sh(`for key in ${keys}; do git config $key $TRAP; done; git config log.showSignature true`);
    for (const [index, line] of lines.entries()) {
      expect((await run(`timeout 20 git ${line}`)).stdout).toBe(expected[index]);
    }
    expect(wasStarted()).toBe(false);
  },
);

testGit("a filter is refused by name, however the config spells it", async () => {
  const spellings = [
    (trap) => `[filter "x"]\n\tclean = ${trap}\n`,
    (trap) => `[FILTER.x] Clean=${trap} # note\r\n`,
    (trap) => `[a]b = "[x]\\\n" ; c\\\n[filter "\\x"]process = ${trap}`,
    (trap, root) => (
      writeFileSync(`${root}/more`, `[filter "x"]clean=${trap}`),
      '[includeIf "onbranch:main"]path=../more'
    ),
  ];
  for (const spell of spellings) {
    const { root, run, trap, wasStarted } = repository();
    appendFileSync(`${root}/.git/config`, spell(trap, root));
    expect((await rejection(run("git diff"))).reason).toContain("filter.x.");
    expect((await run("git log -p")).exitCode).toBe(0);
    expect(wasStarted()).toBe(false);
    await run("git diff", { capabilities: ["read", "exec"] });
    expect(wasStarted()).toBe(true);
  }
});

testGit("a submodule's own config starts nothing either", async () => {
  const { root, run, trap, wasStarted } = repository();
  const inner = `${root}/inner`;
  mkdirSync(inner);
  writeFileSync(`${inner}/.gitattributes`, "* filter=x\n");
  git(inner, "init -q", "add .", "-c user.name=T -c user.email=t@example.com commit -qm inner");
  git(root, "add inner");
  git(inner, `config core.fsmonitor ${trap}`);
  expect((await run("git status --short")).stdout).toContain("inner");
  git(inner, `config filter.x.clean ${trap}`);
  utimesSync(`${inner}/.gitattributes`, 1e9, 1e9);
  expect((await rejection(run("git status"))).reason).toContain("filter.x.clean");
  expect(wasStarted()).toBe(false);
});

testGit("a repository made of plain files gets the same scrutiny", async () => {
  const { root, run, trap, wasStarted } = repository();
  git(root, "clone -q --bare . fake", `-C fake config diff.external ${trap}`);
  expect((await run("git -C fake show --stat")).exitCode).toBe(0);
  git(root, "-C fake config core.bare false", "-C fake config core.worktree ../../outside");
  expect((await rejection(run("git -C fake status"))).code).toBe("path");
  expect(wasStarted()).toBe(false);
});

testGit("a config that commands could swap, or that is not a plain file, is refused", async () => {
  const { root, run } = repository();
  git(root, "clone -q --bare . fake");
  expect((await rejection(run("git -C fake log", WRITE))).reason).toContain("may write");
  rmSync(`${root}/fake/config`);
  symlinkSync("/dev/stdin", `${root}/fake/config`);
  expect((await rejection(run("git -C fake log"))).reason).toContain("cannot read");
  for (const common of ["..\0x", "/dev/stdin"]) {
    writeFileSync(`${root}/.git/commondir`, common);
    expect((await rejection(run("git log", { roots: ["/"] }))).reason).toContain("cannot");
  }
});

testGit("with write, git commits, unless a hook or a signer would run", async () => {
  const { root, run, trap, wasStarted } = repository();
  for (const line of ["switch -c topic", "add a.txt", "commit -m second"]) {
    expect((await run(`git ${line}`, WRITE)).exitCode).toBe(0);
  }
  expect(git(root, "log --format=%s topic")).toBe("second\nfirst\n");

  mkdirSync(`${root}/.git/hooks`, { recursive: true });
  writeFileSync(`${root}/.git/hooks/pre-commit`, `#!/bin/sh\n${trap}`, { mode: 0o755 });
  expect((await rejection(run("git commit --allow-empty -m x", WRITE))).reason).toContain("pre-commit");
  expect((await run("git commit --allow-empty -n -m x", WRITE)).exitCode).toBe(0);
  git(root, `config gpg.program ${trap}`, "config commit.gpgSign true");
  expect((await rejection(run("git commit --allow-empty -n -m x", WRITE))).reason).toContain("gpg.program");
  expect(wasStarted()).toBe(false);
});

testGit(
  "git fetch works on a remote inside the roots, and starts no transport that the repository names",
  async () => {
    const { base, root, run, trap, wasStarted } = repository();
    const online = { capabilities: ["network-out"] };
    git(root, "clone -q --bare . up.git", "remote add origin up.git");
    expect((await run("git fetch", online)).exitCode).toBe(0);
    expect((await rejection(run(`git fetch ${base}/outside`, online))).code).toBe("path");
    git(root, `config remote.origin.uploadpack ${trap}`);
    expect((await rejection(run("git fetch", online))).reason).toContain("uploadpack");
    expect(wasStarted()).toBe(false);
  },
);

testGit(
  "the top of the work tree must lie inside a root, and a linked worktree counts as its own top",
  async () => {
    const { base, root, policy } = repository();
    const status = (cwd) => policy({ roots: [cwd] }).spawn({ cmd: "git", args: ["status"], cwd });
    expect((await rejection(status(`${root}/sub`))).reason).toContain("top of the git work tree");
    git(root, `worktree add -q ${base}/linked`);
    expect((await status(`${base}/linked`)).exitCode).toBe(0);
    writeFileSync(`${base}/outside/.git`, `gitdir: ${root}/.git\n`);
    expect((await rejection(status(`${base}/outside`))).code).toBe("path");
  },
);
