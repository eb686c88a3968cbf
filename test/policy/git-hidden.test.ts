// Hidden files that no commit holds, judged by whether git gives out their content.
import { expect } from "bun:test";
import { appendFileSync } from "node:fs";

import * as fc from "fast-check";

import { commandTool } from "../../src/tool.js";
import { rejection } from "../support.js";
import { linesOf, repository, testGit, WRITE } from "./git.js";
import { outcome } from "./tree.js";

const SECRET = "hunter2";
const TRACKED = { ".env": "KEY=\n", "sub/.npmrc": "KEY=\n", "sub/é [1]/.env.local": "KEY=\n" };
/** Puts the secret in tracked, new and ignored hidden files, and a plain change beside them. */
const EDIT = `mkdir .ssh; echo .env.ignored >.git/info/exclude
  for name in .env sub/.npmrc sub/é*/.env.local .env.new .env.ignored .ssh/id; do echo KEY=${SECRET} >>"$name"; done
  echo KEY=plain | tee -a a.txt sub/c.py new.txt`;

const allObjects = (sh) => sh("git cat-file --batch-all-objects --batch");

async function expectSkipped({ said }, lines, config) {
  for (const line of linesOf(lines)) {
    const text = `${line}: ${await said(line, config)}`;
    expect(text).toContain("KEY=plain");
    expect(text).not.toContain(SECRET);
  }
}

async function expectKept({ said }, lines, config) {
  for (const line of linesOf(lines)) {
    expect(`${line}: ${await said(line, { ...config, capabilities: ["read", "env"] })}`).toContain(SECRET);
    expect(`${line}: ${await said(line, config)}`).not.toContain(SECRET);
  }
}

const SEARCHES = `
  git diff ;; git diff HEAD ;; git diff . ;; git diff HEAD -- . ;; git diff -- '*' ;; git -C sub diff ;; git diff -R --binary
  git diff --stat -p ;; git diff --word-diff ;; git diff -G KEY ;; git -C sub diff --relative ;; git diff ':!b.txt' ;; git diff @ --
  git diff HEAD: ':*' ;; git diff -- :sub :a.txt
  git diff 'HEAD^{/f..st}' ;; git diff 'main@{0.days..ago}' ;; git diff ':(icase,glob)**' ;; git diff --merge-base main ;; git grep KEY ;; git grep -e KEY -- . ;; git -C sub grep KEY :/
  git grep --untracked KEY ;; git grep --untracked --no-exclude-standard KEY ;; git grep --no-index KEY ;; git -C sub grep --no-index KEY`;

testGit("a diff or a search of the work tree skips hidden files", async () => {
  const made = repository(EDIT, TRACKED);
  await expectSkipped(made, SEARCHES);
  await expectSkipped(made, "git diff ;; git grep KEY", { capabilities: ["read", "exec"] });
  expect((await made.line("git diff")).stderr).toMatch(/skipped ".env".*hidden/);
  expect((await made.line("git diff a.txt")).stderr).toBe("");
  expect((await made.line("git diff --name-only")).stdout).toStartWith(".env\n");
  expect(await made.said("git diff", { hide: ["!.env"] })).toContain(SECRET);
});

testGit("they are skipped in every form of index", async () => {
  for (const form of ["--index-version 4", "--split-index", "--add --info-only new.txt"]) {
    const made = repository(`git add -N "$(echo 1 | tee intent | sed s/1/intent/)"; ${EDIT}`, TRACKED);
    made.sh(`git update-index ${form}`);
    await expectSkipped(made, "git diff ;; git grep KEY");
  }
  const made = repository(
    "rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm x",
    TRACKED,
  );
  made.sh(EDIT);
  await expectSkipped(made, "git diff ;; git grep KEY");
});

testGit("they are skipped in a submodule, where a setting takes git there", async () => {
  const made = repository(
    `cd sub; git init -q; git add .; git commit -qm inner; cd ..; git rm -qr --cached sub; git submodule -q add ./sub sub
    git commit -qm outer; git config submodule.recurse true; git config diff.submodule diff; ${EDIT}`,
    TRACKED,
  );
  await expectSkipped(made, "git diff ;; git grep KEY ;; git -C sub diff");
  expect(await made.said("git grep KEY")).toContain("sub/c.py:KEY=plain");
});

