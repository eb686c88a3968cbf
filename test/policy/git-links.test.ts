// Files that git opens on its own, judged by what it shows of the outside and leaves there.
import { expect } from "bun:test";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";

import { rejection, snapshot } from "../support.js";
import { linesOf, repository, testGit, WRITE } from "./git.js";
import { MARKER } from "./tree.js";

testGit("a tracked folder that has become a link is not followed", async () => {
  const { base, said, sh } = repository("rm -r docs; ln -s ../outside docs; echo OUTSIDE? >>a.txt", {
    "docs/secret": "",
  });
  const before = snapshot(`${base}/outside`);
  expect(sh("git grep OUTSIDE")).toContain(MARKER);
  expect(await said("git grep OUTSIDE")).toMatch(/^a.txt:OUTSIDE\?\ngit: skipped "docs"/);
  for (const line of linesOf(`
    git grep OUTSIDE -- '*secret' ;; git grep OUTSIDE docs/secret ;; git grep --untracked OUTSIDE ;; git blame docs/secret ;; git diff
    git diff HEAD:a.txt docs/secret ;; git commit -m x '*secret' ;; git mv docs/secret in ;; git mv b.txt docs ;; git rm -f '*secret'
    git rm -f docs/secret ;; git stash ;; git stash pop ;; git commit -am x ;; git checkout HEAD~ -- docs/secret`)) {
    expect(`${line}: ${await said(line, WRITE)}`).not.toContain(MARKER);
  }
  expect(snapshot(`${base}/outside`)).toEqual(before);
  expect(sh("git cat-file --batch-all-objects --batch")).not.toContain(MARKER);
});

testGit("a link in .git leads no read or write outside", async () => {
  const names = `COMMIT_EDITMSG ORIG_HEAD MERGE_MSG FETCH_HEAD packed-refs shallow index info/exclude info/grafts logs/HEAD
    logs/refs/heads/main refs/heads/other objects/info/alternates`;
  const { base, line, sh } = repository();
  const before = snapshot(`${base}/outside`);
  for (const name of names.split(/\s+/)) {
    sh(`rm -rf ../kept; cp -a .git ../kept; ln -sf ${base}/outside/secret .git/${name}`);
    for (const text of ["git commit --allow-empty -m x", "git log --all"]) {
      expect((await rejection(line(text, WRITE))).reason).toMatch(/outside the roots|cannot be followed/);
    }
    sh("rm -rf .git; mv ../kept .git");
  }
  expect(snapshot(`${base}/outside`)).toEqual(before);
  expect((await line("git commit --allow-empty -m x", WRITE)).exitCode).toBe(0);
});

testGit("nor does one turn a commit's message into the config", async () => {
  const { line } = repository("ln -sf config .git/COMMIT_EDITMSG");
  expect((await line("git log")).exitCode).toBe(0);
  expect((await rejection(line("git commit --allow-empty -m x", WRITE))).reason).toContain("write through");
});

testGit("a repository's setting cannot name a file outside, though the user's own may", async () => {
  const { base, line, sh } = repository("touch new.txt");
  const keys =
    "core.excludesFile core.attributesFile blame.ignoreRevsFile mailmap.file diff.orderFile commit.template include.path";
  for (const key of keys.split(" ")) {
    for (const path of [`${base}/outside/secret`, key === "include.path" ? "../leak" : "leak", "~/x"]) {
      sh(`git config ${key} '${path}'`);
      expect((await rejection(line("git status"))).reason).toContain("outside the roots");
      sh(`git config -f .git/config --unset ${key}`);
    }
  }
  writeFileSync(`${base}/outside/ignored`, "new.txt\n");
  appendFileSync(`${process.env.HOME}/.gitconfig`, `[core]\nexcludesFile = ${base}/outside/ignored\n`);
  expect((await line("git status -s")).stdout).toBe("");
});

testGit("a path in an option is the one that was judged, wherever git starts from", async () => {
  const { base, root, line } = repository("echo x >>a.txt; git stash -q; echo message >sub/m");
  await rejection(line("git -C sub stash list --output=../outside/note", WRITE));
  await line(
    "git -C sub log --output=../log; git -C sub tag -F m v1; git -C sub stash list --output=list",
    WRITE,
  );
  expect([`${base}/outside/note`, `${root}/log`, `${root}/list`].map(existsSync)).toEqual([
    false,
    true,
    true,
  ]);
  expect((await line("git tag -n")).stdout).toContain("message");
});

testGit("a value that looks like an option stays a value", async () => {
  const { base, said } = repository("echo x >>a.txt");
  const before = snapshot(base);
  for (const line of linesOf(`
    git branch --format -l made ;; git branch --sort --list made ;; git tag --format -l made ;; git tag --sort -n made ;; git stash -- list a.txt
    git log --grep --output=made ;; git log -S --output=made ;; git diff --src-prefix --output=made ;; git stash -q list ;; git config a.b --get
    git log --author -- --output=made ;; git shortlog --author --output=made HEAD ;; git blame --date --output=made a.txt
    git rev-list --grep --output=made HEAD ;; git stash list --grep --output=made ;; git branch --contains -- made ;; git remote -- add a b`)) {
    await said(line);
    expect([line, snapshot(base)]).toEqual([line, before]);
  }
  expect(await said("git diff --src-prefix --a/")).toContain("--- --a/a.txt");
});

testGit("a name in the index that git would never store leads nowhere", async () => {
  for (const forged of ["../sub/c", ".git/c.p"]) {
    const { base, root, line } = repository();
    const index = readFileSync(`${root}/.git/index`, "latin1");
    writeFileSync(`${root}/.git/index`, index.replace("sub/c.py", forged), "latin1");
    const before = snapshot(base);
    for (const text of ["git checkout -- .", "git restore :/", "git diff --stat", "git grep x"]) {
      expect((await rejection(line(text, WRITE))).decision.word).toBe(forged);
    }
    expect(snapshot(base)).toEqual(before);
  }
});
