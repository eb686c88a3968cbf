import { expect, test } from "bun:test";

import { Job } from "../../src/core/job.js";
import { launch } from "../../src/core/launch.js";
import { finished, host, isRunning, openDescriptors, scratch, testWith, until } from "../support.js";
import { CORE, IMPORT, importInstalled, safeSpawn } from "./package.js";

const sh = (script, options) => safeSpawn("sh", ["-c", script], options);
const shell = (script, cwd) => ({ program: "/bin/sh", argv: ["sh", "-c", script], cwd, env: process.env });

test("a timeout ends grandchildren, even those that ignore TERM", async () => {
  const result = await sh("(trap '' TERM; exec sleep 600) & echo $!; wait", { timeoutMs: 200 });
  expect(result.exitCode).toBe(124);
  expect(isRunning(Number(result.stdout))).toBe(false);
});

test("a child gets TERM first, and what it prints then is kept", async () => {
  const result = await sh("trap 'echo bye; exit' TERM; sleep 600 & wait", { timeoutMs: 300 });
  expect(result.stdout).toBe("bye\n");
});

test("what is left after a second is ended, even if it ignores TERM", async () => {
  const result = await sh("trap '' TERM; sleep 600 >/dev/null 2>&1 & echo $!");
  expect(result).toMatchObject({ exitCode: 0, leftovers: true });
  expect(isRunning(Number(result.stdout))).toBe(false);
});

test("a timeout or an abort ends leftovers, and the command keeps its own exit code", async () => {
  const job = new Job({});
  const result = await job.run(async () => {
    const { exitCode } = await launch(job, shell("sleep 600 & echo $!; exit 3"), [undefined, job.stdout]);
    job.stop("timeout");
    return exitCode;
  });
  expect(result).toMatchObject({ exitCode: 3, leftovers: true });
  expect(result).not.toHaveProperty("killed");
  expect(isRunning(Number(result.stdout))).toBe(false);
});

test("a leftover can finish its work, with the whole of the input", async () => {
  const cwd = scratch();
  const stdin = "x".repeat(1 << 20);
  const result = await sh("exec 3<&0; (sleep 0.1; wc -c <&3 >count) >/dev/null 2>&1 &", { cwd, stdin });
  expect(result).not.toHaveProperty("leftovers");
  expect(Number(await Bun.file(`${cwd}/count`).text())).toBe(stdin.length);
});

testWith("setsid")("a daemon is not ended on its way out of the group", async () => {
  const cwd = scratch({ f: "" });
  const daemonize = () => safeSpawn("setsid", ["-f", "sh", "-c", "sleep 0.2; echo x >> f"], { cwd });
  await Promise.all(Array.from({ length: 20 }, daemonize));
  await until(async () => (await Bun.file(`${cwd}/f`).text()) === "x\n".repeat(20));
});

test("in a line, what a command leaves can still write to its pipe", async () => {
  const { safeRun } = await importInstalled("safespawn/line");
  const policy = (await importInstalled("safespawn/policy")).definePolicy({ capabilities: ["read", "exec"] });
  expect((await safeRun("sh -c '(sleep .2; echo late) &' | cat", { policy })).stdout).toBe("late\n");
});

test("in a job of many commands, leftovers last until its work is done", async () => {
  const cwd = scratch();
  const job = new Job({});
  const run = (script, stdout = job.stdout) => launch(job, shell(script, cwd), [undefined, stdout]);
  const result = await job.run(async () => {
    await run("(until [ -e go ]; do sleep 0.01; done; echo late) & echo first");
    await run("sleep 1.1; echo second; touch go");
    return 0;
  });
  expect(result.stdout).toBe("first\nsecond\nlate\n");
});

test("a job can wait for the leftovers that write to one sink", async () => {
  const job = new Job({});
  let text = "";
  const collect = (chunk) => void (text += Buffer.from(chunk));
  await job.run(async () => {
    await launch(job, shell("(sleep 0.1; echo late) & sleep 600 >&2 &"), [undefined, collect, job.stderr]);
    await job.waitForWriters(collect);
    job.stop("abort");
    return 0;
  });
  expect(text).toBe("late\n");
});

test("another job can inherit leftovers, with their further output", async () => {
  const cwd = scratch();
  const job = new Job({});
  const heir = new Job({ onOutput: () => heir.stop("abort") });
  let inherited;
  job.onLeftovers = () => (inherited = heir.run(() => heir.inherit(job).then(() => 0)));
  const script = "(until [ -e go ]; do sleep 0.01; done; echo late; exec sleep 600) & echo $!";
  const result = await job.run(
    async () => (await launch(job, shell(script, cwd), [undefined, job.stdout])).exitCode,
  );
  expect(result).not.toHaveProperty("leftovers");
  expect(isRunning(Number(result.stdout))).toBe(true);
  await Bun.write(`${cwd}/go`, "");
  expect(await inherited).toMatchObject({ stdout: "late\n", killed: "abort" });
  expect(isRunning(Number(result.stdout))).toBe(false);
});

