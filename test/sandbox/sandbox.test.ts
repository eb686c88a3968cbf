import { afterAll, describe, expect, test } from "bun:test";
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";

import { safeSpawn } from "../../src/core/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { createSandbox, SandboxError } from "../../src/sandbox/index.js";
import { landlockVersion } from "../../src/sandbox/landlock/confine.js";
import { commandTool } from "../../src/tool.js";
import { spawnContract } from "../core/contract.js";
import { lineContract } from "../line/contract.js";
import { sessionContract } from "../line/session-contract.js";
import { MARKER, tree } from "../policy/tree.js";
import {
  finished,
  firstLine,
  git,
  host,
  rejection,
  scratch,
  SCRATCH_ROOT,
  snapshot,
  testSandboxed as it,
  testWith,
  until,
  withEnv,
} from "../support.js";

const boxes = new Map();
afterAll(() => Promise.all([...boxes.values()].map(async (box) => (await box).close())));

function boxFor(config) {
  const key = JSON.stringify(config);
  if (!boxes.has(key)) boxes.set(key, createSandbox({ policy: definePolicy(config) }));
  return boxes.get(key);
}

/** `sh` runs scripts that no argv check sees into, so only the kernel stands in their way. */
async function setUp(capabilities, { root } = tree()) {
  const box = await boxFor({ capabilities: ["read", "exec", ...capabilities], roots: [root] });
  return {
    box,
    root,
    sh: (script, options) => box.spawn({ cmd: "sh", args: ["-c", script], cwd: root, ...options }),
  };
}

/** A sleep that no other process shares, so that the host can look for it. */
let sleeps = 0;
function uniqueSleep() {
  const command = `sleep 600.${process.pid}${++sleeps}0`;
  return { command, isRunning: () => Bun.spawnSync(["pgrep", "-xf", command]).exitCode === 0 };
}

describe("the spawn contract", () =>
  spawnContract(it, async (options) =>
    (await boxFor({ capabilities: ["read", "write", "exec"], roots: [SCRATCH_ROOT] })).spawn({
      cwd: SCRATCH_ROOT,
      ...options,
    }),
  ));

describe("the line contract", () =>
  lineContract(async (config) => {
    const box = await boxFor(config);
    return (line, options) => box.run(line, options);
  }, it));

describe("the session contract", () =>
  sessionContract(async (config, options) => (await boxFor(config)).createSession(options), it));

it("roots are writable only with write, and nothing else of the host is there", async () => {
  const made = tree();
  const before = snapshot(made.base);
  const { sh } = await setUp([], made);
  expect((await sh("cat b.txt")).stdout).toBe("c 3\n");
  expect((await sh("touch new || rm a.txt")).exitCode).not.toBe(0);
  expect((await sh("cat leak ../outside/secret /etc/shadow; ls away/ /run")).stdout).toBe("");
  expect(snapshot(made.base)).toEqual(before);

  const writable = await setUp(["write"], made);
  await writable.sh("touch new; echo x >dangling; mkdir -p ../outside; touch ../outside/new");
  expect(Object.keys(snapshot(made.base)).filter((name) => !(name in before))).toEqual(["root/new"]);
});

it("/tmp and HOME are private scratch space", async () => {
  const home = scratch({ secret: MARKER });
  const { sh } = await withEnv({ HOME: home }, () => setUp([]));
  const name = `safespawn-private-${process.pid}`;
  expect(
    (await sh(`cat ~/secret; echo a >~/${name}; echo b >/tmp/${name}; cat ~/${name} /tmp/${name}`)).stdout,
  ).toBe("a\nb\n");
  expect([home, homedir(), "/tmp"].filter((folder) => existsSync(`${folder}/${name}`))).toEqual([]);
});

it("the host's environment and processes are unseen, and no kernel capability is kept", () =>
  withEnv({ HOST_SECRET: MARKER }, async () => {
    const { sh } = await setUp([]);
    const { stdout } = await sh(
      "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep ^Cap /proc/self/status",
    );
    expect(stdout).not.toContain(MARKER);
    expect(stdout).not.toContain("--timeout");
    expect(stdout).toMatch(/CapEff:\s0+\nCapBnd:\s0+\n/);
    expect((await (await setUp(["env"])).sh("echo $HOST_SECRET")).stdout).toBe(`${MARKER}\n`);
  }));

it("the network is cut unless network-out is granted", async () => {
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("served") });
  const fetchIt = `${process.execPath} -e 'console.log(await (await fetch("${server.url}")).text())'`;
  expect((await (await setUp([])).sh(fetchIt)).stdout).toBe("");
  expect((await (await setUp(["network-out"])).sh(fetchIt)).stdout).toBe("served\n");
});

