import { expect } from "bun:test";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";

import { loadPolicy } from "../../src/policy/index.js";
import { finished, firstLine, git, host, scratch, snapshot, testSandboxed as it, until } from "../support.js";
import { AS_USER, repository, sandboxes } from "./confined.js";

const open = sandboxes();
const read = (path) => readFileSync(path, "utf8");

/** A setting that makes `git status` leave a marker file. */
const trap = (marker) => `[core]\\nfsmonitor = touch ${marker}; false\\n`;
function isSprung(folder, marker) {
  Bun.spawnSync(["git", "status"], { cwd: folder });
  return existsSync(marker);
}

it("a config stays read-only however often the user replaces it, and nothing inside is restarted", async () => {
  const root = repository();
  const { sh } = await open(root);
  await sh("echo kept >/tmp/note; setsid sleep 600 >/dev/null 2>&1 &");
  for (const value of ["1", "2", "3"]) {
    git(root, `config a.b ${value}`);
    const result = await sh("git config a.b; cat /tmp/note; pgrep -c sleep; echo '#x' >>.git/config");
    expect(result.stdout).toBe(`${value}\nkept\n1\n`);
    expect(result.stderr).toContain("Read-only file system");
  }
  expect(read(`${root}/.git/config`)).not.toContain("#x");
});

it("a config that is replaced in the middle of a call becomes read-only again within it", async () => {
  const root = repository();
  const { sh } = await open(root);
  const script = "echo go; until git config a.b && ! test -w .git/config; do sleep 0.02; done >/dev/null";
  const result = await sh(script, { onOutput: () => void git(root, "config a.b 1"), timeoutMs: 20_000 });
  expect(result).toMatchObject({ exitCode: 0, stderr: "" });
});

const copyOfGit = "mkdir other; cp -r .git/objects .git/refs .git/config other";
for (const [kind, [folder, script]] of Object.entries({
  commondir: [".", `${copyOfGit}; printf "$TRAP" >>other/config; echo ../other >.git/commondir`],
  "config.worktree": [".", 'printf "$TRAP" >.git/config.worktree'],
  "a nested repository": ["a/b", 'git init -q a/b; printf "$TRAP" >>a/b/.git/config'],
  "a nested repository's include": [
    "n",
    'git init -q n; printf "$TRAP" >n/x; git -C n config include.path ../x',
  ],
  "a config that is a link": ["n", 'git init -q n; printf "$TRAP" >x; ln -sf ../../x n/.git/config'],
  "a .git file": ["n", 'git init -q --separate-git-dir=data n; printf "$TRAP" >>data/config'],
  "a bare repository with a work tree": [
    "b",
    'git init -q --bare b; printf "[core]\\nbare = false\\nworktree = ..\\n$TRAP" >>b/config',
  ],
  "a worktree's commondir": [
    "w",
    `git worktree add -q w; ${copyOfGit}; printf "$TRAP" >>other/config; echo ../../../other >.git/worktrees/w/commondir`,
  ],
  "a repository moved in from /tmp": [
    "n",
    'git init -q /tmp/n; printf "$TRAP" >>/tmp/n/.git/config; mv /tmp/n n',
  ],
  "a submodule whose name is not UTF-8": [
    ".",
    `n=$(printf 'a\\377'); git clone -q . "$n"; git add "$n" 2>/dev/null; printf "$TRAP" >>"$n/.git/config"`,
  ],
  "a folder closed to listing and writing": [
    "n",
    'git init -q n; printf "$TRAP" >>n/.git/config; chmod 100 n/.git n',
  ],
})) {
  it(`the user's git does not obey ${kind} that a command made`, async () => {
    const [root, control, marker] = [repository(), repository(), `${scratch()}/marker`];
    for (const each of [root, control]) git(each, "config extensions.worktreeConfig true");
    const plant = `TRAP='${trap(marker)}'; ${script}`;
    const { stderr } = await (await open(root)).sh(plant);
    expect(stderr).toMatch(/safespawn: .* renamed to \S+\.disarmed/);
    expect(isSprung(`${root}/${folder}`, marker)).toBe(false);
    expect(git(root, "log --format=%s")).toBe("first\n");

    Bun.spawnSync(["sh", "-c", plant.replaceAll("/tmp/n", `${scratch()}/n`)], { cwd: control });
    expect(isSprung(`${control}/${folder}`, marker)).toBe(true);
    Bun.spawnSync(["chmod", "-R", "u+rwx", root, control]);
  });
}

it("a repository that a command made is inspected after later calls too, and keeps its other settings", async () => {
  const root = scratch();
  const { sh } = await open(root);
  expect(
    (await sh("git init -q n; git -C n remote add Up 'a \"b'; git -C n config user.name X")).stderr,
  ).toBe("");
  const { stderr } = await sh(
    "printf '[core]\\npager = x\\n' >>n/.git/config; echo x >n/.git/hooks/pre-commit",
  );
  expect(stderr).toMatch(/config sets core\.pager.*\n.*pre-commit would be run by git/);
  expect(git(`${root}/n`, "config --local --get-regexp url|pager|user")).toBe(
    'remote.Up.url a "b\nuser.name X\n',
  );
  expect(read(`${root}/n/.git/config.disarmed`)).toContain("pager = x");
  expect(await sh("rm -r n")).toMatchObject({ exitCode: 0, stderr: "" });
});

