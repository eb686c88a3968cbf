import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { connect } from "node:net";

import { createHandler } from "../../src/http/index.js";
import { MARKER, tree } from "../policy/tree.js";
import { firstLine, git, isRunning, rejection, scratch, testSandboxed, until, withEnv } from "../support.js";
import { start } from "./client.js";
import { DEMO } from "./tool.js";

test("a payload becomes an argv", async () => {
  await using server = await start();
  const payload = {
    silent: true,
    quiet: false,
    output: null,
    header: ["a b", "$(c)"],
    color: "never",
    x: 1,
    unknown: true,
    _args: ["p", "q"],
    _stdin: "in",
  };
  expect(await server.text(payload)).toBe(
    "[--silent][--header][a b][--header][$(c)][--color=never][p][q][-x][1][--unknown]in",
  );
  expect(await server.text('{ "_args": 12345678901234567890, "color": true }')).toBe(
    "[--color][12345678901234567890]",
  );
  for (const bad of [
    "{",
    "[]",
    "1",
    { output: {} },
    { header: [["a"]] },
    { "--output": "x" },
    { "a=b": true },
    { "": 1 },
    { _args: "\0" },
    { _stdin: [] },
  ]) {
    const response = await server.post(bad);
    expect([response.status, await response.json()]).toEqual([
      400,
      { error: "Bad Request", reason: expect.any(String) },
    ]);
  }
});

test("output is merged text in order, or capped JSON with status 200", async () => {
  await using server = await start({ maxOutputBytes: 3, timeoutMs: 300 });
  const script = "echo 1; echo 2 >&2; echo 3; exit 5";
  expect(await server.text({ script })).toBe("1\n2\n3\n");
  const json = async (payload) => (await server.post(payload, { accept: "application/json" })).json();
  expect(await json({ script })).toEqual({
    command: DEMO,
    args: ["--script", script],
    exitCode: 5,
    stdout: "1\n3",
    stderr: "2\n",
    timedOut: false,
    truncated: true,
  });
  expect(await json({ script: "sleep 600" })).toMatchObject({ exitCode: 124, timedOut: true });
});

test("NDJSON joins a character across chunks, and replaces one that is never finished", async () => {
  await using server = await start();
  const script = String.raw`printf '\303'; sleep 0.1; printf '\251 caf\351'; printf 'x\342\202' >&2; exit 3`;
  const events = Bun.JSONL.parse(await server.text({ script }, { accept: "application/x-ndjson" }));
  const textOf = (name) => events.map(({ stream, text }) => (stream === name ? text : "")).join("");
  expect([textOf("stdout"), textOf("stderr")]).toEqual(["é caf\ufffd", "x\ufffd"]);
  expect(events.at(-1)).toMatchObject({ exitCode: 3, timedOut: false });
});

test("a refusal names the options that would lift it", async () => {
  const policy = { capabilities: ["read", "network-out"], hosts: ["*.example.org"] };
  await using server = await start({ commands: ["sort", "curl"], policy });
  const remedy = async (path, payload) => (await (await server.post(payload, { path })).json()).remedy;
  for (const path of ["/sort/preview", "/sort"]) {
    expect(await remedy(path, { output: `${scratch()}/marker` })).toBe("--cap read,network-out,write");
  }
  expect(await remedy("/curl/preview", { _args: "https://example.com" })).toBe(
    "--host '*.example.org' --host example.com",
  );
});

test("the schema comes from the help, without forbidden flags", async () => {
  await using server = await start({ config: { flags: { "*": { deny: ["o", "script"] } } } });
  expect(await (await server.send("/demo/schema")).json()).toEqual({
    header: { shortFlag: "-H", longFlag: "--header", type: "<line>", description: "Add a header" },
    silent: { shortFlag: "-s", longFlag: "--silent", type: "boolean", description: "Say less" },
    quiet: { shortFlag: "-s", longFlag: "--quiet", type: "boolean", description: "Say less" },
    color: { longFlag: "--color", type: "WHEN", description: "Use colour" },
  });
});

