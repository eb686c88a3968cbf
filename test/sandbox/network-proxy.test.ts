// The proxy alone, on the host's loopback. Names come from a table, and only this file's servers are dialled.
import { afterEach, beforeEach, expect, spyOn, test } from "bun:test";
import dns from "node:dns/promises";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";

import { Hosts, parseEndpoint } from "../../src/policy/internal.js";
import { Caller } from "../../src/sandbox/network/caller.js";
import { createProxy } from "../../src/sandbox/network/proxy.js";
import { routeTo } from "../../src/sandbox/network/route.js";
import { accept, dial, listen } from "../../src/sandbox/network/sockets.js";
import { upstreamFor } from "../../src/sandbox/network/upstream.js";
import { until, withEnv } from "../support.js";

let lookup;
let cleanUps;
beforeEach(() => {
  lookup = spyOn(dns, "lookup");
  resolveTo("127.0.0.1");
  cleanUps = [() => lookup.mockRestore()];
});
afterEach(() => cleanUps.forEach((cleanUp) => cleanUp()));

const resolveTo = (...addresses) =>
  lookup.mockImplementation(async () => addresses.map((address) => ({ address, family: net.isIP(address) })));

async function serve(onConnection) {
  const server = await listen("127.0.0.1", 0);
  cleanUps.push(accept(server, onConnection));
  return server.address().port;
}

function serveHttp(onRequest, onConnect = () => {}) {
  const server = http.createServer(onRequest).on("connect", onConnect);
  return serve((socket) => server.emit("connection", socket));
}

const echo = () => serve((socket) => socket.pipe(socket));

/** Answers with the request as it arrived. */
const mirror = () =>
  serveHttp(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    response.end(JSON.stringify({ url: request.url, headers: request.headers, body }));
  });

async function proxyFor(...hosts) {
  const caller = new Caller(new Hosts(hosts));
  const port = await serve(createProxy(() => caller));
  const open = () => dial({ host: "127.0.0.1", port });
  const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
  cleanUps.push(() => agent.destroy());
  const begin = (path, options) =>
    http.request({ host: "127.0.0.1", port, path, agent, ...options }).on("error", () => {});
  return {
    caller,
    open,
    exchange: async (text) => Buffer.concat(await (await open()).end(text).toArray()).toString(),
    async request(path, { body, ...options } = {}) {
      const [response] = await once(begin(path, options).end(body), "response");
      const text = Buffer.concat(await response.toArray()).toString();
      return { status: response.statusCode, headers: response.headers, text };
    },
  };
}

const connectTo = (target) => `CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n\r\n`;
const routeFor = (target, ...hosts) => routeTo(parseEndpoint(target), "https", new Caller(new Hosts(hosts)));

test("a tunnel carries bytes that came early, and answers after the client has finished", async () => {
  const port = await echo();
  const { exchange } = await proxyFor("a.test", `127.0.0.1:${port}`);
  expect(await exchange(`${connectTo(`A.test.:${port}`)}early`)).toBe("HTTP/1.1 200 OK\r\n\r\nearly");
  expect(lookup.mock.calls.map(([name]) => name)).toEqual(["a.test"]);
});

test("a host that is not listed is neither looked up nor dialled", async () => {
  let dialled = 0;
  const port = await serve(() => dialled++);
  const { exchange, request, caller } = await proxyFor("*.a.test", "b.test:1", "127.0.0.1:1");
  for (const host of ["a.test", "xa.test", "x.a.test.c.test", "b.test", "127.0.0.1", "0x7f.1"]) {
    expect(await exchange(connectTo(`${host}:${port}`))).toStartWith("HTTP/1.1 403");
    expect((await request(`http://${host}:${port}/`)).text).toContain("add it to the policy's hosts");
  }
  expect([dialled, lookup.mock.calls.length]).toEqual([0, 0]);
  expect(caller.takeNotices()).toHaveLength(5);
});

