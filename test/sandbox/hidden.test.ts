import { expect } from "bun:test";
import { readFileSync, renameSync, writeFileSync } from "node:fs";

import { git, scratch, snapshot, testSandboxed as it, withEnv } from "../support.js";
import { AS_USER, repository, sandboxes, SECRET } from "./confined.js";

const open = sandboxes();
const SHOW_ALL = "find . -type f -exec cat {} +; tar c . | strings";

for (const capabilities of [
  ["read", "exec"],
  ["read", "write", "exec"],
]) {
  it(`no program reads a hidden file under ${capabilities.join(", ")}`, async () => {
    const hidden = [".env", "app/.env.local", ".ssh/id", ".npmrc", "key.pem", "store/real"];
    const shown = { ".env.example": "example\n", "open.pem": "open\n", "venv/.env/cfg": "venv\n" };
    const root = scratch({
      ...Object.fromEntries(hidden.map((name) => [name, SECRET])),
      ...shown,
      "b/.env": "-> ../store/real",
    });
    const { sh } = await open(root, { capabilities, config: { hide: ["*.pem", "!open.pem"] } });
    const result = await sh(`${SHOW_ALL}; cat .env b/.env`);
    expect(result).toMatchObject({ exitCode: 0, stderr: "" });
    expect(result.stdout).not.toContain(SECRET);
    for (const text of Object.values(shown)) expect(result.stdout).toContain(text);
  });
}

it("the env capability shows them", async () => {
  const { sh } = await open(scratch({ ".env": SECRET }), { capabilities: ["read", "exec", "env"] });
  expect((await sh("cat .env")).stdout).toBe(SECRET);
});

it("they are hidden in a readOnly folder too, unless they are what it names", async () => {
  const lent = scratch({
    "a/.env": SECRET,
    "a/.ssh/id": SECRET,
    "a/open": "open\n",
    ".aws/config": "named\n",
  });
  const { sh } = await open(scratch(), { readOnly: [`${lent}/a`, `${lent}/.aws`] });
  const result = await sh(`cd ${lent}; find a .aws -type f -exec cat {} +`);
  expect(result).toMatchObject({ exitCode: 0, stdout: "open\nnamed\n" });
});

it("a write, a removal or a rename fails aloud, and loses nothing", async () => {
  const root = scratch({ ".env": SECRET, ".docker/config.json": SECRET, other: "" });
  const before = snapshot(root);
  const { sh } = await open(root);
  for (const script of [
    "echo x >.env",
    "sed -i s/a/b/ .env",
    "rm .env",
    "mv .env x",
    "ln .env x",
    "mv other .env",
    "mv .docker d",
  ]) {
    const { exitCode, stderr } = await sh(script);
    expect(exitCode, script).not.toBe(0);
    expect(stderr).toMatch(/Read-only|busy|cross-device/);
  }
  expect(snapshot(root)).toEqual(before);
});

it("a file that the user adds, replaces or fills is hidden at the next call", async () => {
  const root = scratch({ ".env": "old", "new/": "" });
  const { sh } = await open(root);
  expect((await sh("touch .env.local")).exitCode).toBe(0);
  for (const name of ["next", "new/.env", ".env.local"]) writeFileSync(`${root}/${name}`, SECRET);
  renameSync(`${root}/next`, `${root}/.env`);
  expect(await sh("cat .env new/.env .env.local")).toMatchObject({ exitCode: 0, stdout: "" });
});

it("a command may create one, and remove packages that ship one", async () => {
  const root = scratch({
    ".env.example": "A=\n",
    "node_modules/p/.env": "x",
    "node_modules/p/.mcp.json": "x",
  });
  const result = await (await open(root)).sh("cp .env.example .env && rm -r node_modules");
  expect(result).toMatchObject({ exitCode: 0, stderr: "" });
  expect(readFileSync(`${root}/.env`, "utf8")).toBe("A=\n");
});

it("git works beside hidden files, tracked or not, and neither commits nor loses their content", async () => {
  const root = repository({ "a.txt": "a\n", ".env.clean": "A=1\n", ".env.edited": "B=1\n" });
  for (const name of [".env", ".env.edited"]) writeFileSync(`${root}/${name}`, SECRET);
  const { sh } = await open(root);
  const steps = `echo b >>a.txt; git status -s; git diff; git ${AS_USER} stash -uq; git stash pop -q; git add -A; git ${AS_USER} commit -qam second; git reset -q --hard; git clean -fdq`;
  const result = await sh(`set -e; ${steps}; cat .env*`);
  expect(result).toMatchObject({ exitCode: 0, stderr: "", stdout: expect.stringMatching(/^ M a.txt\ndiff/) });
  expect(result.stdout).not.toContain(SECRET);
  expect(git(root, "show --name-only --format=")).toBe("a.txt\n");
  expect(git(root, "-c core.excludesFile= status -s")).toBe(" M .env.edited\n?? .env\n");

  writeFileSync(`${root}/.env.clean`, SECRET);
  expect((await sh("cat .env.clean")).stdout).toBe("A=1\n");
});

it("a repository that a command starts around a hidden file does not take it in", async () => {
  const root = scratch({ "app/.env": SECRET, "app/a": "" });
  const { stdout } = await (await open(root)).sh("cd app; git init -q; git add -A; git ls-files");
  expect(stdout).toBe("a\n");
});

for (const [place, files] of Object.entries({
  "its usual place": { ".config/git/ignore": "*.local" },
  "core.excludesFile": {
    ".gitconfig": `[core]\nexcludesFile = ~/ignored\n[x]\ntoken = ${SECRET}`,
    ignored: "*.local",
  },
})) {
  it(`the user's global git ignore file holds inside, from ${place}`, async () => {
    const root = repository();
    const { sh } = await withEnv({ HOME: scratch(files), XDG_CONFIG_HOME: undefined }, () => open(root));
    const { stdout } = await sh("touch b.txt notes.local; git add -A; git config --list");
    expect(git(root, "diff --cached --name-only")).toBe("b.txt\n");
    expect(stdout).not.toContain(SECRET);
  });
}
