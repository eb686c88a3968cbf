// Real projects, with no options but the address of a package server of our own.
import { expect } from "bun:test";
import { readFileSync } from "node:fs";

import { scratch } from "../support.js";
import { resolveLocally, sandboxes, serve, testSandboxedWith as itWith } from "./confined.js";

const open = sandboxes();
resolveLocally();

function archive(command, files) {
  const folder = scratch(files);
  Bun.spawnSync(["sh", "-c", command], { cwd: folder });
  return readFileSync(`${folder}/archive`);
}

/** With a `server`, the only way out is the proxy, to that server as packages.test. */
async function outputOf(files, line, server) {
  const capabilities = ["read", "write", "exec", "network-out"];
  const config = server && { hosts: ["packages.test", server.url.host] };
  const { run } = await open(scratch(files), { capabilities, config });
  const { exitCode, stdout, stderr } = await run(line);
  expect(exitCode, stderr).toBe(0);
  return stdout;
}

for (const [manager, runtime] of [
  ["npm", "node"],
  ["bun", "bun"],
]) {
  itWith(manager, runtime)(`${manager} installs, builds and tests a project`, async () => {
    const manifest = { name: "adder", version: "1.0.0", bin: { adder: "cli.js" } };
    const tarball = archive("tar czf archive package", {
      "package/package.json": JSON.stringify(manifest),
      "package/cli.js": `#!/usr/bin/env ${runtime}\nconsole.log("exports.add = (a, b) => a + b")`,
    });
    using server = serve({
      routes: {
        "/adder.tgz": new Response(tarball),
        "/adder": ({ url }) => {
          const versions = { "1.0.0": { ...manifest, dist: { tarball: `${url}.tgz` } } };
          return Response.json({ name: "adder", "dist-tags": { latest: "1.0.0" }, versions });
        },
      },
    });
    const files = {
      "package.json": JSON.stringify({ scripts: { build: "adder >built.js", test: `${runtime} check.js` } }),
      "check.js": 'console.log("sum " + require("./built.js").add(1, 2))',
    };
    const flags = `--registry http://packages.test:${server.port}${manager === "npm" ? " --no-audit" : ""}`;
    const quiet = `export npm_config_update_notifier=false`;
    const line = `${quiet}; ${manager} add adder ${flags} && ${manager} run build && ${manager} run test`;
    expect(await outputOf(files, line, server)).toContain("sum 3");
  });
}

itWith("python3", "zip")("a Python venv installs a wheel, and builds and tests a project", async () => {
  const wheel = archive("zip -qr archive.zip . && mv archive.zip archive", {
    "adder.py": "def add(a, b): return a + b",
    "adder-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: adder\nVersion: 1.0\n",
    "adder-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "adder-1.0.dist-info/RECORD": "",
  });
  const name = "adder-1.0-py3-none-any.whl";
  using server = serve({
    routes: {
      "/adder/": new Response(`<a href="/${name}">${name}</a>`, { headers: { "content-type": "text/html" } }),
      [`/${name}`]: new Response(wheel),
    },
  });
  const files = {
    "app/__main__.py": "import adder; print('sum', adder.add(1, 2))",
    "test_app.py":
      "import adder, unittest\nclass T(unittest.TestCase):\n def test(self): assert adder.add(1, 1) == 2",
  };
  const line = `python3 -m venv .venv && .venv/bin/pip install -q --disable-pip-version-check --trusted-host packages.test -i http://packages.test:${server.port} adder &&
    .venv/bin/python -m zipapp app && .venv/bin/python app.pyz && .venv/bin/python -m unittest 2>&1`;
  expect(await outputOf(files, line, server)).toMatch(/sum 3.*Ran 1 test.*OK/s);
});

itWith("cc", "make")("a C project fetches a library, and builds and tests with make", async () => {
  const library = archive("tar czf archive add.c", { "add.c": "int add(int a, int b) { return a + b; }" });
  using server = serve({ routes: { "/add.tgz": new Response(library) } });
  const files = {
    "main.c": '#include <stdio.h>\nint add(int, int);\nint main(void) { printf("sum %d\\n", add(1, 2)); }',
    Makefile: "test: main\n\t./main\nmain: main.o add.o\n",
  };
  const line = `curl -so /tmp/add.tgz ${server.url}add.tgz && tar xzf /tmp/add.tgz && make -s test`;
  expect(await outputOf(files, line)).toBe("sum 3\n");
});

itWith("javac")("Java finds its part of /etc", async () => {
  const main =
    "public static void main(String[] a) { System.out.println(java.util.UUID.randomUUID().version()); }";
  expect(await outputOf({ "H.java": `class H { ${main} }` }, "java H.java")).toBe("4\n");
});
