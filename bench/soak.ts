// 100,000 mixed calls. The last fifth runs in a child with room for only 64 descriptors.
import { safeSpawn, SpawnError } from "../src/core/index.js";
import { createSession, safeRun, type Session } from "../src/line/index.js";
import { createSandbox } from "../src/sandbox/index.js";
import { expectEqual, footprint, report, round } from "./measure.js";

const isStarved = process.argv[2] === "starved";
const [calls, atOnce] = isStarved ? [20_000, 12] : [80_000, 16];
const SLEEP = `600.${process.pid}`;

const failure = (call: Promise<unknown>) =>
  call.then(String, (error) => (error.code === "EMFILE" ? Promise.reject(error) : error.code));

/** A job that is killed, one that is waited for, and one that the session's end must take with it. */
async function withJobs(opened: Session, n: number): Promise<[string, string]> {
  await using session = opened;
  const first = await session.run(`sleep ${SLEEP} & sleep ${SLEEP} & kill $!; echo ${n} &`);
  const second = await session.run("wait $!");
  return [first.stdout + second.stdout, `${n}\n`];
}

const KINDS: ((n: number) => Promise<[actual: unknown, expected: unknown]>)[] = [
  async (n) => [(await safeSpawn("echo", [`${n}`])).stdout, `${n}\n`],
  async (n) => [(await safeSpawn("cat", [], { stdin: `é${n}` })).stdout, `é${n}`],
  async (n) => [(await safeRun(`cat <<<${n} | cat`)).stdout, `${n}\n`],
  async () => [(await safeSpawn("seq", ["40000"], { keep: "tail", maxOutputBytes: 6 })).stdout, "40000\n"],
  async () => [(await safeSpawn("sleep", [SLEEP], { timeoutMs: 5 })).exitCode, 124],
  async () => [(await safeRun(`sleep ${SLEEP} | cat`, { timeoutMs: 5 })).exitCode, 124],
  async () => {
    const controller = new AbortController();
    return [
      (await safeSpawn("yes", [], { signal: controller.signal, onOutput: () => controller.abort() }))
        .exitCode,
      130,
    ];
  },
  async () => [await failure(safeSpawn("no-such-program")), "ENOENT"],
  async () => [await failure(safeSpawn("true", [], { cwd: "/no/such/folder", stdin: "x" })), "ENOENT"],
  async () => [await failure(safeRun("f=/; cat $f")), "path"],
];

// A job or a sandbox that is out of descriptors reports that in its own way, so these have room.
await using box = isStarved ? undefined : await createSandbox();
if (box) {
  KINDS.push(
    (n) => withJobs(createSession(), n),
    (n) => withJobs(box.createSession(), n),
    async (n) => [(await box.spawn({ cmd: "cat", stdin: Buffer.from(`${n}`) })).stdout, `${n}`],
    async () => [(await box.run(`sleep ${SLEEP} | cat`, { timeoutMs: 5 })).exitCode, 124],
    async () => [await failure(box.run("f=/; ls $f >x")), "capability"],
  );
}

/** The helper is the parent of `ps`. */
async function helperFootprint(): Promise<object> {
  const parent = (await box!.run("ps -o ppid= -C ps")).stdout.trim();
  return { "helper MB": Math.round(Number((await box!.run(`ps -o rss= -p ${parent}`)).stdout) * 0.001024) };
}

const rows: Record<string, object> = {};
let [next, starved] = [0, 0];

/** A call that is refused for want of descriptors is made again, so that every one is checked. */
async function call(n: number): Promise<void> {
  try {
    expectEqual(...(await KINDS[n % KINDS.length]!(n)));
  } catch (error) {
    if (!isStarved || !(error instanceof SpawnError) || error.code !== "EMFILE") throw error;
    starved++;
    await Bun.sleep(2);
    return call(n);
  }
}

for (let done = calls / 4; done <= calls; done += calls / 4) {
  const worker = async (): Promise<void> => {
    while (next < done) {
      await call(next++);
    }
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
  await Bun.sleep(100);
  Bun.gc(true);
  const heapMb = round(process.memoryUsage().heapUsed / 1e6);
  rows[`${done} calls`] = {
    "heap MB": heapMb,
    ...footprint(process.pid),
    ...(box ? await helperFootprint() : { "refused with EMFILE": starved }),
  };
}
expectEqual((await safeSpawn("pgrep", ["-xf", `sleep ${SLEEP}`])).stdout, "");
report(isStarved ? "Soak, with 64 descriptors" : "Soak", rows);

if (!isStarved) {
  const argv = ["sh", "-c", 'ulimit -n 64; exec "$@"', "sh", process.execPath, import.meta.path, "starved"];
  process.exitCode = await Bun.spawn(argv, { stdout: "inherit" }).exited;
}
