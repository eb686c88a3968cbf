// Verdicts only: nothing in this file is run.
import { describe, expect, test } from "bun:test";

import { EVERYTHING, tree } from "./tree.js";

const { verdict } = tree({
  ".git/HEAD": "ref: refs/heads/main\n",
  ".git/config": `[remote "origin"]\nurl = https://example.com/a.git\n[remote "other"]\nurl = git@other.example:a.git\n`,
  ".env": "",
});

/** Each key is a verdict. Its lines, which lack their `git`, are separated by newlines or " ;; ". */
function table(title, config, verdicts) {
  describe(title, () => {
    for (const [expected, lines] of Object.entries(verdicts)) {
      for (const line of lines.trim().split(/\s*\n\s*| ;; /)) {
        test(`git ${line} is ${expected}`, () => expect(verdict(`git ${line}`, config)).toBe(expected));
      }
    }
  });
}

table(
  "under read",
  {},
  {
    allowed: `
    -C sub log -5 --oneline ;; --no-pager diff --stat HEAD~1 ;; branch -av ;; branch --list f* ;; tag ;; stash list ;; remote -v
    config user.name ;; config --get user.name ;; config --global user.email ;; config -l ;; -c color.ui=false status
    rev-parse --git-dir ;; branch --contains ;; branch --merged main ;; reflog ;; reflog show main ;; show HEAD:.env ;; log -- .env`,
    path: `
    -C .. log ;; diff leak ../outside/secret ;; diff --no-index leak a.txt ;; blame away/secret ;; check-attr -a away/x
    diff .env ;; blame .env ;; grep x .env ;; grep -f .env ;; config -f .env -l ;; diff --no-index /dev/null .env`,
    capability: `
    branch -v new ;; branch -D main ;; tag v1 ;; add . ;; log --output=x ;; fetch ;; ls-remote ;; push ;; stash ;; stash pop
    remote add a b ;; config user.name me ;; config --global -l ;; config --global github.token ;; config a.b --get
    branch --format -l made ;; tag --sort -l made ;; branch --color made ;; log --format=%G? ;; log --show-signature
    for-each-ref --format=%(signature)`,
    option: "-c core.pager=sh log ;; log --ext-diff ;; log --help ;; grep -O x ;; status -v ;; log --grep",
    value: "stash -- list a ;; reflog -1 show ;; symbolic-ref HEAD refs/heads/x",
    command:
      "constructor ;; config edit ;; reflog expire --all ;; stash clear ;; rebase main ;; hash-object .env",
  },
);

table(
  "under write",
  { capabilities: ["read", "write"] },
  {
    allowed: `
    commit -m -x ;; commit --fixup=abc ;; commit --amend ;; checkout -b x ;; checkout -b x origin/x ;; branch -m a b
    remote add up https://example.com/b ;; config user.name me ;; worktree add w ;; worktree remove w ;; stash ;; mv a.txt c.txt`,
    path: `
    add .env ;; commit -F .env ;; mv .env seen ;; mv a.txt away ;; worktree add ../w ;; log --output=../x
    -C sub stash list --output=../outside/note`,
    option: "commit ;; tag -a v1 ;; config --global user.name me",
    value:
      "config core.pager sh ;; config alias.x !sh ;; config set core.fsmonitor x ;; remote add x ext::sh",
    capability: "push ;; fetch ;; commit -S -m x",
  },
);

table(
  "under write and network-out",
  { capabilities: ["read", "write", "network-out"] },
  {
    allowed: "fetch ;; fetch other ;; ls-remote --heads origin ;; push -u origin main ;; remote show origin",
    option:
      "push -f ;; push origin +main ;; push origin :main ;; push --receive-pack=sh ;; ls-remote --upload-pack=sh",
    capability: "fetch ext::sh",
    path: "fetch ../outside ;; ls-remote file://BASE/outside",
  },
);

table(
  "under read and exec",
  { capabilities: ["read", "exec"] },
  {
    allowed: `
    push ;; push -f ;; stash ;; stash pop ;; reset --hard ;; ls-remote ;; remote add a b ;; config core.editor vi ;; worktree add ../w
    mv a.txt c.txt ;; rebase --continue`,
    capability: "add . ;; fetch",
    path: "diff .env",
  },
);

table(
  "with allow rules alone",
  { capabilities: [], commands: { allow: ["git push", "git stash", "git ls-remote"] } },
  { allowed: "push -f origin main ;; stash ;; stash clear ;; ls-remote other", capability: "status" },
);

table(
  "with hosts",
  { capabilities: EVERYTHING, hosts: ["example.com"] },
  {
    allowed: `
    fetch ;; pull ;; push -u origin main ;; clone https://example.com/b ;; clone -b a:b me@example.com:b ;; ls-remote ;; status
    log --grep https://other.example ;; clone sub copy`,
    capability: `
    fetch other ;; fetch --all ;; pull other main ;; pull --all ;; push other ;; push --repo=other ;; remote update ;; remote show other
    ls-remote https://other.example/a ;; clone --depth 1 https://other.example/a ;; clone other.example:a ;; clone git://other.example/a
    clone https://example.com@other.example/a ;; submodule add https://other.example/a ;; archive --remote=other HEAD
    remote add -f x https://other.example/a ;; fetch --upload-pack x https://other.example/a ;; -c http.proxy=other.example fetch
    -c url.https://other.example/.insteadOf=https://example.com/ pull`,
  },
);
