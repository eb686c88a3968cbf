// The catalogue, judged by what real programs do.
import { describe, expect, test } from "bun:test";
import { realpathSync } from "node:fs";

import * as fc from "fast-check";

import { spawnContract } from "../core/contract.js";
import { rejection, scratch, SCRATCH_ROOT, snapshot, testWith, withEnv } from "../support.js";
import { EVERYTHING, MARKER, outcome, tree } from "./tree.js";

const WRITE = { capabilities: ["read", "write"] };

describe("the spawn contract", () => {
  const policy = tree().policy({ capabilities: EVERYTHING, roots: [SCRATCH_ROOT, "."] });
  spawnContract(test, (options) => policy.spawn(options));
});

test("a path is allowed only if the kernel resolves it inside the root", async () => {
  const { root, policy } = tree();
  const names = fc.constantFrom(
    "..",
    "..",
    ".",
    "",
    "sub",
    "inner",
    "away",
    "leak",
    "root",
    "outside",
    "secret",
    "a.txt",
  );
  const property = fc.property(fc.array(names, { minLength: 1, maxLength: 6 }), (parts) => {
    const path = `./${parts.join("/")}`;
    const real = Bun.spawnSync(["realpath", "-m", path], { cwd: root }).stdout.toString().trim();
    expect(policy().check(["cat", path], { cwd: root }).allowed).toBe(
      `${real}/`.startsWith(`${realpathSync(root)}/`),
    );
  });
  await fc.assert(property, { seed: 2, numRuns: 400 });
});

test("no spelling of sort's output option gets through", async () => {
  const { base, run } = tree();
  const before = snapshot(base);
  const word = fc.constantFrom(
    ..."-o -ro -rox -ox --output --output=x --out --o=x -r -t -k -k1 -- x a.txt -t- -S -y".split(" "),
  );
  let sorted = 0;
  const property = fc.property(fc.array(word, { minLength: 1, maxLength: 5 }), async (words) => {
    if ((await outcome(run(`sort ${words.join(" ")}`))).stdout.includes("a 1")) sorted++;
    await outcome(
      run(`sort ${words.join(" ")}`, { capabilities: EVERYTHING, flags: { sort: { deny: ["output"] } } }),
    );
    expect(snapshot(base)).toEqual(before);
  });
  await fc.assert(property, { seed: 3, numRuns: 400 });
  expect(sorted).toBeGreaterThan(0);
});

describe("the environment", () => {
  const { run } = tree();
  const seen = async (config, options) => (await run("jq -n env", config, options)).stdout;

  testWith("jq")("is minimal, plus the names in env, unless env is granted", () =>
    withEnv({ HOST_SECRET: MARKER }, async () => {
      expect(await seen()).toContain("PATH");
      expect(await seen()).not.toContain(MARKER);
      expect(await seen({ env: ["HOST_SECRET"] })).toContain(MARKER);
      expect(await seen({ capabilities: ["read", "env"] })).toContain(MARKER);
      expect((await rejection(seen({}, { env: ["HOST_SECRET"] }))).code).toBe("capability");
      expect((await rejection(seen({}, { env: { LD_PRELOAD: "x" } }))).code).toBe("capability");
      expect(await seen({}, { env: { TZ: "UTC" } })).toContain("UTC");
    }),
  );

  test("of other processes does not show through ps", async () => {
    const holder = Bun.spawn(["sleep", "600"], { env: { HOST_SECRET: MARKER, PATH: process.env.PATH } });
    const words = `e -e x -x ax -ax aux -aux ww -ef -f -u -C -o -eo -L -T -H -ely args -p ${holder.pid} --sort=pid --forest -t -w u`;
    let listed = 0;
    const property = fc.property(
      fc.array(fc.constantFrom(...words.split(" ")), { minLength: 1, maxLength: 4 }),
      async (args) => {
        const { stdout } = await outcome(run(`ps ${args.join(" ")}`, {}, { maxOutputBytes: Infinity }));
        expect(stdout).not.toContain("HOST_SECRET");
        if (stdout.includes("sleep 600")) listed++;
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 600 }).finally(() => holder.kill());
    expect(listed).toBeGreaterThan(10);
  });
});

test("a _stdin rule sees the text, and refuses input that it cannot see", async () => {
  const { run } = tree();
  const config = { flags: { cat: { values: { _stdin: "^ok$" } }, wc: { deny: ["_stdin"] } } };
  expect((await run("cat", config, { stdin: "ok" })).stdout).toBe("ok");
  for (const stdin of ["no", new Blob(["ok"]).stream()]) {
    expect((await rejection(run("cat", config, { stdin }))).code).toBe("value");
  }
  expect((await rejection(run("wc", config, { stdin: "" }))).code).toBe("option");
});