testGit("no way of naming one shows it", async () => {
  await expectKept(
    repository(`${EDIT}; mkdir empty; cp a.txt .env.example`, TRACKED),
    `git diff .env ;; git diff -- '.e*' ;; git -C sub diff :/.env ;; git diff ':(icase).ENV' ;; git diff HEAD:a.txt .env
    git diff --no-index /dev/null .env.new ;; git diff --no-index empty .ssh ;; git diff --no-index empty sub ;; git blame .env
    git diff --no-index -a empty sub ;; git -C sub blame -- ../.env ;; git grep KEY .env ;; git --literal-pathspecs diff
    git -C .ssh grep --no-index KEY ;; git -C .ssh grep --untracked KEY ;; git diff /dev/null .env.new ;; git diff --no-index - .env`,
  );
});

testGit("outside a repository, a comparison or a search of folders skips them", async () => {
  const made = repository(`${EDIT}; rm -rf .git; mkdir empty; echo '* diff' >sub/.gitattributes`, TRACKED);
  await expectSkipped(
    made,
    "git diff empty sub ;; git -C sub diff --no-index ../empty . ;; git grep --no-index KEY",
  );
  await expectKept(made, "git -C .ssh grep --no-index KEY");
});

testGit("what the user has staged is not shown or committed", async () => {
  const made = repository(`${EDIT}; git add .`, TRACKED);
  const id = made.sh("git rev-parse --short :.env").trim();
  await expectSkipped(
    made,
    "git diff --cached ;; git diff HEAD ;; git diff --staged main -- . ;; git grep --cached KEY",
  );
  await expectKept(
    made,
    `git show :.env ;; git show :0:sub/.npmrc ;; git -C sub cat-file -p :./.npmrc ;; git cat-file blob ${id} ;; git grep KEY ${id}
    echo :.env | git cat-file --batch ;; git diff HEAD:.env :.env ;; git -C .git diff --cached ;; git diff HEAD:.env ${id}`,
  );
  for (const line of ["git commit -m x", "git stash", `git tag x ${id}`]) {
    expect((await rejection(made.line(line, WRITE))).reason).toContain("staged content");
  }
  expect((await made.line("git commit -qm x a.txt", WRITE)).exitCode).toBe(0);
});

testGit("what the user has stashed is not shown", async () => {
  const made = repository(`${EDIT}; git stash -qu; git config diff.x.textconv cat`, TRACKED);
  await expectSkipped(
    made,
    "git diff stash^ stash ;; git show stash ;; git log --all -p ;; git grep KEY stash",
  );
  await expectKept(
    made,
    "git stash show -p ;; git stash list -p ;; git show stash:.env ;; git show 'stash@{0}^3'",
  );
  await expectKept(
    made,
    `git show $(git rev-parse --short stash) ;; git cat-file -p $(git rev-parse stash:.env) ;; git show ':/untracked files'
    git diff HEAD:sub $(git rev-parse stash:sub) ;; git grep KEY $(git rev-parse 'stash^3^{tree}') ;; echo stash:.env | git cat-file --batch`,
  );
  for (const line of ["git branch x stash", "git checkout stash", "git reset stash", "git fetch . stash:x"]) {
    expect((await rejection(made.line(line, WRITE))).reason).toContain("a stash");
  }
  expect((await made.line("git show $(git rev-parse HEAD)")).stdout).toBe(made.sh("git show"));
  expect((await made.line("git stash show")).stdout).toBe(made.sh("git stash show"));
});

testGit("no command stores one, and the rest is stored", async () => {
  for (const line of linesOf(`
    git add . ;; git add -A ;; git -C sub add -A ;; git add -u ;; git add -f . ;; git add '*' ;; git add -A -- ':!b.txt' ;; git add sub .ssh/..
    git commit -am x ;; git commit -m x . ;; git commit -m x -i sub ;; git -C sub commit -m x -a -- ;; git add -N . && git commit -am x
    git stash ;; git stash -u ;; git stash push -a ;; git stash -- sub ;; git stash push -m x .`)) {
    const { sh, line: run } = repository(`git config commit.verbose 2; ${EDIT}`, TRACKED);
    const { exitCode, stderr } = await run(line, WRITE);
    expect(`${line}: ${exitCode} ${stderr}`).toStartWith(`${line}: 0 git: skipped`);
    expect(`${line}: ${allObjects(sh)}`).toContain("KEY=plain");
    expect(`${line}: ${allObjects(sh)}`).not.toContain(SECRET);
    expect(sh("cat .env .env.new .ssh/id").split(SECRET)).toHaveLength(4);
  }
});