test("a request that names no single host is refused", async () => {
  const { exchange, request } = await proxyFor("a.test");
  for (const target of ["a.test", "a.test:0", "a.test:65536", "a.test:1@b.test:1"]) {
    expect(await exchange(connectTo(target))).toStartWith("HTTP/1.1 400");
  }
  for (const url of ["/", "ftp://a.test/", "http://a.test@b.test/", "http://a.test%2e/"]) {
    expect((await request(url)).status).toBe(400);
  }
});

test.each(
  `127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.169.254 100.100.100.200
  168.63.129.16 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 ff02::1 ::ffff:10.0.0.1 ::ffff:7f00:1
  64:ff9b::a9fe:a9fe 2002:7f00:1::`.split(/\s+/),
)("a name that resolves to %s has no route until that address is listed", async (address) => {
  resolveTo(address);
  const refusal = await routeFor("a.test:443", "a.test");
  expect(refusal.reason).toContain("private network");
  expect((await routeFor("a.test:443", "a.test", refusal.remedy.host)).addresses).toHaveLength(1);
  expect((await routeFor("a.test:444", "a.test", refusal.remedy.host)).allowed).toBe(false);
});

test("of a name's addresses, only the public ones are kept", async () => {
  const open = ["172.32.0.1", "203.0.113.7", "2001:db8::7", "64:ff9b::cb00:7107"];
  resolveTo("10.0.0.1", ...open, "::1");
  expect(await routeFor("a.test:443", "a.test")).toEqual({ addresses: open });
});

test("when one address does not answer, the next is dialled with no second look-up", async () => {
  const port = await mirror();
  resolveTo("127.0.0.2", "127.0.0.1");
  const { request, exchange } = await proxyFor("a.test", "127.0.0.1", "127.0.0.2");
  expect((await request(`http://a.test:${port}/`)).status).toBe(200);
  expect(await exchange(connectTo(`a.test:${port}`))).toStartWith("HTTP/1.1 200");
  expect(lookup).toHaveBeenCalledTimes(2);
});

test("plain HTTP keeps the path and the body, and each request of a connection is judged", async () => {
  const port = await mirror();
  const { request } = await proxyFor("a.test", "127.0.0.1");
  const headers = { Host: "b.test", "Proxy-Authorization": "x", "X-Kept": "1" };
  for (const framing of [{ "Transfer-Encoding": "chunked" }, { "Content-Length": 4 }]) {
    const options = { method: "POST", headers: { ...headers, ...framing }, body: "sent" };
    const seen = JSON.parse((await request(`http://a.test:${port}/x/../%2e?q='`, options)).text);
    expect(seen).toMatchObject({
      url: "/x/../%2e?q='",
      body: "sent",
      headers: { host: `a.test:${port}`, "x-kept": "1" },
    });
    expect(seen.headers).not.toHaveProperty("proxy-authorization");
  }
  expect((await request(`http://b.test:${port}/`)).status).toBe(403);
});