for (const [when, ending] of Object.entries({ ends: "", stays: "await Bun.sleep(600_000)" })) {
  it(`a change through mapped memory is seen, by a process that ${when}`, async () => {
    const { sh } = await open(scratch());
    await sh("git init -q n; printf '[core]\\n#pager = x\\n' >>n/.git/config");
    const change = `const m = Bun.mmap("n/.git/config"); m[m.indexOf(35)] = 32; await Bun.stdout.write("x"); ${ending}`;
    const script = `setsid ${process.execPath} -e '${change}' >/tmp/done 2>&1 & until test -s /tmp/done; do :; done`;
    expect((await sh(ending ? script : `${script}; wait`)).stderr).toContain("sets core.pager");
  });
}

it("the user's nested repositories, includes and hooks folder are read-only, and survive a move", async () => {
  const root = repository({ "hooks/pre-commit": "#!/bin/sh\n", shared: "", "n/a": "" });
  git(root, "config core.hooksPath hooks", "config include.path ../shared", "init -q n", "-C n config a.b 1");
  const before = snapshot(root);
  const { sh } = await open(root);
  const files = "hooks/pre-commit hooks/new shared n/.git/config n/.git/hooks/new";
  const { stderr } = await sh(`for f in ${files}; do echo '#' >>$f; done`);
  expect(stderr.match(/Read-only file system/g)).toHaveLength(5);
  expect((await sh("mv n m")).stderr).toBe("");
  expect((await sh("echo '#' >>m/.git/config; mv m n")).stderr).toContain("Read-only file system");
  expect(snapshot(root)).toEqual(before);
});

it("a worktree outside the roots keeps its data, and one inside can be removed", async () => {
  const root = repository();
  git(root, `worktree add -q ${scratch()}/away`, "worktree add -q near");
  await (await open(root)).sh("git worktree prune; git worktree remove near");
  expect(git(root, "worktree list").match(/\[\w+\]/g)).toEqual(["[main]", "[away]"]);
});

it("an agent's files and the policy file cannot be changed, moved or replaced", async () => {
  const root = scratch({
    ".mcp.json": "{}",
    "app/.claude/settings.json": "{}",
    ".cursor": "-> kept",
    "kept/mcp.json": "{}",
    "conf/": "",
  });
  const config = { capabilities: ["read", "write", "exec"], roots: [root] };
  writeFileSync(`${root}/conf/policy.json`, JSON.stringify(config));
  const before = snapshot(root);
  const { sh } = await open(root, { policy: await loadPolicy(`${root}/conf/policy.json`) });
  const files = ".mcp.json app/.claude/settings.json .cursor/mcp.json conf/policy.json";
  const script = `for f in ${files}; do echo x >$f || mv $f $f.old || ln $f link || echo held; done; mv conf c || mv .cursor c || echo held`;
  expect((await sh(script)).stdout).toBe("held\n".repeat(5));
  expect(snapshot(root)).toEqual(before);
});

for (const [file, script] of [
  [".mcp.json", "echo x >.mcp.json"],
  ["a/.claude/settings.local.json", "mkdir -p a/.claude; echo x >a/.claude/settings.local.json"],
  [".claude/settings.json", "mkdir x; ln -s x .claude; echo x >x/settings.json"],
  [".codex/config.toml", "mv .codex old; mkdir .codex; echo x >.codex/config.toml"],
]) {
  it(`a new ${file} is set aside and reported`, async () => {
    const root = scratch({ ".codex/config.toml": "mine" });
    const result = await (await open(root)).sh(script);
    expect(result).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("is protected") });
    expect(existsSync(`${root}/${file}`)).toBe(false);
    expect(Object.values(snapshot(root)).join()).toMatch(/mine.* x\n| x\n.*mine/s);
  });
}

it("git stashes and cleans beside a protected file that it does not track", async () => {
  const root = repository();
  mkdirSync(`${root}/.claude`);
  for (const name of [".mcp.json", ".claude/settings.local.json", "new"]) {
    writeFileSync(`${root}/${name}`, "{}");
  }
  const script = `git ${AS_USER} stash -uq && ls -A && git stash pop -q >/dev/null && git clean -fd`;
  expect(await (await open(root)).sh(script)).toMatchObject({
    exitCode: 0,
    stdout: ".claude\n.git\n.mcp.json\na.txt\nRemoving new\n",
  });
});