test("no spelling of a denied flag gets through", async () => {
  await using server = await start({
    config: { flags: { demo: { deny: ["output"], values: { header: "^X-" } } } },
  });
  const spellings = [
    ["-o", "x"],
    ["-ox"],
    ["-so", "x"],
    ["--output=x"],
    ["--out", "x"],
    ["--unknown", "--", "-o"],
    ["-HY"],
    ["--head=Y"],
  ];
  for (const payload of [
    { output: "x" },
    { o: "x" },
    { outp: "x" },
    { silent: "-ox" },
    { H: ["X-a", "Y"] },
    ...spellings.map((_args) => ({ _args })),
  ]) {
    const response = await server.post(payload);
    expect([payload, response.status, (await response.json()).error]).toEqual([payload, 403, "Forbidden"]);
  }
  expect(await server.text({ output: false, header: "X-o", _args: "o" })).toBe("[--header][X-o][o]");
});

test("a whitelist allows only what is listed, and a denied command is not served", async () => {
  const config = {
    mode: "whitelist",
    commands: { allow: ["demo", "ls"] },
    flags: { demo: { allow: ["header"] } },
  };
  await using server = await start({ commands: [DEMO, "ls"], config });
  expect(await server.text({ H: "a" })).toBe("[-H][a]");
  for (const payload of [{ silent: true }, { _args: "a" }, { _stdin: "a" }]) {
    expect(await server.status(payload)).toBe(403);
  }
  expect(await server.status({ l: true }, { path: "/ls" })).toBe(403);
  expect((await rejection(createHandler({ commands: ["cat"], config }))).message).toContain("whitelist");
  expect(
    (await rejection(createHandler({ commands: ["cat"], config: { commands: { deny: ["cat"] } } }))).message,
  ).toContain("commands.deny");
  expect(
    (await rejection(createHandler({ commands: ["cat"], config: { capabilities: [] } }))).message,
  ).toContain("not a known key");
  expect((await rejection(createHandler({ commands: ["no-such-program"] }))).code).toBe("ENOENT");
});

test("subcommand words are kept, and a config cannot widen a narrowed policy", async () => {
  const { root } = tree();
  git(root, "init -q", "add a.txt", "-c user.name=T -c user.email=t@example.com commit -qm first");
  const options = {
    commands: [["git", "log", "-h"], "touch", "cat"],
    policy: { capabilities: ["read"], roots: [root] },
  };
  await using server = await start({
    ...options,
    config: { commands: { allow: ["touch"] }, flags: { git: { allow: ["oneline"] } } },
  });
  expect(await server.text({ oneline: true })).toEndWith(" first\n");
  expect(await server.status({ _args: "new" }, { path: "/touch" })).toBe(403);
  expect(await server.status({ _args: "leak" }, { path: "/cat" })).toBe(403);
  expect(existsSync(`${root}/new`)).toBe(false);
});

test("commands get the minimal environment, plus the names given", () =>
  withEnv({ SHOWN: "1", HIDDEN: "2" }, async () => {
    await using server = await start({ policy: { env: ["SHOWN"] } });
    expect(await server.text({ script: "echo $SHOWN$HIDDEN" })).toBe("1\n");
  }));

testSandboxed("with sandbox, commands are confined", async () => {
  const { root } = tree();
  await using server = await start({ commands: ["sh"], sandbox: true, policy: { roots: [root] } });
  expect(await server.text({ c: "cat b.txt leak" })).toStartWith("c 3\ncat: leak");
  expect(await server.text({ c: "cat leak" })).not.toContain(MARKER);
});

