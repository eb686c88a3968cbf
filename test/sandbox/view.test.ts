import { expect } from "bun:test";
import { existsSync } from "node:fs";

import { PolicyError } from "../../src/policy/index.js";
import { SandboxError } from "../../src/sandbox/index.js";
import { openDescriptors, rejection, scratch, testSandboxed as it, until, withEnv } from "../support.js";
import { sandboxes, SECRET } from "./confined.js";

const open = sandboxes();
const bun = (source) => `${process.execPath} -e '${source}'`;

it("a command cannot make a user namespace, or write outside the roots and scratch space", async () => {
  const { sh } = await open(scratch());
  const script =
    "for c in 'unshare -U true' 'touch /x' 'touch /dev/x' 'touch /usr/x' 'touch x'; do $c; echo $?; done";
  expect((await sh(`${script}; id -u`)).stdout).toBe(`1\n1\n1\n1\n0\n${process.getuid()}\n`);
});

it("a line may name whatever is mounted, and write to its own /tmp with no capability for it", async () => {
  const root = scratch({ ".venv/bin/python": "-> /bin/sh" });
  const { run } = await open(root, { capabilities: ["read"] });
  const line =
    'f=$(mktemp); echo hi >"$f"; cat "$f"; grep -c ^NAME= /etc/os-release; [ -x .venv/bin/python ]';
  expect(await run(line)).toMatchObject({ exitCode: 0, stdout: "hi\n1\n" });
  for (const refused of ["touch x", "touch /etc/os-release", "cat /etc/shadow"]) {
    expect(await rejection(run(refused))).toBeInstanceOf(PolicyError);
  }
});

it("a line may not move a file to beside its root, where it would vanish with the sandbox", async () => {
  const root = `${scratch({ "root/a": "" })}/root`;
  expect(await rejection((await open(root)).run("mv a .."))).toBeInstanceOf(PolicyError);
  expect(existsSync(`${root}/a`)).toBe(true);
});

it("an archive of another user's files can be unpacked", async () => {
  const { run } = await open(scratch({ a: "a\n" }));
  const result = await run("tar cf /tmp/a.tar --owner=1234 a && tar xf /tmp/a.tar -C /tmp && cat /tmp/a");
  expect(result).toMatchObject({ exitCode: 0, stdout: "a\n" });
});

it("scratch files outlive the helper, and no other sandbox sees them", async () => {
  const root = scratch();
  const { sh } = await open(root);
  const killed = sh("echo a >/tmp/a; echo b >~/b; kill -KILL $PPID; sleep 600");
  expect(await rejection(killed)).toBeInstanceOf(SandboxError);
  expect((await sh("cat /tmp/a ~/b")).stdout).toBe("a\nb\n");
  expect((await (await open(root)).sh("cat /tmp/a ~/b")).stdout).toBe("");
});

it("a closed sandbox holds nothing open", async () => {
  await (await open(scratch())).box.close();
  const before = openDescriptors();
  for (let round = 0; round < 3; round++) await (await open(scratch())).box.close();
  await until(() => openDescriptors() <= before);
});

it("a root works under the name by which it was given", async () => {
  const base = scratch({ "real/deep/a": "a\n", via: "-> real", "home/name": "-> ../via/deep" });
  const name = `${base}/home/name`;
  const { run, sh } = await open(name);
  expect((await run(`cat ${name}/a; cd ${name} && echo b >${name}/b`)).stdout).toBe("a\n");
  expect((await sh(`cat ${name}/b ${base}/real/deep/b`)).stdout).toBe("b\nb\n");
});

it("a path that is missing only for want of a mount says so, and readOnly mends it", async () => {
  const outside = scratch({ tool: "#!/bin/sh\necho ran" });
  const root = scratch({ "bin/tool": `-> ${outside}/tool` });
  const { sh } = await open(root);
  for (const script of [`cat ${outside}/tool`, "bin/tool"]) {
    expect((await sh(script)).stderr).toMatch(new RegExp(`safespawn: ${outside}/tool exists .* readOnly`));
  }
  expect((await sh(`cat ${outside}/none ./none /usr/bin`)).stderr).not.toContain("safespawn:");
  expect((await (await open(root, { readOnly: [outside] })).sh("bin/tool")).stdout).toBe("ran\n");
});

it("the sandbox's own loopback needs no capability, and network-in alone does not lead out", async () => {
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("host") });
  const serve = bun(
    `Bun.serve({ port: ${server.port}, fetch: () => new Response("own") }); await Bun.write("up", "")`,
  );
  for (const more of [[], ["network-in"]]) {
    const { run, sh } = await open(scratch(), { capabilities: ["read", "write", "exec", ...more] });
    expect((await run(`curl -s ${server.url}`)).exitCode).toBe(7);
    await sh(`setsid ${serve} >/dev/null 2>&1 & until test -e up; do sleep 0.02; done`);
    expect((await run(`curl -s ${server.url}`)).stdout).toBe("own");
  }
});

it("programs work as pipx, uv, npm and rustup install them, and the credentials beside them are not there", async () => {
  const prints = (file) => `#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/${file}"`;
  const home = scratch({
    ".local/bin/by-pipx": "-> ../share/pipx/venvs/a/bin/a",
    ".local/share/pipx/venvs/a/bin/a": '#!/bin/sh\n"$(dirname "$(readlink -f "$0")")/python"',
    ".local/share/pipx/venvs/a/bin/python": "-> ../../../../../../pythons/3/bin/python3",
    "pythons/3": "-> 3.12",
    "pythons/3.12/bin/python3": prints("../lib/os.py"),
    "pythons/3.12/lib/os.py": "pipx\n",
    ".local/bin/by-npm": "-> ../../.bun/install/global/node_modules/b/bin/cli",
    ".bun/install/global/node_modules/b/bin/cli": prints("../../dependency/index"),
    ".bun/install/global/node_modules/dependency/index": "npm\n",
    ".cargo/bin/by-rustup": "#!/bin/sh\ncat ~/.rustup/settings.toml",
    ".rustup/settings.toml": "rustup\n",
    "sdk/go/bin/by-go": prints("../src/fmt"),
    "sdk/go/src/fmt": "go\n",
    "sdk/go/pkg/tool/": "",
    "project/bin/by-hand": "#!/bin/sh\necho hand",
    ...Object.fromEntries(
      [
        ".cargo/credentials.toml",
        ".local/share/keyrings/a",
        ".bun/token",
        "project/notes",
        "sdk/go/.env",
      ].map((name) => [name, SECRET]),
    ),
  });
  const folders = [".local/bin", ".cargo/bin", "sdk/go/bin", "project/bin"].map((name) => `${home}/${name}`);
  const { run, sh } = await withEnv({ HOME: home, PATH: `${folders.join(":")}:/usr/bin:/bin` }, () =>
    open(scratch()),
  );
  expect((await run("by-pipx; by-npm; by-rustup; by-go; by-hand")).stdout).toBe(
    "pipx\nnpm\nrustup\ngo\nhand\n",
  );
  expect(await sh(`grep -rl ${SECRET} ~`)).toMatchObject({ exitCode: 1, stdout: "" });
});

it("a link on PATH that leads through a root brings nothing into view", async () => {
  const base = scratch({
    "bin/tool": "-> ../linked/cli",
    linked: "-> root",
    "root/cli": "-> ../secret",
    secret: SECRET,
  });
  const { sh } = await withEnv({ PATH: `${base}/bin:/usr/bin:/bin` }, () => open(`${base}/root`));
  expect((await sh(`ls ${base}/bin; cat cli`)).stdout).toBe("tool\n");
});
