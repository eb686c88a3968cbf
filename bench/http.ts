// The server is a process of its own, and the load comes from this one, over loopback.
import { safeSpawn } from "../src/core/index.js";
import { expectEqual, footprint, median, percentile, report, round } from "./measure.js";

const CONCURRENCY = 16;
const env = { ...process.env, PORT: "0", HOST: "127.0.0.1", SAFESPAWN_TOKEN: "bench" };
const argv = ["serve", "--deny", "seq -w", "--max-concurrency", "64", "seq", "|", "sleep"];
const server = Bun.spawn([`${import.meta.dir}/../src/cli/main.ts`, ...argv], { env });
process.on("exit", () => server.kill());
const url = /http:[^#]*/.exec(Buffer.from((await server.stdout.getReader().read()).value!).toString())![0];

function post(
  command: string,
  payload: object,
  accept = "text/plain",
  signal?: AbortSignal,
): Promise<Response> {
  const headers = { authorization: "Bearer bench", "content-type": "application/json", accept };
  return fetch(url + command, { method: "POST", headers, body: JSON.stringify(payload), signal });
}

async function load(
  count: number,
  call: (n: number) => Promise<void>,
): Promise<{ rate: number; latencies: number[] }> {
  const latencies: number[] = [];
  const started = performance.now();
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) {
      const sent = performance.now();
      await call(next++);
      latencies.push(performance.now() - sent);
    }
  };
  await Promise.all(Array.from({ length: CONCURRENCY }, worker));
  return { rate: (count * 1000) / (performance.now() - started), latencies };
}

const contenders = Object.entries({
  safeSpawn: async () => (await safeSpawn("seq", ["1"])).stdout,
  "POST, text": async () => (await post("seq", { _args: "1" })).text(),
  "POST, JSON": async () => (await (await post("seq", { _args: "1" }, "application/json")).json()).stdout,
}).map(([name, call]) => ({ name, call, runs: [] as Awaited<ReturnType<typeof load>>[] }));
for (let turn = -2; turn < 11; turn++) {
  for (const { call, runs } of contenders) {
    const run = await load(1000, async () => expectEqual(await call(), "1\n"));
    if (turn >= 0) runs.push(run);
  }
}
const rows = contenders.map(({ name, runs }) => {
  const latencies = runs.flatMap((run) => run.latencies);
  const share = median(runs.map(({ rate }, n) => rate / contenders[0]!.runs[n]!.rate));
  return [
    name,
    {
      "a second": round(median(runs.map(({ rate }) => rate))),
      share: round(share),
      "p50 ms": round(median(latencies)),
      "p99 ms": round(percentile(latencies, 0.99)),
    },
  ];
});
report(`seq 1, ${CONCURRENCY} at a time`, Object.fromEntries(rows));

const mixed = [
  async () => expectEqual(await (await post("seq", { _args: "2" })).text(), "1\n2\n"),
  async () => expectEqual((await (await post("seq", { _args: "2", w: true })).json()).error, "Forbidden"),
  () => post("sleep", { _args: "600" }, "application/json", AbortSignal.timeout(10)).catch(() => {}),
  () =>
    post("seq", { _args: "1000000000" }, "text/plain", AbortSignal.timeout(10))
      .then((response) => response.bytes())
      .catch(() => {}),
];
const footprints: Record<string, object> = {};
for (let sent = 5000; sent <= 20_000; sent += 5000) {
  await load(5000, async (n) => void (await mixed[n % mixed.length]!()));
  await Bun.sleep(500);
  footprints[`${sent} requests`] = footprint(server.pid);
}
report("The server under finished, refused and abandoned requests", footprints);
process.exit();
