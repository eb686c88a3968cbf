import { expect, test } from "bun:test";

import { safeSpawn } from "../../src/core/index.js";
import { finished, firstLine, host, isRunning, openDescriptors, testWith, until } from "../support.js";

const IMPORT = 'import { safeSpawn } from "SRC/core/index.ts";';
const sh = (script, options) => safeSpawn("sh", ["-c", script], options);

test("a timeout ends grandchildren, even those that ignore TERM", async () => {
  const result = await sh("(trap '' TERM; exec sleep 600) & echo $!; wait", { timeoutMs: 200 });
  expect(result.exitCode).toBe(124);
  expect(isRunning(Number(result.stdout))).toBe(false);
});

test("a child gets TERM first, and what it prints then is kept", async () => {
  const result = await sh("trap 'echo bye; exit' TERM; sleep 600 & wait", { timeoutMs: 300 });
  expect(result.stdout).toBe("bye\n");
});

test("nothing of the group outlives a normal exit", async () => {
  const result = await sh("trap '' TERM; sleep 600 & echo $!");
  expect(result.exitCode).toBe(0);
  expect(isRunning(Number(result.stdout))).toBe(false);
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

/** A host whose child ignores TERM. It prints the child's id and then runs `ending`. */
const stubbornHost = (ending, before = "") => `${IMPORT} ${before}
  const result = await safeSpawn("sh", ["-c", "trap '' TERM; echo $$; exec sleep 600"], {
    onOutput(chunk) { process.stdout.write(chunk); setTimeout(() => { ${ending} }); },
  });
  console.error(result.killed);`;

test.each([
  ["exits", "process.exit(5)", 5],
  ["throws", "throw new Error('crash')", 1],
  ["gets SIGHUP", "process.kill(process.pid, 'SIGHUP')", "SIGHUP"],
  ["gets SIGINT", "process.kill(process.pid, 'SIGINT')", "SIGINT"],
  ["gets SIGTERM", "process.kill(process.pid, 'SIGTERM')", "SIGTERM"],
])("when the host %s, the children end and it dies as it would have", async (_, ending, status) => {
  const child = host(stubbornHost(ending));
  const pid = Number(await firstLine(child.stdout));
  await child.exited;
  expect(child.signalCode ?? child.exitCode).toBe(status);
  await until(() => !isRunning(pid));
});

test("the host's own signal handler still decides, and runs once", async () => {
  const handler = "process.once('SIGINT', () => console.error('handled'));";
  const result = await finished(host(stubbornHost("process.kill(process.pid, 'SIGINT')", handler)));
  expect(result).toMatchObject({ exitCode: 0, stderr: "handled\nabort\n" });
  expect(isRunning(Number(result.stdout))).toBe(false);
});

test("a signal that arrives as the last child ends is not lost", async () => {
  const child = host(`${IMPORT}
    await safeSpawn("echo", [], { onOutput() { Bun.sleepSync(50); process.kill(process.pid, "SIGTERM"); } });
    await Bun.sleep(2000);`);
  await child.exited;
  expect(child.signalCode).toBe("SIGTERM");
});

test("a host under nohup still ignores SIGHUP", async () => {
  const source = `${IMPORT}
    const { exitCode } = await safeSpawn("sh", ["-c", "kill -HUP $PPID; sleep 0.1"]);
    process.kill(process.pid, "SIGHUP");
    console.log(exitCode);`;
  expect(await finished(host(source, { wrapper: ["nohup"] }))).toMatchObject({ exitCode: 0, stdout: "0\n" });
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
      const { safeSpawn } = await import("SRC/core/index.ts");
      const stdin = new Blob(["in"]).stream();
      const ran = await safeSpawn("sh", ["-c", "cat; echo e >&2; sleep 600 &"], { stdin });
      const unread = await safeSpawn("true", [], { stdin: new Blob([new Uint8Array(8 << 20)]).stream() });
      const stopped = await safeSpawn("sleep", ["600"], { timeoutMs: 50 });
      console.log(JSON.stringify([wasForced, ran.stdout, ran.stderr, unread.exitCode, stopped.exitCode]));`),
  );
  expect(result.stderr).toBe("");
  expect(JSON.parse(result.stdout)).toEqual([true, "in", "e\n", 0, 124]);
});
