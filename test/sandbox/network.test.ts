// A sandbox's network, end to end. Names resolve by a stand-in, and only this file's servers are dialled.
import { afterAll, expect } from "bun:test";
import { readdirSync, writeFileSync } from "node:fs";
import net from "node:net";

import { PolicyError } from "../../src/policy/index.js";
import { SandboxError } from "../../src/sandbox/index.js";
import { finished, git, rejection, REPO, scratch, until, withEnv } from "../support.js";
import { repository, resolveLocally, sandboxes, serve, testSandboxedWith } from "./confined.js";

const it = testSandboxedWith("curl");
const open = sandboxes();
resolveLocally();

const ONLINE = ["read", "write", "exec", "network-out"];
const online = (hosts, root = scratch()) => open(root, { capabilities: ONLINE, config: { hosts } });
const bun = (source) => `${process.execPath} -e '${source}'`;

/** Each answer is the name that was asked for. */
const visits = [];
const web = serve({ fetch: ({ url }) => (visits.push(url), new Response(`${new URL(url).hostname}\n`)) });
afterAll(() => web.stop(true));
const at = (name, path = "") => `http://${name}:${web.port}/${path}`;
const wasVisited = (path) => visits.some((url) => url.endsWith(`/${path}`));

function freePort() {
  using server = serve();
  return server.port;
}

for (const scheme of ["http", "https"]) {
  testSandboxedWith(
    "curl",
    "wget",
    "openssl",
  )(`curl, wget, git and fetch reach a listed host by ${scheme}`, async () => {
    const [root, origin] = [scratch(), repository()];
    git(origin, "update-server-info");
    const request =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=a";
    Bun.spawnSync(["openssl", ...request.split(" "), "-addext", "subjectAltName=DNS:x.a.test"], {
      cwd: root,
    });
    using server = serve({
      tls: scheme === "https" ? { key: Bun.file(`${root}/key`), cert: Bun.file(`${root}/cert`) } : undefined,
      async fetch({ url }) {
        const file = Bun.file(origin + new URL(url).pathname);
        return (await file.exists()) ? new Response(file) : new Response("", { status: 404 });
      },
    });
    const { run } = await online(["*.a.test", server.url.host], root);
    const url = `${scheme}://x.a.test:${server.port}`;
    const line = `export CURL_CA_BUNDLE=cert GIT_SSL_CAINFO=$PWD/cert NODE_EXTRA_CA_CERTS=cert
      curl -sS ${url}/a.txt; wget -qO- --ca-certificate=cert ${url}/a.txt; git clone -q ${url}/.git c; cat c/a.txt
      ${bun(`await Bun.write(Bun.stdout, await (await fetch("${url}/a.txt")).text())`)}`;
    expect(await run(line)).toMatchObject({ exitCode: 0, stdout: "a\na\na\na\n", stderr: "" });
  });
}