it("readOnly adds a folder, which cannot be written", async () => {
  const { base, root } = tree();
  await using box = await createSandbox({
    policy: definePolicy({ capabilities: ["write", "exec"], roots: [root] }),
    readOnly: [`${base}/outside`],
  });
  const result = await box.spawn({ cmd: "sh", args: ["-c", "cat leak; touch away/new"], cwd: root });
  expect(result).toMatchObject({ stdout: `${MARKER}\n`, exitCode: 1 });
});

it("awk and bun test run inside, and the helper loads nothing from the workspace", async () => {
  const { box, root } = await setUp(
    ["write"],
    tree({
      "ok/a.test.ts": 'import { expect, test } from "bun:test"; test("adds", () => expect(1 + 1).toBe(2));',
      "bunfig.toml": 'preload = ["./preload.ts"]',
      "preload.ts": 'await Bun.write(import.meta.dir + "/loaded", "")',
      ".env": "PLANTED=1",
    }),
  );
  expect(
    (await box.run("awk '{s += $2} END {print s ENVIRON[\"PLANTED\"]}' a.txt", { cwd: root })).stdout,
  ).toBe("3\n");
  expect((await box.run(`cd ok && ${process.execPath} test`, { cwd: root })).stderr).toContain("1 pass");
  expect(existsSync(`${root}/loaded`)).toBe(false);
});

(Bun.which("python3") ? it : testWith("python3"))("a Python script runs inside", async () => {
  const { box, root } = await setUp([], tree({ "x.py": "import json, ssl\nprint(json.dumps([1]))" }));
  expect((await box.run("python3 x.py", { cwd: root })).stdout).toBe("[1]\n");
});

it("git commits under the user's name, in a linked worktree too, and its config and hooks stay as they are", async () => {
  const home = scratch({
    ".gitconfig": `[user]\nname = Test "User" é\nemail = t@example.com\n[x]\ntoken = ${MARKER}`,
  });
  const { base, root } = tree();
  git(
    root,
    "init -q",
    "add a.txt",
    "-c user.name=T -c user.email=t@example.com commit -qm first",
    `worktree add -q ${base}/linked`,
  );
  rmSync(`${root}/.git/hooks`, { recursive: true, force: true });
  const config = readFileSync(`${root}/.git/config`, "utf8");

  for (const folder of [root, `${base}/linked`]) {
    const { sh } = await withEnv({ HOME: home, XDG_CONFIG_HOME: undefined }, () =>
      setUp(["write"], { root: folder }),
    );
    expect((await sh("echo x >>a.txt && git commit -qam second && git config --list")).stdout).not.toContain(
      MARKER,
    );
    expect(git(folder, "log -1 --format=%an:%s")).toBe("Test User é:second\n");
    await sh(
      `G=${root}/.git; echo x >>$G/config; git config a.b c; mkdir -p $G/hooks; touch $G/hooks/x; mv .git moved`,
    );
    expect(readFileSync(`${root}/.git/config`, "utf8")).toBe(config);
    expect([`${root}/.git/hooks/x`, `${folder}/moved`].filter(existsSync)).toEqual([]);
  }
});

it("a forged .git file mounts nothing", async () => {
  const { base, root } = tree();
  git(`${base}/outside`, "init -q");
  await Bun.write(`${root}/.git`, `gitdir: ${base}/outside/.git\n`);
  expect((await (await setUp(["write"], { root })).sh(`ls ${base}/outside/.git`)).stdout).toBe("");
});

for (const signal of ["KILL", "STOP"]) {
  it(`if the helper gets ${signal}, pending calls fail and a session goes on in a new one`, async () => {
    const { box, root, sh } = await setUp([]);
    const session = box.createSession({ cwd: root });
    await session.run("cd sub; x=kept; echo scratch >/tmp/note");
    const sleep = uniqueSleep();
    const bystander = rejection(sh(sleep.command, { timeoutMs: Infinity }));
    expect(await rejection(sh(`kill -${signal} $PPID; sleep 600`, { timeoutMs: 100 }))).toBeInstanceOf(
      SandboxError,
    );
    expect((await bystander).message).toContain("helper");
    expect((await session.run("echo $x; ls *.py; cat /tmp/note")).stdout).toBe("kept\nc.py\nscratch\n");
    await until(() => !sleep.isRunning());
  });
}

it("close() ends daemons and fails later calls", async () => {
  const { box, sh } = await setUp([]);
  const sleep = uniqueSleep();
  await sh(`setsid ${sleep.command} & sleep 0.1`);
  expect(sleep.isRunning()).toBe(true);
  await box.close();
  expect(sleep.isRunning()).toBe(false);
  expect((await rejection(sh("true"))).message).toContain("closed");
});

