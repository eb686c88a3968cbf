// The sandbox's proxy beside sandbox-runtime's. Both lead to a server of our own, in another process.
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";

import { definePolicy } from "../src/policy/index.js";
import { createSandbox } from "../src/sandbox/index.js";
import { type Contenders, race, raceProcesses, rawSpawn, scratchFolder } from "./measure.js";

const SERVER = `const megabyte = new Uint8Array(1e6);
  async function* megabytes(count) { while (count--) yield megabyte; }
  const routes = { "/small": new Response("hi"), "/mb/:n": ({ params }) => new Response(megabytes(+params.n)) };
  console.log(Bun.serve({ hostname: "127.0.0.1", port: 0, routes }).url.host)`;
await using server = Bun.spawn([process.execPath, "-e", SERVER]);
const { value } = await server.stdout.getReader().read();
const host = Buffer.from(value!).toString().trim();

process.chdir(scratchFolder());
const config = { capabilities: ["read", "exec", "network-out"] as const, hosts: [host] };
await using box = await createSandbox({ policy: definePolicy(config) });

const hasPeer = Bun.which("socat") && Bun.which("rg");
if (hasPeer) {
  await SandboxManager.initialize({
    network: { allowedDomains: ["127.0.0.1"], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
  });
} else console.log("\nInstall socat and ripgrep to compare with sandbox-runtime.");

/** Both sandboxes leave loopback out of the proxy, unless curl is told otherwise. */
const CURL = "curl -sf --noproxy ''";

function contenders(line: string): Contenders {
  const peer = async (): Promise<string> =>
    rawSpawn(["sh", "-c", await SandboxManager.wrapWithSandbox(line)]);
  return {
    "box.run": async () => (await box.run(line)).stdout,
    ...(hasPeer && { "sandbox-runtime": peer }),
    "no sandbox and no proxy": () => rawSpawn(["env", "-u", "http_proxy", "sh", "-c", line]),
  };
}

const download = (megabytes: number): string => `-o /dev/null -w '%{size_download}' ${host}/mb/${megabytes}`;

for (const [way, flag] of Object.entries({ "plain HTTP": "", CONNECT: "-p" })) {
  const curl = `${CURL} ${flag}`;
  await race(`A small request, by ${way}`, contenders(`${curl} ${host}/small`), {
    calls: 10,
    expected: "hi",
  });
  await race(
    `1,000 requests, a connection each, by ${way}`,
    contenders(`${curl} -H 'Connection: close' ${` ${host}/small`.repeat(1000)}`),
    { rounds: 3, expected: "hi".repeat(1000) },
  );
  await race(`A 1 GB download, by ${way}`, contenders(`${curl} ${download(1000)}`), {
    rounds: 5,
    expected: String(1e9),
  });
}
await SandboxManager.reset();

const downloading = (megabytes: number, flags: string) => ({
  setup: `import { definePolicy } from "../src/policy/index.ts"; import { createSandbox } from "../src/sandbox/index.ts";
    const box = await createSandbox({ policy: definePolicy(${JSON.stringify(config)}) })`,
  timed: `const { stdout } = await box.run(${JSON.stringify(`${CURL} ${flags} ${download(megabytes)}`)});
    if (stdout !== "${megabytes * 1e6}") throw new Error(stdout)`,
});
await raceProcesses(
  "The host's memory in a download",
  {
    "100 MB": downloading(100, ""),
    "1 GB": downloading(1000, ""),
    "1 GB, by CONNECT": downloading(1000, "-p"),
    "1 GB, read at 200 MB/s": downloading(1000, "--limit-rate 200M"),
  },
  1,
);