test("the timeout's clock stops for untimed waits, however they overlap, and then runs on", async () => {
  const job = new Job({ timeoutMs: 100 });
  let answers;
  const result = await job.run(async () => {
    answers = await Promise.all([10, 300].map((ms) => job.waitUntimed(Bun.sleep(ms).then(() => ms))));
    return job.wait(new Promise(() => {}));
  });
  expect(answers).toEqual([10, 300]);
  expect(result.killed).toBe("timeout");
});

test("an abort ends an untimed wait", async () => {
  const job = new Job({ signal: AbortSignal.timeout(50) });
  expect((await job.run(() => job.waitUntimed(new Promise(() => {})))).killed).toBe("abort");
});

for (const [kind, daemon] of Object.entries({
  silent: "exec sleep 60",
  talkative: "while echo x >&2; do sleep 0.001; done",
  flooding: "exec yes >&2",
})) {
  testWith("setsid")(`a ${kind} daemon cannot pin the call, and no byte of the child's is lost`, async () => {
    const { stdout, ...result } = await sh(`setsid sh -c '${daemon}' & echo $!; sleep 0.1; seq 200000`, {
      maxOutputBytes: 2_000_000,
      onOutput: () => Bun.sleep(2),
    });
    const [pid, ...lines] = stdout.trimEnd().split("\n");
    if (kind === "silent") process.kill(Number(pid));
    expect(result.exitCode).toBe(0);
    expect(lines).toHaveLength(200_000);
  });
}

test("a blocked event loop does not turn a finished command into a timeout", async () => {
  for (const enter of [() => Bun.sleep(1), () => new Promise(setImmediate), () => sh("true")]) {
    await enter();
    const pending = sh("echo ok", { timeoutMs: 100 });
    Bun.sleepSync(400);
    expect(await pending).toMatchObject({ exitCode: 0, stdout: "ok\n" });
  }
});

test("hundreds of calls and failed starts leave no descriptor, listener or zombie", async () => {
  const listeners = () => ["exit", "SIGINT", "SIGTERM", "SIGHUP"].map((name) => process.listenerCount(name));
  const children = async () => (await sh(`pgrep -P ${process.pid} | wc -l`)).stdout;
  const before = { children: await children(), listeners: listeners(), descriptors: openDescriptors() };
  const kinds = [
    () => sh("echo hi"),
    () => sh("sleep 600", { timeoutMs: 50, stdin: new Blob([new Uint8Array(1 << 20)]).stream() }),
    () => sh("cat", { stdin: "text" }),
    () => sh("true", { cwd: "/no/such/folder", stdin: new ReadableStream() }),
    () => sh("true", { cwd: "/no/such/folder", stdin: "text" }),
    () => sh("true", { cwd: "/no/such/folder", stdin: Bun.file(import.meta.path) }),
    () => sh("sleep 600 &", { timeoutMs: 50 }),
    () => safeSpawn("no-such-program"),
  ];
  await Promise.allSettled(Array.from({ length: 300 }, (_, n) => kinds[n % kinds.length]()));
  expect(listeners()).toEqual(before.listeners);
  expect(Number(await children())).toBeLessThanOrEqual(Number(before.children));
  await until(() => openDescriptors() <= before.descriptors);
});

test("out of descriptors, each call gives its whole output or EMFILE, and no timer is left", async () => {
  const source = `${IMPORT}
    const call = (n) => safeSpawn("cat", [], { stdin: n % 2 ? "hi" : new Blob(["hi"]).stream(), timeoutMs: 1e6 });
    const outcomes = await Promise.all(Array.from({ length: 200 }, (_, n) =>
      call(n).then(({ stdout }) => stdout, (error) => error.name + " " + error.code)));
    console.log([...new Set(outcomes)].sort().join(), (await call(0)).stdout);`;
  for (let limit = 60; limit < 70; limit++) {
    const wrapper = ["sh", "-c", `ulimit -n ${limit}; exec "$@"`, "sh"];
    expect((await finished(host(source, { wrapper }))).stdout).toBe("SpawnError EMFILE,hi hi\n");
  }
});

test("without libc, commands still run, stream and stop", async () => {
  const result = await finished(
    host(`
      let wasForced = false;
      require("bun:ffi").dlopen = () => { wasForced = true; throw new Error("no libc"); };
      const { safeSpawn } = await import("${CORE}");
      const stdin = new Blob(["in"]).stream();
      const ran = await safeSpawn("sh", ["-c", "cat; echo e >&2; sleep 600 &"], { stdin });
      const unread = await safeSpawn("true", [], { stdin: new Blob([new Uint8Array(8 << 20)]).stream() });
      const stopped = await safeSpawn("sleep", ["600"], { timeoutMs: 50 });
      console.log(JSON.stringify([wasForced, ran.stdout, ran.stderr, unread.exitCode, stopped.exitCode]));`),
  );
  expect(result.stderr).toBe("");
  expect(JSON.parse(result.stdout)).toEqual([true, "in", "e\n", 0, 124]);
});