it("another host is refused by the check, or blocked and named with its remedy", async () => {
  const { run, sh } = await online(["a.test", web.url.host]);
  const refused = await rejection(run(`curl ${at("b.test", "blocked")}`));
  expect(refused).toBeInstanceOf(PolicyError);
  expect(refused.decision.remedy).toEqual({ host: `b.test:${web.port}` });
  for (const flags of ["-f", "-p"]) {
    const result = await sh(`curl -s ${at("a.test")}; curl -s ${flags} ${at("b.test", "blocked")}`);
    expect(result.stdout).toBe("a.test\n");
    expect(result.stderr).toMatch(/^safespawn: .*b\.test.* add it to the policy's hosts\.\n$/);
  }
  expect(wasVisited("blocked")).toBe(false);
});

it("a listed host cannot redirect to another", async () => {
  using detour = serve({ fetch: () => Response.redirect(at("b.test", "redirected")) });
  const { run } = await online(["a.test", "127.0.0.1"]);
  expect((await run(`curl -sfL a.test:${detour.port}`)).stderr).toContain("b.test");
  expect(wasVisited("redirected")).toBe(false);
});

it("the proxy is the only way out", async () => {
  const { sh } = await online(["a.test", "127.0.0.1"]);
  const script = `curl -s ${web.url}; curl -s --noproxy '*' ${web.url}; echo $?; tail -n +2 /proc/net/route`;
  expect((await sh(script)).stdout).toBe("127.0.0.1\n7\n");
});

it("a name that resolves to this machine is blocked until that address is listed", async () => {
  const { stderr } = await (await online(["a.test"])).run(`curl -sf ${at("a.test", "private")}`);
  expect(stderr).toContain(`add "${web.url.host}" to the policy's hosts`);
  expect(wasVisited("private")).toBe(false);
});

it("a listed port of the host's loopback needs no proxy, and the rest of loopback is the sandbox's own", async () => {
  using other = serve();
  const { sh } = await online([web.url.host]);
  expect((await sh(`curl -s --noproxy '*' ${web.url}; curl -s ${other.url}; echo $?`)).stdout).toBe(
    "127.0.0.1\n7\n",
  );
});

it("localhost is a name like any other, and says that its address must be listed", async () => {
  const line = `curl -s ${at("localhost")}`;
  const hosts = [`localhost:${web.port}`];
  expect((await (await online(hosts)).run(line)).stderr).toContain(`add "${web.url.host}"`);
  expect((await (await online([web.url.host, ...hosts])).run(line)).stdout).toBe("localhost\n");
});

it("a blocked host is put to approve once, and a yes holds for that line", async () => {
  const { run } = await online([web.url.host]);
  for (const line of [
    `curl -sf ${at("b.test")} ${at("b.test")}`,
    `sh -c 'curl -sf ${at("b.test")} ${at("b.test")}'`,
  ]) {
    const asked = [];
    const approve = ({ remedy }) => asked.push(remedy.host) > 0;
    expect(await run(line, { approve })).toMatchObject({ stdout: "b.test\nb.test\n", stderr: "" });
    expect(asked).toEqual([`b.test:${web.port}`]);
  }
  const approve = () => ({ reason: "Not that one." });
  const refused = await run(`sh -c 'curl -sf ${at("b.test")}'`, { approve });
  expect(refused).toMatchObject({ exitCode: 22, stderr: expect.stringContaining("Not that one.") });
});

it('"always" holds for that host in that session', async () => {
  const { box, sh } = await online([web.url.host]);
  const asked = [];
  const approve = ({ remedy }) => (asked.push(remedy.host.split(":")[0]), "always");
  await using session = box.createSession({ cwd: box.policy.config.roots[0], approve });
  for (const name of ["b.test", "b.test", "c.test"]) {
    for (const line of [`sh -c 'curl -sf ${at(name)}'`, `curl -sf ${at(name)}`]) {
      expect((await session.run(line)).stdout).toBe(`${name}\n`);
    }
  }
  expect(asked).toEqual(["b.test", "c.test"]);
  expect((await sh(`curl -sf ${at("b.test")}`)).exitCode).toBe(22);
});

it("the wait for an answer does not count towards the timeout", async () => {
  const { run } = await online([web.url.host]);
  const approve = () => Bun.sleep(2500).then(() => true);
  const result = await run(`sh -c 'curl -sf ${at("b.test")}'`, { approve, timeoutMs: 2000 });
  expect(result).toMatchObject({ exitCode: 0, stdout: "b.test\n" });
  expect(await run("sleep 600", { approve, timeoutMs: 50 })).toMatchObject({
    exitCode: 124,
    killed: "timeout",
  });
});

it("a yes to something other than a host is honoured beside the proxy", async () => {
  const root = scratch();
  const { run } = await open(root, { capabilities: ["read", "network-out"], config: { hosts: ["a.test"] } });
  for (const answer of [true, "line"]) await run(`touch ${answer}`, { approve: () => answer });
  expect(readdirSync(root).sort()).toEqual(["line", "true"]);
});

it("a background job keeps the yes that its line got, and a later call names what it was refused", async () => {
  const root = scratch();
  const { box } = await online([web.url.host], root);
  const approve = ({ remedy }) => remedy.host.startsWith("b.test");
  await using session = box.createSession({ cwd: root, approve });
  const fetches = `curl -sf ${at("b.test")} >got; sh -c 'curl -sf ${at("c.test")}'`;
  await session.run(`curl -sf ${at("b.test")}; { until test -e go; do sleep 0.02; done; ${fetches}; } &`);
  const { stdout, stderr } = await session.run("touch go; wait; cat got");
  expect(stdout).toEndWith("b.test\n");
  expect(stderr).toMatch(/in the background: .*c\.test/);
});

it("a yes to a host holds for a command that another yes takes beyond the walls", async () => {
  const root = scratch();
  using detour = serve({ fetch: () => Response.redirect(at("c.test")) });
  for (const capabilities of [["read"], ["read", "network-out"]]) {
    const { run } = await open(root, { capabilities, config: { hosts: [web.url.host, detour.url.host] } });
    for (const answer of [true, "line"]) {
      const file = `${capabilities.length}-${answer}`;
      await run(`curl -sf -o ${file} ${at("b.test")}`, { approve: () => answer });
      expect(await Bun.file(`${root}/${file}`).text()).toBe("b.test\n");
    }
    const { stderr } = await run(`curl -sfL -o other b.test:${detour.port}`, { approve: () => true });
    expect(stderr).toMatch(/c\.test.* is not among the hosts/);
  }
});

it("calls at the same time each hear of their own blocked hosts", async () => {
  const { sh } = await online([]);
  const names = ["b.test", "c.test", "d.test"];
  const results = await Promise.all(names.map((name) => sh(`curl -sf ${at(name)}`)));
  expect(results.map(({ stderr }) => stderr.match(/\w\.test/g).join())).toEqual(names);
});

it("the host's own proxy is used, and its password stays outside", async () => {
  const fetch = ({ headers }) =>
    new Response(`${headers.get("host")} ${atob(headers.get("proxy-authorization").slice(6))}`);
  using upstream = serve({ fetch });
  await withEnv({ http_proxy: `http://me:pw@${upstream.url.host}` }, async () => {
    const capabilities = [...ONLINE, "env"];
    const { sh } = await open(scratch(), { capabilities, config: { hosts: ["*.outside.test"] } });
    expect((await sh("curl -s a.outside.test; curl -sf b.test; echo $http_proxy | grep pw")).stdout).toBe(
      "a.outside.test me:pw",
    );
  });
});

it("the proxy outlives the helper", async () => {
  const { sh } = await online(["a.test", web.url.host]);
  expect(await rejection(sh("kill -KILL $PPID; sleep 600"))).toBeInstanceOf(SandboxError);
  expect((await sh(`curl -s ${at("a.test")}`)).stdout).toBe("a.test\n");
});

for (const more of [[], ["network-out"]]) {
  for (const hosts of more.length > 0 ? [undefined, []] : [undefined]) {
    it(`ports make a server inside reachable, with ${JSON.stringify({ more, hosts })}`, async () => {
      const [root, port] = [scratch(), freePort()];
      const capabilities = ["read", "write", "exec", "network-in", ...more];
      const { box, sh } = await open(root, { capabilities, config: { hosts }, ports: [port] });
      const server = bun(
        `Bun.serve({ hostname: "127.0.0.1", port: ${port}, fetch: async (r) => new Response(await r.bytes()) }); await Bun.write("up", "")`,
      );
      await sh(`setsid ${server} >/dev/null 2>&1 & until test -e up; do sleep 0.02; done`);
      const bodies = Array.from({ length: 20 }, (_, n) => String(n).repeat(n * 20_000));
      const echo = async (body) => (await fetch(`http://127.0.0.1:${port}`, { method: "POST", body })).text();
      expect(await Promise.all(bodies.map(echo))).toEqual(bodies);
      await box.close();
      await until(() =>
        echo("").then(
          () => false,
          () => true,
        ),
      );
    });
  }
}

it("ports need network-in, and a port that is free", async () => {
  expect((await rejection(open(scratch(), { ports: [freePort()] }))).message).toContain("network-in");
  const taken = await rejection(open(scratch(), { capabilities: ["network-in"], ports: [web.port] }));
  expect(taken).toBeInstanceOf(SandboxError);
  expect(taken.message).toContain("EADDRINUSE");
});

it("no network capability reaches the host's abstract sockets", async () => {
  const name = `safespawn-test-${crypto.randomUUID()}`;
  await using _server = net
    .createServer((socket) => socket.resume().end("HTTP/1.0 200 OK\r\n\r\nreached"))
    .listen(`\0${name}`);
  const argv = ["curl", "-s", "--noproxy", "*", "--abstract-unix-socket", name, "a.test"];
  expect(await Bun.spawn(argv).stdout.text()).toBe("reached");
  for (const [capability, hosts] of [["network-in"], ["network-out"], ["network-out", ["a.test"]]]) {
    const { sh } = await open(scratch(), { capabilities: ["read", "exec", capability], config: { hosts } });
    expect(await sh(argv.map((word) => `'${word}'`).join(" "))).toMatchObject({ exitCode: 7, stdout: "" });
  }
});

it("--host holds on the command line", async () => {
  const cwd = scratch();
  const resolver = 'require("node:dns/promises").lookup = async () => [{ address: "127.0.0.1", family: 4 }]';
  writeFileSync(`${cwd}/resolver.js`, resolver);
  const cli = [process.execPath, "--preload", "./resolver.js", `${REPO}/src/cli/main.ts`, "run", "--sandbox"];
  const flags = ["--cap", ONLINE.join(), "--host", "a.test", "--host", web.url.host];
  const line = `curl -s ${at("a.test")}; sh -c 'curl -sf ${at("b.test")}'`;
  expect(await finished(Bun.spawn([...cli, ...flags, line], { cwd, stderr: "pipe" }))).toEqual({
    exitCode: 22,
    stdout: "a.test\n",
    stderr: expect.stringMatching(/^safespawn: .*b\.test.* add it to the policy's hosts\.\n$/),
  });
});
