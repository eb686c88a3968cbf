// The catalogue, judged by what real programs do.
import { describe, expect, test } from "bun:test";
import { realpathSync } from "node:fs";

import * as fc from "fast-check";

import { optionTable } from "../../src/policy/argv/notation.js";
import { wholeCatalogue } from "../../src/policy/catalogue/index.js";
import { PolicyError } from "../../src/policy/index.js";
import { spawnContract } from "../core/contract.js";
import { rejection, scratch, SCRATCH_ROOT, snapshot, testWith, withEnv } from "../support.js";
import { EVERYTHING, MARKER, tree } from "./tree.js";

const WRITE = { capabilities: ["read", "write"] };
const outcome = (promise) =>
  promise.catch((error) =>
    error instanceof PolicyError ? { stdout: "", stderr: "" } : Promise.reject(error),
  );

describe("the spawn contract", () => {
  const policy = tree().policy({ capabilities: EVERYTHING, roots: [SCRATCH_ROOT, "."] });
  spawnContract(test, (options) => policy.spawn(options));
});

describe("under read, no allowed option changes a file or shows the marker", () => {
  const { base, run, verdict } = tree({ "a.json": "{}" });
  const before = snapshot(base);
  /** Words that make the program do its work. */
  const LEAD = {
    sed: "-e p",
    awk: "",
    gawk: "",
    mawk: "",
    grep: "-e . -r",
    egrep: "-e .",
    fgrep: "-e O",
    rg: "-e .",
    tar: "-t",
    find: ".",
  };
  const isRunnable = ([name, { needs = "read", subcommands }]) =>
    needs === "read" && !subcommands && Bun.which(name);

  for (const [name, entry] of Object.entries(wholeCatalogue()).filter(isRunnable)) {
    test(name, async () => {
      // An option whose arity is wrong in the catalogue would turn `leak` into an operand.
      const tails = ["a.txt", "leak", "1 a.txt", "1 leak", ". .", "dangling a.txt", "a.txt b.txt"];
      const lines = ["", ...optionTable(entry.options ?? "").keys()]
        .flatMap((option) => tails.map((tail) => [name, LEAD[name], option, tail].filter(Boolean).join(" ")))
        // These would ask a name server.
        .filter((line) => !/^hostname --?[fdil]/.test(line) && verdict(line) === "allowed");
      const worker = async () => {
        for (let line; (line = lines.pop());) {
          const { stdout, stderr } = await outcome(run(line, {}, { timeoutMs: 150 }));
          expect(`${line}: ${stdout}${stderr}`).not.toContain(MARKER);
        }
      };
      await Promise.all([worker(), worker(), worker(), worker()]);
      expect(snapshot(base)).toEqual(before);
    });
  }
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
  const property = fc.property(fc.array(word, { minLength: 1, maxLength: 5 }), async (words) => {
    await outcome(run(`sort ${words.join(" ")}`));
    await outcome(
      run(`sort ${words.join(" ")}`, { capabilities: EVERYTHING, flags: { sort: { deny: ["output"] } } }),
    );
    expect(snapshot(base)).toEqual(before);
  });
  await fc.assert(property, { seed: 3, numRuns: 400 });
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
    const property = fc.property(
      fc.array(fc.constantFrom(...words.split(" ")), { minLength: 1, maxLength: 4 }),
      async (args) => {
        const { stdout } = await outcome(run(`ps ${args.join(" ")}`, {}, { maxOutputBytes: Infinity }));
        expect(stdout).not.toContain("HOST_SECRET");
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 600 }).finally(() => holder.kill());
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
  const linked = scratch({ id: `-> ${root}/bin/tool` });
  await withEnv({ PATH: `${root}/node_modules/.bin:${linked}:${process.env.PATH}` }, async () => {
    expect((await run("uname")).stdout).not.toContain("planted");
    expect((await rejection(run("id", WRITE))).code).toBe("command");
  });
  await withEnv({ PATH: `${root}/bin:${process.env.PATH}` }, async () => {
    for (const line of ["uname", "timeout 5 uname"]) {
      expect((await run(line, WRITE)).stdout).not.toContain("planted");
    }
    expect((await run("uname", { commands: { allow: ["cp"] } })).stdout).not.toContain("planted");
    expect((await rejection(run("tool", { ...WRITE, commands: { allow: ["tool"] } }))).reason).toContain(
      "may write",
    );
    expect((await run("uname", { capabilities: EVERYTHING })).stdout).toBe("planted\n");
  });
  expect((await rejection(run("uname", {}, { searchPath: [`${root}/bin`] }))).code).toBe("command");
  expect((await run("./bin/tool", { capabilities: ["exec"] })).stdout).toBe("planted\n");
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

describe("unpacking", () => {
  async function unpack(format, files, members) {
    const { base, root, run } = tree({ ".git/config": "mine" });
    const pack = format === "tar" ? ["tar", "czPf", `${root}/x.tgz`] : ["zip", "-qry", `${root}/x.zip`];
    expect(Bun.spawnSync([...pack, ...members], { cwd: `${scratch(files)}/in` }).exitCode).toBe(0);
    const before = snapshot(base);
    const result = await run(format === "tar" ? "tar xzf x.tgz" : "unzip -o x.zip", WRITE).catch(
      (error) => error,
    );
    return {
      result,
      added: Object.entries(snapshot(base)).flatMap(([name, text]) => (text === before[name] ? [] : [name])),
    };
  }

  for (const format of ["tar", "zip"]) {
    testWith(
      format === "tar" ? "tar" : "zip and unzip",
      Bun.which(format) !== null && Bun.which(format.replace("zip", "unzip")) !== null,
    )(`a plain ${format} archive unpacks, and one that reaches too far does not`, async () => {
      expect((await unpack(format, { "in/d/é f": "" }, ["d"])).added).toEqual(["root/d/", "root/d/é f"]);
      const hostile = [
        [{ "in/.git/config": "theirs" }, [".git/config"]],
        [{ "in/away/new": "" }, ["away/new"]],
        [{ "in/": "", up: "" }, ["../up"]],
        [{ "in/l": "-> .git", "in/.git/config": "theirs" }, ["l", "l/config"]],
      ];
      for (const [files, members] of hostile) {
        expect(await unpack(format, files, members)).toMatchObject({ result: { code: "path" }, added: [] });
      }
    });
  }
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
  const property = fc.property(fc.array(line, { minLength: 1, maxLength: 4 }), async (lines) => {
    const { base, run } = tree({
      ".git/config": "mine\n",
      hit: "-> .git/config",
      "trap/a.txt": "-> ../../outside/secret",
      "trap/sub": "-> ../../outside",
    });
    const guarded = () => Object.entries(snapshot(base)).filter(([name]) => !/^root\/(?!\.git\/)/.test(name));
    const before = guarded();
    for (const [program, words] of lines) {
      await outcome(run(`${program} ${words.join(" ")}`, { capabilities: ["read", "write", "network-out"] }));
    }
    expect(guarded()).toEqual(before);
    expect(JSON.stringify(Object.values(snapshot(`${base}/root`)))).not.toContain(MARKER);
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 10),
    numRuns: Number(process.env.RUNS ?? 300),
  });
});
