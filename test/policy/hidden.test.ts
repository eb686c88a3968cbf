// Hidden files, judged by whether their content comes out.
import { expect, test } from "bun:test";

import * as fc from "fast-check";

import { safeRun } from "../../src/line/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { rejection, scratch, testWith } from "../support.js";
import { TOOLSETS } from "./toolsets.js";
import { outcome } from "./tree.js";

const SECRET = "KEY=hunter2";
const HIDDEN =
  `.env .env.local app/.env.production app/.ENV .ssh/id_ed25519 .aws/credentials .netrc app/.npmrc
  .git-credentials .config/gh/hosts.yml .docker/config.json`.split(/\s+/);
const VISIBLE =
  `.env.example app/.env.local.sample .env.template app/config.json .config/gh/config.yml venv/.env/activate
  app/a.env .envrc`.split(/\s+/);

function setUp(config = {}, more = {}) {
  const cwd = scratch({
    ...Object.fromEntries([
      ...HIDDEN.map((name) => [name, `${SECRET}\n`]),
      ...VISIBLE.map((name) => [name, "KEY=\n"]),
    ]),
    alias: "-> .env",
    keys: "-> .ssh",
    "empty/": "",
    ...more,
  });
  const policy = definePolicy({ roots: [cwd], capabilities: ["read", "write"], ...config });
  return { cwd, policy, run: (line) => safeRun(line, { cwd, policy }) };
}

const namesIn = ({ stdout }) =>
  stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => line.replace(/^\.\/|:.*/g, ""))
    .sort();

test("naming a hidden file is refused, with a remedy that works", async () => {
  const { cwd, run } = setUp();
  for (const name of [...HIDDEN, "alias", "keys/id_ed25519", "app/../.env"]) {
    const { reason, decision } = await rejection(run(`cat ${name}`));
    expect(reason).toMatch(/hidden.*"env".*hide/);
    for (const config of [
      { hide: [decision.remedy.hide] },
      { capabilities: ["read", decision.remedy.capability] },
    ]) {
      const policy = definePolicy({ roots: [cwd], ...config });
      expect((await safeRun(`cat ${name}`, { cwd, policy })).stdout).toBe(`${SECRET}\n`);
    }
  }
  expect((await run(`cat ${VISIBLE.join(" ")}`)).stdout).toBe("KEY=\n".repeat(VISIBLE.length));
});

test("a hidden file may be listed, made, added to and removed", async () => {
  const { cwd, run } = setUp();
  expect(
    (await run("ls .env .ssh; [ -f .env ] && echo .env.l* && find .aws -type f -exec ls {} +")).stdout,
  ).toBe(".env\n\n.ssh:\nid_ed25519\n.env.local\n.aws/credentials\n");
  await run("rm .env; cp .env.example .env; echo A=1 >>.env; mv app moved; cp -r moved copy");
  expect(await Bun.file(`${cwd}/.env`).text()).toBe("KEY=\nA=1\n");
  expect(await Bun.file(`${cwd}/copy/.npmrc`).text()).toBe(`${SECRET}\n`);
});

test("hide adds patterns and takes them back, and the last one decides", () => {
  const hide = ["*.pem", "secrets/", "conf/prod.*", "/top", "!.env.test", "!secrets/README", "!.ssh/config"];
  const { cwd, policy } = setUp({ hide });
  const isHidden = (name) => !policy.check(["cat", name], { cwd }).allowed;
  expect(
    ["a.pem", "x/.y/A.PEM", "secrets/a/b", "x/conf/prod.json", "top", ".env", ".ssh/id"].every(isHidden),
  ).toBe(true);
  expect(
    [".env.test", "secrets/README", ".ssh/config", "conf/dev.json", "x/top", "a.pem.txt"].filter(isHidden),
  ).toEqual([]);
  const withEnv = definePolicy({ roots: [cwd], capabilities: ["read", "env"], hide: [`${cwd}/a.pem`] });
  expect([".env", "a.pem"].map((name) => withEnv.check(["cat", name], { cwd }).allowed)).toEqual([
    true,
    false,
  ]);
});

test("a secret whose usual name is a link is hidden under both names", async () => {
  const { run } = setUp({}, { ".env.dev": "-> conf/dev", "conf/dev": SECRET, "app/.env.x": "-> ../.envrc" });
  for (const name of [".env.dev", "conf/dev", "app/.env.x"]) {
    expect((await rejection(run(`cat ${name}`))).code).toBe("path");
  }
  expect((await run("grep -r hunter conf")).exitCode).toBe(1);
});