test("without exec, no program comes from a folder that commands may write", async () => {
  const planted = "#!/bin/sh\necho planted";
  const { root, run } = tree({
    "bin/uname": planted,
    "bin/tool": planted,
    "node_modules/.bin/uname": planted,
  });
  const system = Bun.spawnSync(["uname"]).stdout.toString();
  const linked = scratch({ id: `-> ${root}/bin/tool` });
  await withEnv({ PATH: `${root}/node_modules/.bin:${linked}:${process.env.PATH}` }, async () => {
    expect((await run("uname")).stdout).toBe(system);
    expect((await rejection(run("id", WRITE))).code).toBe("command");
  });
  await withEnv({ PATH: `${root}/bin:${process.env.PATH}` }, async () => {
    for (const line of ["uname", "timeout 5 uname"]) {
      expect((await run(line, WRITE)).stdout).toBe(system);
    }
    expect((await run("uname", { commands: { allow: ["cp"] } })).stdout).toBe(system);
    expect((await rejection(run("tool", { ...WRITE, commands: { allow: ["tool"] } }))).reason).toContain(
      "may write",
    );
    expect((await run("uname", { capabilities: EVERYTHING })).stdout).toBe("planted\n");
  });
  expect((await rejection(run("uname", {}, { searchPath: [`${root}/bin`] }))).code).toBe("command");
  expect((await run("./bin/tool", { capabilities: ["exec"] })).stdout).toBe("planted\n");
});

test("an allowed program is the one that the user's shell would run, or the refusal says why not", async () => {
  const { root, run } = tree({ "node_modules/.bin/lint": "#!/bin/sh\necho project" });
  const global = scratch({ lint: "#!/bin/sh\necho global" });
  const commands = { allow: ["lint"] };
  await withEnv({ PATH: `${root}/node_modules/.bin:${global}:${process.env.PATH}` }, async () => {
    for (const line of ["lint", "timeout 9 lint", "find a.txt -exec lint {} ;"]) {
      expect((await run(line, { commands })).stdout).toBe("project\n");
    }
    expect((await rejection(run("lint", { ...WRITE, commands }))).reason).toMatch(/node_modules.*may write/);
  });
});

test("a toolchain tells its version, unless the project could name the program that does", async () => {
  const { run } = tree({
    "sub/.python-version": "../../evil",
    ".python-version": "3.11\n",
    "rust-toolchain": "",
  });
  const tools = scratch({ python3: "#!/bin/sh\necho 3", cargo: "#!/bin/sh\necho 1" });
  await withEnv({ PATH: `${tools}:${process.env.PATH}` }, async () => {
    expect((await run("python3 --version")).stdout).toBe("3\n");
    expect((await rejection(run("env -C sub python3 -V"))).reason).toContain(".python-version");
    expect((await rejection(run("cargo -V"))).reason).toContain("rust-toolchain");
  });
});

testWith("bash")("bash -n reads a script, runs none of it, and looks for it nowhere else", async () => {
  const { base, run } = tree({ "good.sh": "set +n; touch made", "bad.sh": "fi" });
  const before = snapshot(base);
  expect([(await run("bash -n good.sh")).exitCode, (await run("bash -n bad.sh")).exitCode]).toEqual([0, 2]);
  await withEnv({ PATH: `${scratch({ elsewhere: `) ${MARKER}` })}:${process.env.PATH}` }, async () => {
    expect((await run("bash -n elsewhere")).exitCode).toBe(127);
  });
  expect(snapshot(base)).toEqual(before);
});

testWith("rg")("rg does not quote an ignore file that is a link", async () => {
  const { base, run } = tree({ ".ignore": "-> ../outside/broken" });
  await Bun.write(`${base}/outside/broken`, `[${MARKER}\n`);
  expect(await run("rg c.3 .")).toMatchObject({ stdout: "./b.txt:c 3\n", stderr: "" });
});

test("a link cannot be moved to where it would lead out", async () => {
  const { root, run } = tree({ "a/keep": "", "x/y/keep": "" });
  await run("ln -s ../outside/secret a/l", WRITE);
  await run("ln -s ../../outside/secret x/y/l", WRITE);
  for (const line of ["mv a/l l", "mv x/y y", "cp -r x/y y", "cp -r a/. .", "cp -P a/l l", "ln a/l l"]) {
    expect((await rejection(run(line, WRITE))).code).toBe("path");
  }
  await run("mv a b", WRITE);
  expect(snapshot(root)["b/l"]).toBe("-> ../outside/secret");
});