test("requests that are sent ahead are answered in order, to a client that has finished asking", async () => {
  const ports = [await mirror(), await mirror()];
  const { exchange } = await proxyFor("127.0.0.1");
  const ask = (n) => `POST http://127.0.0.1:${ports[n % 2]}/${n} HTTP/1.1\r\n\r\n`;
  const answers = await exchange([0, 1, 2, 3].map(ask).join(""));
  expect(answers.match(/(?<="url":"\/)\d/g)).toEqual(["0", "1", "2", "3"]);
  expect(answers).not.toContain("chunked");
  const flood = Array.from({ length: 500 }, (_, n) => ask(n)).join("");
  expect(await exchange(flood).catch(() => "")).not.toContain("/499");
});

test("a server that does not speak HTTP fails only its own request", async () => {
  const { request } = await proxyFor("127.0.0.1");
  for (const answer of [
    "nonsense\r\n\r\n",
    "HTTP/1.1 099 Low\r\n\r\n",
    "HTTP/1.1 101 Other\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n",
  ]) {
    const port = await serve((socket) => socket.once("data", () => socket.end(answer)));
    expect((await request(`http://127.0.0.1:${port}/`).catch(() => ({ status: 502 }))).status).toBe(502);
  }
  expect((await request(`http://127.0.0.1:${await mirror()}/`)).status).toBe(200);
});

test("an answer is passed on as it is: not unpacked, and a redirect is not followed", async () => {
  const headers = { Location: "http://b.test/", "Content-Encoding": "gzip", "Set-Cookie": ["a=1", "b=2"] };
  const port = await serveHttp((_, response) => response.writeHead(302, headers).end("packed"));
  expect(await (await proxyFor("127.0.0.1")).request(`http://127.0.0.1:${port}/`)).toMatchObject({
    status: 302,
    headers: { location: "http://b.test/", "set-cookie": ["a=1", "b=2"] },
    text: "packed",
  });
});

test("a download that is cut short fails, and a server that is down is named", async () => {
  const head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  const port = await serve((socket) => socket.once("data", () => socket.end(`${head}4\r\nhalf\r\n`)));
  const { request, caller } = await proxyFor("127.0.0.1", "127.0.0.2");
  await expect(request(`http://127.0.0.1:${port}/`)).rejects.toThrow();
  caller.takeNotices();
  expect((await request(`http://127.0.0.2:${port}/`)).status).toBe(502);
  expect(caller.takeNotices()).toEqual([expect.stringMatching(/127\.0\.0\.2.*ECONNREFUSED/)]);
});

test.each([
  ["a tunnel", (port) => `${connectTo(`127.0.0.1:${port}`)}GET / HTTP/1.1\r\nHost: a\r\n\r\n`],
  ["plain HTTP", (port) => `GET http://127.0.0.1:${port}/ HTTP/1.1\r\n\r\n`],
])("%s holds the server back for a slow client, and lets it go when the client leaves", async (_, ask) => {
  const chunk = Buffer.alloc(1 << 20);
  let [sent, isClosed] = [0, false];
  const port = await serveHttp(async (_request, response) => {
    response.on("close", () => (isClosed = true));
    while (++sent < 256) if (!response.write(chunk)) await once(response, "drain");
  });
  const client = await (await proxyFor("127.0.0.1")).open();
  client.write(ask(port));
  let before;
  await until(async () => ((before = sent), await Bun.sleep(100), sent > 0 && sent === before));
  expect(sent).toBeLessThan(100);
  client.destroy();
  await until(() => isClosed);
});

test("the host's own proxy is used, with its credentials", async () => {
  const seen = [];
  const record = ({ url, headers }) => seen.push([url, atob(headers["proxy-authorization"].slice(6))]);
  const upstream = await serveHttp(
    (request, response) => (record(request), response.end("from upstream")),
    (request, socket) => (record(request), socket.end("HTTP/1.1 200 OK\r\n\r\nfrom upstream")),
  );
  const proxy = `http://me:p%40ss@127.0.0.1:${upstream}`;
  await withEnv({ http_proxy: proxy, HTTPS_PROXY: proxy }, async () => {
    const { request, exchange } = await proxyFor("a.test");
    expect((await request("http://a.test/private")).status).toBe(403);
    lookup.mockRejectedValue(new Error("known only to the proxy"));
    expect((await request("http://a.test/x")).text).toBe("from upstream");
    expect(await exchange(connectTo("a.test:443"))).toEndWith("from upstream");
    expect(await exchange(connectTo("b.test:443"))).toStartWith("HTTP/1.1 403");
  });
  expect(seen).toEqual([
    ["http://a.test/x", "me:p@ss"],
    ["a.test:443", "me:p@ss"],
  ]);
});

test("no_proxy exempts names, ports and ranges", () =>
  withEnv(
    { all_proxy: "127.0.0.1:1", NO_PROXY: "a.test, .b.test,c.test:8080,10.0.0.0/8,fd00::1,1.2.3.4/99" },
    () => {
      const isDirect = (target) => !upstreamFor("https", parseEndpoint(target, 443));
      const direct = ["a.test", "x.a.test", "x.b.test", "c.test:8080", "10.1.1.1", "[fd00::1]", "127.0.0.1"];
      expect([...direct, "xa.test", "c.test", "11.1.1.1"].filter(isDirect)).toEqual(direct);
    },
  ));