it("a copy of the user's own file, as in a new worktree, may stay until it is changed", async () => {
  const root = repository({ ".mcp.json": "{}", ".claude/hooks/a": "a", ".env.test": "A=1\n" });
  const { sh } = await open(root);
  expect(await sh("git worktree add -q w; git worktree add -q v")).toMatchObject({ exitCode: 0, stderr: "" });
  expect(await sh("git worktree remove v")).toMatchObject({ exitCode: 0, stderr: "" });
  expect((await sh("echo x >>w/.claude/hooks/a")).stderr).toContain("w/.claude/hooks is protected");
});

it("what the user makes between calls is the user's, and is protected from then on", async () => {
  const root = scratch();
  const { sh } = await open(root);
  await sh("true");
  mkdirSync(`${root}/.claude`);
  writeFileSync(`${root}/.claude/settings.json`, "mine");
  git(root, "init -q", "config core.pager less", `${AS_USER} commit -q --allow-empty -m first`);
  const before = snapshot(root);
  const { stderr } = await sh("echo x >>.claude/settings.json; echo x >>.git/config");
  expect(stderr.match(/Read-only file system/g)).toHaveLength(2);
  expect(snapshot(root)).toEqual(before);
});

it("what a background process makes between calls is set aside without waiting for one", async () => {
  const root = repository();
  const { sh } = await open(root);
  await sh(
    "setsid sh -c 'until test -e go; do sleep 0.02; done; echo x >.mcp.json' >/dev/null 2>&1 & sleep 0.1",
  );
  writeFileSync(`${root}/go`, "");
  await until(() => existsSync(`${root}/.mcp.json.disarmed`));
  expect((await sh("true")).stderr).toContain(".mcp.json is protected");
});

it("a folder too deep to look into is moved up and guarded, and the user's own odd folders stay", async () => {
  const root = scratch();
  const odd = Buffer.concat([Buffer.from(`${root}/`), Buffer.of(0xe9)]);
  mkdirSync(odd);
  const descend = `for n in $(seq 18); do mkdir ${"d".repeat(250)}; cd -P d*; done`;
  const { stderr } = await (await open(root)).sh(`mkdir $(printf '\\377'); ${descend}; echo x >.mcp.json`);
  expect(stderr).toMatch(/cannot be guarded.*cannot be guarded.*\.mcp\.json is protected/s);
  expect(existsSync(odd)).toBe(true);
});

it("a root that the user replaces is followed, and guarded", async () => {
  const root = repository();
  const { sh } = await open(root);
  await sh("true");
  renameSync(root, `${scratch()}/old`);
  renameSync(repository({ new: "" }), root);
  const { stdout, stderr } = await sh("ls; echo '#' >>.git/config");
  expect([stdout, stderr]).toEqual(["new\n", expect.stringContaining("Read-only file system")]);
});

it("a flood of changes hides nothing", async () => {
  const root = repository();
  const { stderr } = await (await open(root)).sh("seq 17000 | xargs touch; echo x >.mcp.json");
  expect(stderr).toContain(".mcp.json is protected");
});

it("a file is set aside even if the host is killed in the middle of the call", async () => {
  const root = repository();
  const child = host(
    `import { definePolicy } from "SRC/policy/index.ts"; import { createSandbox } from "SRC/sandbox/index.ts";
    const box = await createSandbox({ policy: definePolicy({ capabilities: ["read", "write", "exec"] }) });
    const args = ["-c", "echo ../x >.git/commondir; echo up; sleep 600"];
    await box.spawn({ cmd: "sh", args, onOutput: () => console.log("up") });`,
    { cwd: root },
  );
  expect(await firstLine(child.stdout)).toBe("up");
  child.kill("SIGKILL");
  await until(() => existsSync(`${root}/.git/commondir.disarmed`));
});

it("the workspace is guarded where the system has no watches left", async () => {
  const root = repository({ "deep/er/a": "" });
  const wrapper = [
    "unshare",
    "-Ur",
    "sh",
    "-c",
    'echo 0 >/proc/sys/user/max_inotify_watches && exec "$@"',
    "-",
  ];
  const child = host(
    `import { definePolicy } from "SRC/policy/index.ts"; import { createSandbox } from "SRC/sandbox/index.ts";
    const box = await createSandbox({ policy: definePolicy({ capabilities: ["read", "write", "exec"] }) });
    await box.run("true");
    Bun.spawnSync(["git", "config", "a.b", "1"]);
    console.log((await box.run("sh -c 'echo x >deep/er/.mcp.json; echo x >>.git/config'")).stderr);`,
    { cwd: root, wrapper },
  );
  expect((await finished(child)).stdout).toMatch(/Read-only file system\n.*\.mcp\.json is protected/);
});

it("a sandbox leaves nothing in the workspace, not even a folder for hooks", async () => {
  const root = repository();
  renameSync(`${root}/.git/hooks`, `${scratch()}/hooks`);
  const before = snapshot(root);
  const { box, sh } = await open(root);
  expect((await sh("ls -A")).stdout).toBe(".git\na.txt\n");
  await box.close();
  expect(snapshot(root)).toEqual(before);
});