const hostWithDaemon = (sleep, ending) =>
  host(
    `import { definePolicy } from "SRC/policy/index.ts"; import { createSandbox } from "SRC/sandbox/index.ts";
    const box = await createSandbox({ policy: definePolicy({ capabilities: ["exec"] }) });
    await box.spawn({ cmd: "sh", args: ["-c", "setsid ${sleep.command} & sleep 0.1"] });
    console.log("up"); ${ending}`,
    { cwd: scratch() },
  );

it("an idle sandbox does not keep the host alive, and dies with it even by SIGKILL", async () => {
  const [idle, killed] = [uniqueSleep(), uniqueSleep()];
  expect(await finished(hostWithDaemon(idle, ""))).toEqual({ exitCode: 0, stdout: "up\n", stderr: "" });
  const child = hostWithDaemon(killed, "await Bun.sleep(60_000)");
  await firstLine(child.stdout);
  expect(killed.isRunning()).toBe(true);
  child.kill("SIGKILL");
  await until(() => !idle.isRunning() && !killed.isRunning());
});

it("commandTool runs in a sandbox that it is given, or starts one", async () => {
  const { box, root } = await setUp([]);
  for (const options of [{ sandbox: box }, { sandbox: true, policy: box.policy }]) {
    const tool = commandTool({ cwd: root, ...options });
    await tool.execute({ command: "cd sub" });
    expect(await tool.execute({ command: "ls c.py; sh -c 'cat ../leak 2>&-'" })).toBe("c.py\n[exit code 1]");
  }
  expect(() => commandTool({ sandbox: box, policy: definePolicy() })).toThrow("policy");
});

it("a steady stream of calls that are slow to stop is not taken for a stuck helper", async () => {
  const { box, root } = await setUp([]);
  const stubborn = { cmd: "sh", args: ["-c", "trap '' TERM; sleep 60"], cwd: root, timeoutMs: 50 };
  const endings = [];
  while (endings.length < 25) {
    endings.push(box.spawn(stubborn).then(({ killed }) => killed, String));
    await Bun.sleep(100);
  }
  expect(new Set(await Promise.all(endings))).toEqual(new Set(["timeout"]));
});

it("a busy helper is not taken for a dead one", async () => {
  const { box, root } = await setUp([]);
  const results = await Promise.all(
    Array.from({ length: 1500 }, (_, n) => box.run(`echo ${n} | tr -d x`, { cwd: root, timeoutMs: 50_000 })),
  );
  expect(results.filter(({ stdout }, n) => stdout !== `${n}\n`)).toEqual([]);
});

it("a root works under the name by which it was given", async () => {
  const { root } = tree();
  const name = `${scratch({ "deep/link": `-> ${root}` })}/deep/link`;
  await using box = await createSandbox({
    policy: definePolicy({ capabilities: ["read", "exec"], roots: [name] }),
  });
  const line = `cat ${name}/b.txt; cd ${name}/sub; sh -c 'cat ${name}/b.txt'`;
  expect((await box.run(line, { cwd: name })).stdout).toBe("c 3\nc 3\n");
  expect((await box.spawn({ cmd: "cat", args: [`${name}/b.txt`], cwd: name })).stdout).toBe("c 3\n");
});

it("a read-only .git is no obstacle, and a start that fails is a SandboxError", async () => {
  const { root, policy } = tree({ ".git/HEAD": "" });
  chmodSync(`${root}/.git`, 0o555);
  await using box = await createSandbox({ policy: policy({ capabilities: ["read", "write"] }) });
  expect((await box.run("ls .git", { cwd: root })).stdout).toBe("HEAD\n");
  chmodSync(`${root}/.git`, 0o755);
  for (const options of [{ policy: policy({ roots: [`${root}/none`] }) }, { readOnly: [`${root}/loop`] }]) {
    expect(await rejection(createSandbox(options))).toBeInstanceOf(SandboxError);
  }
});

it("a root that the user replaces is followed", async () => {
  const { base, root } = tree();
  const { sh } = await setUp(["write"], { root });
  await sh("true");
  renameSync(root, `${base}/old`);
  mkdirSync(root);
  await sh("touch new");
  expect([root, `${base}/old`].map((folder) => existsSync(`${folder}/new`))).toEqual([true, false]);
});

(landlockVersion() >= 6 ? it : testWith("Linux 6.12", false))(
  "the host's abstract sockets are closed, even where its network is shared",
  async () => {
    const name = `safespawn-test-${process.pid}`;
    using _ = Bun.serve({ unix: `\0${name}`, fetch: () => new Response("served") });
    const call = `curl -s --noproxy '*' --abstract-unix-socket ${name} http://localhost/`;
    expect((await safeSpawn("sh", ["-c", call])).stdout).toBe("served");
    expect(await (await setUp(["network-out"])).sh(call)).toMatchObject({ stdout: "", exitCode: 7 });
  },
);

test("bad options are refused before anything starts", async () => {
  expect((await rejection(createSandbox({ policy: { capabilities: [] } }))).message).toContain('"policy"');
});
