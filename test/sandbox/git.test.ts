// A repository's config is read-only in a sandbox, and git must work there all the same.
import { expect } from "bun:test";
import { cpSync, readFileSync } from "node:fs";

import { definePolicy } from "../../src/policy/index.js";
import { createSandbox } from "../../src/sandbox/index.js";
import { rejection, scratch, snapshot, testSandboxed as it } from "../support.js";

const EXEC = ["read", "write", "exec"];
const DATE = "2020-01-01T00:00:00Z";

function bash(cwd, script) {
  const env = { PATH: process.env.PATH, HOME: scratch(), GIT_AUTHOR_DATE: DATE, GIT_COMMITTER_DATE: DATE };
  const { stdout, stderr, exitCode } = Bun.spawnSync(["bash", "-c", script], { cwd, env });
  return { stdout: stdout.toString(), stderr: stderr.toString(), exitCode };
}

let template;

/** `work` is a clone of `origin.git`, with a submodule. No file names the folder, so it can be copied. */
function repositories() {
  if (!template) {
    const made = bash(
      (template = scratch()),
      `set -e; git config --global user.name T; git config --global user.email t@example.com
      git config --global init.defaultBranch main; git config --global protocol.file.allow always
      git init -q lib; (cd lib; echo l >l; git add l; git commit -qm lib)
      git init -q --bare origin.git; git init -q work; cd work; echo a >a; git add a
      git submodule -q add ../lib sub; git commit -qm first; git -C sub remote set-url origin ../../lib
      git config submodule.sub.url ../lib; git config user.name T; git config user.email t@example.com
      git remote add origin ../origin.git; git push -q -u origin main main:x; git config branch.main.merge refs/heads/main`,
    );
    if (made.exitCode !== 0) throw new Error(made.stderr);
  }
  const copy = scratch();
  cpSync(template, copy, { recursive: true });
  return copy;
}

const STATE = `git config --local --list; git -C sub config --local --list; git for-each-ref; git status -sb; git stash list; git reflog
  git worktree list --porcelain; git fsck --no-dangling; git -C ../origin.git for-each-ref; ls -A . .git .git/info`;

async function inSandbox(base, line, capabilities = EXEC) {
  await using box = await createSandbox({ policy: definePolicy({ capabilities, roots: [base] }) });
  return await box.run(line, { cwd: `${base}/work` });
}

async function expectAsOutside(line, capabilities, prepare = "") {
  const outcomes = [];
  for (const run of [(base) => bash(`${base}/work`, line), (base) => inSandbox(base, line, capabilities)]) {
    const base = repositories();
    bash(`${base}/work`, prepare);
    const { stdout, stderr, exitCode } = await run(base);
    const outcome = { stdout, stderr, exitCode, state: bash(`${base}/work`, STATE) };
    outcomes.push(JSON.parse(JSON.stringify(outcome).replaceAll(base, "BASE")));
  }
  expect(outcomes[0].exitCode).toBe(0);
  expect(outcomes[1]).toEqual(outcomes[0]);
}

for (const line of [
  "git checkout -b x origin/x && git switch main && git branch -m x y && git branch -D y",
  "git checkout -b x origin/x && git branch -m y && git branch -vv && git branch -M main && git status -sb",
  "git worktree add -q ../w && git -C ../w branch -m main trunk && git branch --format='%(worktreepath) %(HEAD)'",
  "git switch x && git branch --unset-upstream && git branch -u origin/main && git branch -c x z",
  "git remote add up https://example.com/r.git && git remote rename origin o && git remote set-url up https://example.com/s",
  "git config user.name 'New Name' && git config --unset user.email && git config user.name",
  "echo n >sub/n && git -C sub add n && cd sub && git config user.name S && git checkout -qb topic origin/main && git status -sb",
  "git worktree add -q -b w ../w origin/x && git -C ../w status -sb && git -C ../w branch -m v && git worktree remove ../w",
  "git worktree add -q .wt/a && git -C .wt/a status -sb",
]) {
  for (const capabilities of [EXEC, ["read", "write"]]) {
    it(`with ${capabilities}: ${line}`, () => expectAsOutside(line, capabilities));
  }
}

for (const line of [
  "git checkout -qb topic && git push -u origin topic && git pull",
  "git checkout -qb topic && git -c push.autoSetupRemote=true push",
  "git sparse-checkout set docs && git sparse-checkout disable",
  "git -c protocol.file.allow=always submodule -q add ../lib two && git -C two status -sb",
  "git clone -q ../origin.git ../c && cd ../c && git -c protocol.file.allow=always submodule -q update --init && cat sub/l",
  "git init -q new && git -C new config user.name N && git -C new remote add o ../x && git -C new config --local -l",
  "git clone -q ../origin.git ../c && git -C ../c checkout x && git -C ../c status -sb",
  "git remote remove origin && git gc -q",
]) {
  it(line, () => expectAsOutside(line));
}

it("a shallow clone can be made whole", () =>
  expectAsOutside(
    "git pull -q --unshallow --set-upstream origin main && git rev-parse --is-shallow-repository",
    EXEC,
    "git commit --allow-empty -m two; git push; git fetch --depth 1 file://$PWD/../origin.git main",
  ));

it("a worktree from before the sandbox can be removed", () =>
  expectAsOutside("git worktree remove ../old", EXEC, "git worktree add ../old"));

for (const folder of [".git/hooks", ".husky"]) {
  it(`a hook in ${folder} runs, and can use another repository`, () =>
    expectAsOutside(
      "git checkout -qb topic && git push -qu origin topic",
      EXEC,
      `mkdir -p ${folder}; [ ${folder} = .git/hooks ] || git config core.hooksPath ${folder}
      printf '#!/bin/sh\\nread ref rest; echo "$1 $ref"; git rev-parse --git-common-dir; cd ../lib; git config --local -l' >${folder}/pre-push
      chmod +x ${folder}/pre-push`,
    ));
}

it("a setting that would start a program outside is not saved, and the command fails aloud", async () => {
  const base = repositories();
  const before = readFileSync(`${base}/work/.git/config`, "utf8");
  for (const setting of ["core.fsmonitor ./x", "alias.x '!./x'", "include.path ../x", "core.hooksPath h"]) {
    expect(await inSandbox(base, `git config ${setting}`)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("config was left as it was"),
    });
  }
  expect(readFileSync(`${base}/work/.git/config`, "utf8")).toBe(before);
});

it("a submodule of the user's clone can be set up, and what would half succeed is refused", async () => {
  const update = "git -c protocol.file.allow=always submodule -q update --init";
  await expectAsOutside(
    `${update} && cat sub/l`,
    EXEC,
    "git submodule deinit sub; mv .git/modules ../modules",
  );
  const base = repositories();
  const before = snapshot(base);
  expect((await rejection(inSandbox(base, "git submodule deinit sub"))).reason).toContain('submodule "sub"');
  expect(snapshot(base)).toEqual(before);
});

it("with scratch space full, a command that needs it fails, and works once there is room", async () => {
  const base = repositories();
  const policy = definePolicy({ capabilities: EXEC, roots: [base] });
  await using box = await createSandbox({ policy, limits: { scratchBytes: 1 << 20 } });
  const line =
    "head -c 2000000 /dev/zero >/tmp/big; git switch -q x || { : >/tmp/big; git switch -q x; }; git status -sb";
  expect(await box.run(line, { cwd: `${base}/work` })).toMatchObject({
    stdout: "## x...origin/x\n",
    stderr: expect.stringContaining("git needs room"),
  });
});
