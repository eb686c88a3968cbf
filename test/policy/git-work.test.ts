// Everyday work with git: remotes, approval, and never waiting for a terminal.
import { expect } from "bun:test";
import { appendFileSync, existsSync, rmSync } from "node:fs";

import { rejection } from "../support.js";
import { linesOf, ONLINE, repository, testGit, WRITE } from "./git.js";

const EXEC = { capabilities: ["read", "write", "exec"] };
const WITH_REMOTE = "git clone -q --bare . up.git; echo up.git >.git/info/exclude; git -C up.git branch x";

/** Approves the first `count` questions, and keeps the word of each in `asked`. */
const approving = (count, asked = []) => ({ approve: ({ word }) => asked.push(word) <= count });

testGit("a day's work needs no exec", async () => {
  const { line, sh } = repository(`${WITH_REMOTE}
    git -c protocol.file.allow=always submodule -q add "$PWD/up.git" lib; git commit -qm lib`);
  for (const text of linesOf(`
    git remote add origin up.git ;; git fetch ;; git checkout -b x origin/x ;; git switch main ;; git switch -c topic ;; git config user.name Me
    echo 1 >>a.txt ;; git stash ;; git stash pop ;; git mv b.txt sub ;; git rm sub/c.py ;; git commit -am one ;; git commit --allow-empty --fixup=HEAD
    git reset HEAD~ ;; git branch -m done ;; git push -u origin done ;; git ls-remote --exit-code origin done ;; git remote show origin
    git worktree add w ;; git worktree remove w ;; touch lib/new ;; git -C lib add new ;; git tag -a v1 -m v1 ;; git push --tags`)) {
    const { exitCode, stderr } = await line(text, WRITE);
    expect(`${text}: ${exitCode} ${stderr}`).toStartWith(`${text}: 0`);
  }
  expect(sh("git -C up.git log -1 --format='%an %s' v1; git rev-parse --abbrev-ref @{u} x@{u}")).toBe(
    "Me one\norigin/done\norigin/x\n",
  );
  expect(sh("git -C lib status -s; git worktree list | wc -l")).toMatch(/^A {2}new\n\s*1\n$/);
});

testGit("a remote is reached only where hosts lists it", async () => {
  let requests = 0;
  await using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => (requests++, new Response("", { status: 401, headers: { "www-authenticate": "Basic" } })),
  });
  const { line } = repository(`git remote add origin ${server.url}a.git`);
  const lines = ["fetch", "ls-remote", "push origin main", "pull origin main", `clone ${server.url}a.git`];
  const config = (host) => ({ capabilities: [...ONLINE.capabilities, "exec"], hosts: [host] });
  for (const text of lines) {
    const { decision } = await rejection(line(`git ${text}`, config("127.0.0.1:1")));
    expect(requests).toBe(0);
    expect((await line(`git ${text}`, config(decision.remedy.host))).stderr).toContain("prompts disabled");
    expect(requests).toBeGreaterThan(0);
    requests = 0;
  }
});

testGit("a push to a local remote runs none of its hooks unasked", async () => {
  const { line, wasStarted } = repository(`${WITH_REMOTE}
    printf '#!/bin/sh\\n%s' $TRAP >up.git/hooks/post-receive; chmod +x up.git/hooks/post-receive`);
  expect((await rejection(line("git push up.git main:new", WRITE))).reason).toContain("post-receive");
  expect(wasStarted()).toBe(false);
  expect((await line("git push up.git main:new", WRITE, approving(1))).exitCode).toBe(0);
  expect(wasStarted()).toBe(true);
});

testGit("a yes lifts one refusal, and every other guard stays", async () => {
  const { base, line, sh, wasStarted } =
    repository(`git config core.fsmonitor $TRAP; echo A=1 >.env; echo x >>a.txt
    printf '#!/bin/sh\\ntouch ../hooked' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`);
  const commit = "git commit -qam x";
  const first = [];
  await rejection(line(commit, {}, approving(1, first)));
  expect([first, existsSync(`${base}/hooked`)]).toEqual([["git commit", "pre-commit"], false]);

  expect((await line(commit, {}, approving(2))).exitCode).toBe(0);
  expect([existsSync(`${base}/hooked`), wasStarted()]).toEqual([true, false]);

  await line("git add .", {}, approving(1));
  expect(sh("git -c core.fsmonitor= ls-files .env")).toBe("");
  await line("git add .env", WRITE, approving(1));
  expect(sh("git -c core.fsmonitor= ls-files .env")).toBe(".env\n");

  sh(
    "git config filter.a.clean cat; git config filter.b.clean $TRAP; echo '* filter=b' >.gitattributes; touch b.txt",
  );
  const second = [];
  await rejection(line("git status", {}, approving(1, second)));
  expect([second, wasStarted()]).toEqual([["filter.a.clean", "filter.b.clean"], false]);
});