test("the token, the content type, the Host and the method are checked before anything runs", async () => {
  await using server = await start();
  const marker = `${scratch()}/marker`;
  const body = JSON.stringify({ script: `touch ${marker}` });
  const status = async (headers, init) =>
    (
      await server.send("/demo", {
        method: "POST",
        body,
        headers: { "content-type": "application/json", ...headers },
        ...init,
      })
    ).status;
  expect(await status({ authorization: "" })).toBe(401);
  expect(await status({ authorization: "Bearer wrong" })).toBe(401);
  expect(await status({ "content-type": "text/plain; application/json" })).toBe(415);
  expect(await status({ host: "localhost.example.com" })).toBe(421);
  expect(await status({}, { method: "PUT" })).toBe(405);
  expect(await status({}, { body: body + " ".repeat(17 << 20) })).toBe(413);
  expect((await server.send(`/demo?script=touch+${marker}`)).status).toBe(405);
  expect(existsSync(marker)).toBe(false);
  for (const path of ["schema", "form"]) expect((await fetch(`${server.url}demo/${path}`)).status).toBe(401);
  expect(await (await server.send("/nope")).json()).toMatchObject({
    error: "Not Found",
    endpoints: ["/demo"],
  });

  for (const path of ["", "docs", "ui"]) {
    const page = await fetch(server.url + path, { headers: { origin: "https://example.com" } });
    expect([page.headers.get("x-frame-options"), page.headers.get("access-control-allow-origin")]).toEqual([
      "DENY",
      null,
    ]);
    expect(await page.text()).not.toContain(server.token);
  }
  expect(
    (await rejection(createHandler({ commands: [DEMO], token: false, hostname: "0.0.0.0" }))).message,
  ).toContain("loopback");
});

test("GET, CORS and no token are there when asked for", async () => {
  const origin = "https://example.com";
  const handler = await createHandler({
    commands: [DEMO],
    token: false,
    allowGet: true,
    allowOrigin: origin,
  });
  const get = (query, init) => handler(new Request(`http://localhost/demo?${query}`, init));
  expect(await (await get("header=a&header=true&silent=true&quiet=false&color&_args=p")).text()).toBe(
    "[--header][a][--header][true][--silent][--color][p]",
  );
  expect((await get("", { headers: { "sec-fetch-site": "cross-site" } })).status).toBe(403);
  const allowed = async (origin) =>
    (await get("", { method: "OPTIONS", headers: { origin } })).headers.get("access-control-allow-origin");
  expect([await allowed(origin), await allowed("https://example.org")]).toEqual([origin, null]);
});

test("past the limit a request gets 429, and hanging up kills the command and frees its slot", async () => {
  await using server = await start({ maxConcurrency: 1 });
  for (const accept of ["text/plain", "application/json"]) {
    const pidFile = Bun.file(`${scratch()}/pid`);
    const controller = new AbortController();
    server
      .text({ script: `echo $$ >${pidFile.name}; exec sleep 600` }, { accept, signal: controller.signal })
      .catch(() => {});
    await until(async () => existsSync(pidFile.name) && (await Bun.file(pidFile.name).text()));
    const refused = await server.post({});
    expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, "1"]);
    controller.abort();
    await until(async () => (await server.status({})) === 200);
    expect(isRunning(Number(await pidFile.text()))).toBe(false);
  }
});

test("a client that does not read holds the command back", async () => {
  await using server = await start({ token: false });
  const done = `${scratch()}/done`;
  const body = JSON.stringify({ script: `head -c 100000000 /dev/zero; touch ${done}` });
  const socket = connect(server.url.port, "127.0.0.1").pause();
  socket.write(
    `POST /demo HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
  );
  await Bun.sleep(1000);
  expect(existsSync(done)).toBe(false);
  socket.resume();
  await until(() => existsSync(done));
  socket.destroy();
});

test("a command that is quiet for 15 s still completes, and stopping leaves no child", async () => {
  await using server = await start();
  const lingering = firstLine((await server.post({ script: "echo $$; exec sleep 600" })).body);
  const script = "echo a; sleep 15; echo b";
  const [text, json] = await Promise.all([
    server.text({ script }),
    server.text({ script }, { accept: "application/json" }),
  ]);
  expect([text, JSON.parse(json).stdout]).toEqual(["a\nb\n", "a\nb\n"]);
  await server.stop();
  expect(isRunning(await lingering)).toBe(false);
}, 60_000);