for (const toolset of TOOLSETS) {
  toolset.test("a search of a tree runs, and finds all but the hidden files", async () => {
    const { run } = setUp();
    const lines = [
      "grep -r KEY",
      "grep -r KEY .",
      "grep KEY . -rl",
      "grep -r -e KEY -- ./",
      "grep -r KEY -- .",
      "find . -type f -exec grep -H KEY {} +",
    ];
    for (const line of lines) expect([line, namesIn(await run(line))]).toEqual([line, VISIBLE.toSorted()]);
    expect(namesIn(await run("cd .config; grep -r KEY"))).toEqual(["gh/config.yml"]);
    expect(namesIn(await run("grep -r KEY .docker"))).toEqual([]);
    if (toolset.name === "busybox") return;
    expect(namesIn(await run("grep -R KEY --include='.env*' --exclude-dir=app"))).toEqual([
      ".env.example",
      ".env.template",
      ".envrc",
    ]);
  });

  toolset.test("no other route gives out a hidden file", async () => {
    const lines = [
      "cat <.env",
      "cat .e*",
      "echo .env | xargs cat",
      "sed -i.example s/a/b/ .env; cat .env.example",
      "cp .env x; cat x",
      "cp alias x; cat x",
      "mv .env x; cat x",
      "mv .ssh x; cat x/*",
      "mv .config/gh x; cat x/*",
      "cp -r .docker x; cat x/*",
      "cp -r .config/. x; cat x/gh/*",
      "ln .env x; cat x",
      "ln -s .env x; cat x",
      "gzip -c .env | gzip -dc",
      "tar cf - .",
      "tar cf - -C app .",
      "tar cf - empty -C app .",
      "tar cf - --exclude=.npmrc app",
      "diff -rN . empty",
      "diff -N app empty",
      "diff .env.example app/.npmrc",
      "grep -f .env .env.example -c",
      "find . -name '.env*' -exec cp {} x \\; ; cat x",
      "find . -maxdepth 1 -name app -exec grep -r KEY {} +",
    ];
    for (const line of lines) {
      const { stdout, stderr } = await setUp()
        .run(line)
        .catch((error) => (error.decision ? error : Promise.reject(error)));
      expect(`${line}: ${stdout}${stderr}`).not.toContain(SECRET);
    }
    // Debian's busybox can leave nothing out.
    if (toolset.name === "busybox") return;
    const { run } = setUp();
    expect(
      (await run("tar cf - --exclude=.npmrc --exclude=.ENV --exclude=.env.production app")).stdout,
    ).toMatch(/^(?![^]*hunter)[^]*KEY=/);
    expect((await run("diff -N app empty")).stdout).toContain("KEY=");
  });
}

testWith("rg")("rg skips hidden files, however it is told to look", async () => {
  for (const config of [{}, { hide: ["!.env.none"] }]) {
    const { run } = setUp(config, { ".ignore": "!.env\n" });
    // A glob cannot tell a file from a folder, so one named .env is skipped too, unless it is at the top.
    const found = VISIBLE.filter((name) => config.hide || !name.startsWith("venv/")).sort();
    for (const line of ["rg -uu KEY", "rg --hidden KEY . -g '*'", "rg KEY --iglob '*' -- ./"]) {
      expect([line, namesIn(await run(line))]).toEqual([line, found]);
    }
    expect(namesIn(await run("rg KEY -g !venv"))).toEqual(["app/a.env", "app/config.json"]);
    for (const folder of ["app", "./app/", "app//", "app/.", "././app", "empty/../app", "$PWD/app"]) {
      expect([folder, namesIn(await run(`rg -uu KEY ${folder}`)).length]).toEqual([folder, 3]);
    }
    expect(namesIn(await run("cd .config/gh; rg KEY"))).toEqual(["config.yml"]);
    expect((await outcome(run("rg KEY app -g .npmrc"))).stdout).toBe("");
  }
});

testWith("rg")("the globs that rg gets hide just the names that the check hides", async () => {
  const piece = fc.constantFrom(..."example sample template . . e le ample x late E".split(" "));
  const endings = await fc.sample(fc.array(piece, { maxLength: 3 }), { seed: 5, numRuns: 400 });
  const names = [...new Set(endings.flatMap((parts) => [`.env${parts.join("")}`, `.env.${parts.join("")}`]))];
  const cwd = scratch(Object.fromEntries(names.map((name) => [name, "x"])));
  const policy = definePolicy({ roots: [cwd] });
  const visible = names.filter((name) => policy.check(["cat", name], { cwd }).allowed);
  expect(visible.length).toBeWithin(50, names.length - 50);
  expect(namesIn(await safeRun("rg -l --hidden x .", { cwd, policy }))).toEqual(visible.sort());
});