testGit("an approved setting takes effect", async () => {
  const { base, line, wasStarted } = repository(
    "echo x >>a.txt; mkdir hooks; printf '#!/bin/sh\\n%s' $TRAP >hooks/pre-commit; chmod +x hooks/*",
  );
  for (const text of [
    `git -c diff.external=${base}/trap diff`,
    `git -c core.fsmonitor=${base}/trap status`,
    "git -c core.hooksPath=hooks commit --allow-empty -m x",
  ]) {
    await line(text, WRITE, approving(2));
    expect([text, wasStarted()]).toEqual([text, true]);
    rmSync(`${base}/started`);
  }
});

testGit("gpg starts only once a person agrees, even the user's own", async () => {
  const { base, line, said, wasStarted } = repository(`
    id=$(git cat-file commit HEAD | sed '/^committer/a\\
gpgsig -----BEGIN PGP SIGNATURE-----\\
 x\\
 -----END PGP SIGNATURE-----' | git hash-object -wt commit --stdin); git reset -q $id`);
  const settings = `[gpg]\nprogram = ${base}/trap\n[log]\nshowSignature\n[commit]\ngpgSign\n[tag]\ngpgSign\n[pretty]\nmine = %GK\n`;
  appendFileSync(`${process.env.HOME}/.gitconfig`, settings);
  expect(
    await said("git log; git show; git reflog; git commit --allow-empty --no-gpg-sign -m x", WRITE),
  ).toContain("first");
  for (const text of linesOf(`
    git log --format=%G? ;; git show --pretty=mine HEAD~ ;; git log --pretty=mi ;; git rev-list --format=%GS HEAD ;; git shortlog --format=%GK HEAD
    git commit --allow-empty -m x ;; git tag -m x v1 ;; git for-each-ref '--format=%(signature)' ;; git log --show-signature`)) {
    await said(text, WRITE);
    expect([text, wasStarted()]).toEqual([text, false]);
  }
  await line("git log --format=%G?", {}, approving(1));
  expect(wasStarted()).toBe(true);
});

testGit("no command waits for an editor, but one that the line names is used", async () => {
  const conflict = `git config core.editor $TRAP; git config sequence.editor $TRAP; git switch -qc topic
    echo 1 >a.txt; git commit -qam one; git switch -q main; echo 2 >a.txt; git commit -qam two; git switch -q topic`;
  const cases = [[EXEC], [WRITE, approving(Infinity)], [{ ...WRITE, commands: { allow: ["git"] } }]];
  for (const [config, options] of cases) {
    const { line, sh, wasStarted } = repository(conflict);
    const text =
      "git rebase main; git add a.txt; git rebase --continue && git rebase -i main && git revert -e @";
    expect((await line(`${text} && git commit --amend`, config, options)).exitCode).toBe(0);
    expect([sh("git log --format=%s"), wasStarted()]).toEqual(['Revert "one"\none\ntwo\nfirst\n', false]);
  }
  const { line, sh } = repository(conflict);
  await line(
    `git -c core.editor='echo a >' commit --allow-empty; GIT_EDITOR='echo b >' git commit --allow-empty`,
    EXEC,
  );
  await line(`GIT_SEQUENCE_EDITOR='sed -i.old 1d' git rebase -i HEAD~3`, EXEC);
  expect(sh("git log --format=%s")).toBe("b\na\nfirst\n");
});

testGit("the user's own folder of hooks is skipped", async () => {
  const { base, line, wasStarted } = repository("cp $TRAP ../pre-commit");
  appendFileSync(`${process.env.HOME}/.gitconfig`, `[core]\nhooksPath = ${base}\n`);
  expect((await line("git commit --allow-empty -m x", WRITE)).exitCode).toBe(0);
  expect(wasStarted()).toBe(false);
  await line("git commit --allow-empty -m x", EXEC);
  expect(wasStarted()).toBe(true);
});

testGit("under exec, git can be pointed at another repository or index", async () => {
  const { line } = repository("git rm -q b.txt; git commit -qm second; mv .git data");
  const config = { capabilities: ["read", "exec"] };
  expect((await line("git --git-dir=data diff --name-only HEAD~ HEAD", config)).stdout).toBe("b.txt\n");
  const second = repository("cp .git/index other; git rm -q b.txt");
  expect((await second.line("GIT_INDEX_FILE=other git diff --name-only", config)).stdout).toBe("b.txt\n");
});