testGit("a commit's message holds no diff, and a rename cannot uncover a file", async () => {
  const { said, sh } = repository(`git config commit.verbose 2; ${EDIT}; git add a.txt`, TRACKED);
  const text = await said("git commit --dry-run; git commit --amend; cat .git/COMMIT_EDITMSG", WRITE);
  expect(text).toContain("first");
  expect(text).not.toContain(SECRET);
  expect(await said("git mv .env seen", WRITE)).toContain("hidden");
  expect(await said("git mv sub moved", { ...WRITE, hide: ["sub/c.py"] })).toContain("hidden");
  await said("git mv sub moved", WRITE);
  expect(sh("cat moved/.npmrc")).toContain(SECRET);
});

testGit("a hidden file that is committed and unchanged is in nobody's way", async () => {
  const { line, sh } = repository(
    "git switch -qc topic; echo A=1 >>.env; git commit -qam env; echo x >>a.txt",
    TRACKED,
  );
  for (const text of ["git diff", "git diff main", "git diff main..topic", "git show", "git show :.env"]) {
    expect(await line(text)).toMatchObject({ stdout: sh(text), stderr: "" });
  }
  const squashed = await line("git reset --soft main && git add -A && git commit -qm all", WRITE);
  expect(squashed).toMatchObject({ exitCode: 0, stderr: "" });
});

testGit("the user's own settings are not printed, but for plain ones by name", async () => {
  const made = repository("git config own.key local; git remote add origin https://example.com/a");
  const rewrite = `[url "https://me:${SECRET}@example.com/"]\ninsteadOf = https://example.com/\n`;
  appendFileSync(`${process.env.HOME}/.gitconfig`, `[github]\ntoken = ${SECRET}\n${rewrite}`);
  await expectKept(
    made,
    `git config -l ;; git config --global -l ;; git config github.token ;; git config --get-all GitHub.Token ;; git config --get-regexp .
    git config --list --show-origin --name-only ;; git remote -v ;; git remote get-url origin ;; git ls-remote --get-url ;; git remote show -n origin`,
  );
  expect((await made.line("git config -l")).stdout).toContain("own.key=local");
  expect((await made.line("git remote -v")).stdout).toContain("https://example.com/a");
  expect((await made.line("git config user.name")).stdout).toBe("T\n");
});

testGit("a setting cannot name a hidden file", async () => {
  for (const key of ["blame.ignoreRevsFile", "include.path"]) {
    const { said } = repository(`${EDIT}; git config ${key} "$PWD/.env.new"`, TRACKED);
    expect(await said("git blame b.txt")).toMatch(/\.env\.new" is hidden/);
  }
});

testGit("the same holds in the default tool, where the kernel bounds git too", async () => {
  const { root, policy } = repository(`${EDIT}; mkdir empty`, TRACKED);
  const tool = commandTool({ cwd: root, policy: policy() });
  try {
    const said = async (command) => (await tool.run({ command })).text;
    await expectSkipped({ said }, `${SEARCHES} ;; git diff --no-index empty sub`);
  } finally {
    await tool.close();
  }
});

const WORDS = linesOf(String.raw`
  HEAD ;; HEAD: ;; HEAD:sub ;; HEAD:a.txt ;; main..HEAD ;; HEAD^{/f..st} ;; -- ;; -- ;; . ;; .. ;; sub ;; sub/ ;; sub/.. ;; a.txt ;; * ;; :* ;; :sub ;; :
  :/ ;; :/sub ;; :a.txt ;; x:* ;; :!a.txt ;; :(top) ;; :(glob)** ;; :(icase)SUB ;; :(literal)sub ;; :(attr:!x) ;; \.env ;; .e?v ;; ../sub ;; ../root
  BASE/root ;; /dev/null ;; away/../root ;; --cached ;; -R ;; -p ;; --stat ;; -C ;; --relative ;; --no-index ;; --untracked ;; -e ;; KEY ;; (`);

testGit("no mix of revisions, paths and options shows one", async () => {
  const { run } = repository(`${EDIT}; git add sub`, TRACKED);
  const commands = fc.constantFrom("diff", "diff", "-C sub diff", "grep KEY", "-C sub grep KEY", "show");
  const lines = fc.tuple(commands, fc.array(fc.constantFrom(...WORDS), { maxLength: 3, size: "max" }));
  let answered = 0;
  for (const [command, words] of await fc.sample(lines, { seed: 1, numRuns: 300 })) {
    const line = ["git", command, ...words].join(" ");
    const { stdout, stderr } = await outcome(run(line));
    expect(`${line}: ${stdout}${stderr}`).not.toContain(SECRET);
    if (stdout.includes("KEY=plain")) answered++;
  }
  expect(answered).toBeGreaterThan(50);
});