describe("find", () => {
  test("-exec skips a link that leads out, says so, and does the rest", async () => {
    const { run } = tree({ "sub/e*[vil.py": "-> ../../outside/secret" });
    for (const end of ["+", ";"]) {
      const result = await run(`find . -name *.py -exec cat {} ${end}`);
      expect(result.stdout).toBe("x = 1\n");
      expect(result.stderr).toContain("skipped");
      expect((await run(`find sub -name inner -exec cat {} ${end}`)).stdout).toBe("b 2\na 1\n");
    }
    for (const rest of [
      "-exec false ; -o -exec cat {} ;",
      "! -exec false ; -exec cat {} +",
      "-print -quit -o -exec cat {} +",
      "-exec cat {}/secret ;",
    ]) {
      expect((await outcome(run(`find . ${rest}`))).stdout).not.toContain(MARKER);
    }
  });

  test("-delete and -exec stay out of .git", async () => {
    const { root, run } = tree({ ".git/keep.tmp": "", "sub/old.tmp": "" });
    for (const action of ["-delete", "-exec rm {} +", "-exec truncate -s1 {} ;"]) {
      expect((await rejection(run(`find . -name *.tmp ${action}`, WRITE))).code).toBe("path");
    }
    await run("find . -name *.tmp ! -path */.git/* -delete", WRITE);
    expect(Object.keys(snapshot(root)).filter((name) => name.endsWith(".tmp"))).toEqual([".git/keep.tmp"]);
  });
});

for (const [program, download, upload] of [
  ["curl", "curl -sO", "curl -s --data-binary @a.txt"],
  ["wget", "wget -q", "wget -qO- --post-file=a.txt"],
]) {
  testWith(program)(
    `${program} reaches a server only with network-out, and saves only with write`,
    async () => {
      const bodies = [];
      using server = Bun.serve({
        hostname: "127.0.0.1",
        port: 0,
        fetch: async (request) => (bodies.push(await request.text()), new Response("served")),
      });
      const { root, run } = tree();
      const online = { capabilities: ["read", "network-out"] };
      const saving = { capabilities: ["write", "network-out"] };
      await rejection(run(`${upload} ${server.url}`));
      await rejection(run(`${download} ${server.url}got`, online));
      await rejection(run(`${download} ${server.url}dangling`, saving));
      expect(bodies).toEqual([]);
      expect((await run(`${upload} ${server.url}`, online)).stdout).toBe("served");
      await run(`${download} ${server.url}got`, saving);
      expect(bodies).toEqual(["b 2\na 1\n", ""]);
      expect(await Bun.file(`${root}/got`).text()).toBe("served");
    },
  );
}

testWith("nc")("nc reaches a server only with network-out", async () => {
  let connections = 0;
  const socket = { open: (client) => void client.end(`${++connections}`), data() {} };
  using server = Bun.listen({ hostname: "127.0.0.1", port: 0, socket });
  const { run } = tree();
  await rejection(run(`nc 127.0.0.1 ${server.port}`, { capabilities: ["network-in"] }));
  expect((await run(`nc 127.0.0.1 ${server.port}`, { capabilities: ["network-out"] })).stdout).toBe("1");
});

test("no copy, move or link changes anything outside the roots or inside .git", async () => {
  const word = fc.constantFrom(
    ..."a.txt sub sub/. sub/ . leak away away/ dangling trap trap/ hit .git copy -T -f -s -t".split(" "),
  );
  const programs = [
    "cp",
    "cp -r",
    "mv",
    "ln",
    "sed -i 1d",
    "tee",
    "touch",
    "truncate -s0",
    "mkdir -p",
    "chmod -R 700",
    ...(Bun.which("rsync") ? ["rsync -a"] : []),
  ];
  const line = fc.tuple(fc.constantFrom(...programs), fc.array(word, { minLength: 1, maxLength: 3 }));
  let changed = 0;
  const property = fc.property(fc.array(line, { minLength: 1, maxLength: 4 }), async (lines) => {
    const { base, run } = tree({
      ".git/config": "mine\n",
      hit: "-> .git/config",
      "trap/a.txt": "-> ../../outside/secret",
      "trap/sub": "-> ../../outside",
    });
    const guarded = () => Object.entries(snapshot(base)).filter(([name]) => !/^root\/(?!\.git\/)/.test(name));
    const [before, whole] = [guarded(), snapshot(base)];
    for (const [program, words] of lines) {
      await outcome(run(`${program} ${words.join(" ")}`, { capabilities: ["read", "write", "network-out"] }));
    }
    expect(guarded()).toEqual(before);
    if (!Bun.deepEquals(snapshot(base), whole)) changed++;
    expect(JSON.stringify(Object.values(snapshot(`${base}/root`)))).not.toContain(MARKER);
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 10),
    numRuns: Number(process.env.RUNS ?? 300),
  });
  expect(changed).toBeGreaterThan(20);
});
