// What a running command does to its host, and what the host's end does to the command.
import { expect, test } from "bun:test";
import { appendFileSync } from "node:fs";

import { finished, firstLine, host, isRunning, scratch, testWith, until } from "../support.js";
import { CORE, IMPORT } from "./package.js";

const OUTSIDE_TESTS = { env: { ...process.env, NODE_ENV: "production" } };
const testOnLinux = testWith("Linux", process.platform === "linux");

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

/** The command signals the host, and finishes once the host has handled that. */
const signalledHost = (signal, handler) => `${IMPORT}
  const { readable, writable } = new TransformStream();
  const finish = () => writable.getWriter().close();
  ${handler}
  const result = await safeSpawn("sh", ["-c", "kill -${signal} $PPID; cat; echo done"], { stdin: readable });
  console.log(result.exitCode, result.stdout.trim(), process.listenerCount("SIG${signal}"));`;

test.each([
  ["HUP", "on", 1],
  ["TERM", "on", 1],
  ["TERM", "once", 0],
])("a host that handles SIG%s with `%s` lets the command finish", async (signal, on, listeners) => {
  const child = host(signalledHost(signal, `process.${on}("SIG${signal}", finish);`));
  expect(await finished(child)).toMatchObject({ exitCode: 0, stdout: `0 done ${listeners}\n` });
});

test.each([
  ["exits", "process.exit(5)", 5],
  ["raises it again later", "setTimeout(raise, 10, name)", "SIGTERM"],
])("when the host's handler of a signal %s, the children get TERM", async (_, action, status) => {
  const cwd = scratch();
  const source = `${IMPORT}
    const raise = (name) => process.off(name, handler).kill(process.pid, name);
    const handler = (name) => ${action};
    process.on("SIGTERM", handler);
    await safeSpawn("sh", ["-c", "trap ': >marker' TERM; sleep 600 & kill $PPID; wait"]);`;
  const child = host(source, { cwd });
  await child.exited;
  expect(child.signalCode ?? child.exitCode).toBe(status);
  await until(() => Bun.file(`${cwd}/marker`).exists());
});

/** Prints the id of a grandchild that ignores TERM, and runs `then`. */
const startStubborn = (then = "") => `
  safeSpawn("sh", ["-c", "trap '' TERM; sleep 600 & echo $!; wait"], {
    timeoutMs: Infinity,
    onOutput(chunk) { require("node:fs").writeSync(1, chunk); ${then} },
  });`;

testOnLinux("a handler that raises a signal again only if it is alone still ends the host", async () => {
  const child = host(
    `${IMPORT}
    const handler = (name) => process.listenerCount(name) === 1 && process.off(name, handler).kill(process.pid, name);
    process.on("SIGTERM", handler);
    ${startStubborn("process.kill(process.pid)")}`,
    OUTSIDE_TESTS,
  );
  const pid = Number(await firstLine(child.stdout));
  await child.exited;
  expect(child.signalCode).toBe("SIGTERM");
  await until(() => !isRunning(pid));
});

for (const [kind, before] of Object.entries({ no: "", "its own": "process.on('SIGTERM', () => {});" })) {
  testOnLinux(`--watch reloads a host with ${kind} SIGTERM handler, and no child is left`, async () => {
    const main = `${scratch({ "main.ts": IMPORT + before + startStubborn() })}/main.ts`;
    const watcher = Bun.spawn([process.execPath, "--watch", "--no-clear-screen", main], OUTSIDE_TESTS);
    try {
      const first = Number(await firstLine(watcher.stdout));
      appendFileSync(main, "\n");
      const second = Number(await firstLine(watcher.stdout));
      await until(() => !isRunning(first));
      expect(isRunning(second)).toBe(true);
    } finally {
      watcher.kill("SIGKILL");
    }
  });
}

testOnLinux("the children end when the host gets SIGKILL", async () => {
  // By then the host has had time to arm the lifeline.
  const source = IMPORT + startStubborn("setTimeout(console.error, 100, 'armed')");
  const child = host(source, OUTSIDE_TESTS);
  const pid = Number(await firstLine(child.stdout));
  await firstLine(child.stderr);
  expect(isRunning(pid)).toBe(true);
  child.kill("SIGKILL");
  await until(() => !isRunning(pid));
});

testOnLinux("the children of a Worker end when it is terminated", async () => {
  const child = host(
    `${IMPORT}
    if (Bun.isMainThread) {
      const worker = new Worker(import.meta.path);
      worker.onmessage = () => worker.terminate();
      await Bun.stdin.text();
    } else ${startStubborn("postMessage(0)")}`,
    { ...OUTSIDE_TESTS, stdin: "pipe" },
  );
  const pid = Number(await firstLine(child.stdout));
  expect(pid).toBeGreaterThan(0);
  await until(() => !isRunning(pid));
  await child.stdin.end();
  expect(await child.exited).toBe(0);
});

test("a job that is unref'd loses no output, and does not keep its host alive", async () => {
  const child = host(
    `
    import { Job } from "SRC/core/job.ts";
    import { launch } from "SRC/core/launch.ts";
    const job = new Job({ timeoutMs: Infinity });
    const run = (script) =>
      launch(job, { program: "/bin/sh", argv: ["sh", "-c", script], env: process.env }, [undefined, job.stdout]);
    job.run(() => run("echo $$; for n in $(seq 30); do echo $n; sleep 0.01; done; :>done; exec sleep 600"));
    await Bun.sleep(100);
    job.unref();
    run("sleep 600 &");
    while (!(await Bun.file("done").exists())) await Bun.sleep(1);
    await job.catchUp();
    console.log(job.result(0).stdout.trim());`,
    { cwd: scratch() },
  );
  const [pid, ...numbers] = (await finished(child)).stdout.trim().split("\n").map(Number);
  expect(numbers).toEqual(Array.from({ length: 30 }, (_, n) => n + 1));
  await until(() => !isRunning(pid));
});

function bunTest(source) {
  const cwd = scratch({ "a.test.ts": `import { expect, jest, test } from "bun:test"; ${source}` });
  return finished(Bun.spawn([process.execPath, "test", "--timeout", "30000"], { cwd, stderr: "pipe" }));
}

testOnLinux("the children end with `bun test`", async () => {
  const { stdout } = await bunTest(`${IMPORT} test("", (done) => { ${startStubborn("done()")} });`);
  const pid = Number(/^\d+$/m.exec(stdout)[0]);
  await until(() => !isRunning(pid));
});

test("output, timeouts and leftovers work under fake timers", async () => {
  const result = await bunTest(`test("", async () => {
    jest.useFakeTimers();
    const { safeSpawn } = await import("${CORE}");
    const results = await Promise.all([
      safeSpawn("seq", ["100000"], { keep: "tail", maxOutputBytes: 7 }),
      safeSpawn("sh", ["-c", "trap '' TERM; sleep 600"], { timeoutMs: 50 }),
      safeSpawn("sh", ["-c", "sleep 600 &"]),
    ]);
    expect(results).toMatchObject([{ stdout: "100000\\n" }, { exitCode: 124 }, { leftovers: true }]);
    expect(jest.getTimerCount()).toBe(0);
  });`);
  expect(result).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("1 pass") });
});

test("endless input or output does not starve the host's timers", async () => {
  const child = host(
    `${IMPORT}
    const endless = (chunk) => new ReadableStream({ pull: (controller) => controller.enqueue(chunk) });
    const slowly = () => Bun.sleepSync(1);
    for (const [cmd, args, options] of [
      ["wc", [], { stdin: endless("y\\n") }],
      ["wc", [], { stdin: endless("") }],
      ["wc", [], { stdin: Bun.file("/dev/zero") }],
      ["yes", [], { onOutput: slowly }],
      ["sh", ["-c", "sleep 0.1; yes"], { onOutput: slowly }],
    ]) console.log((await safeSpawn(cmd, args, { timeoutMs: 200, ...options })).exitCode);`,
    { timeout: 15_000, killSignal: "SIGKILL" },
  );
  expect((await finished(child)).stdout).toBe("124\n".repeat(5));
});

test("a host that has closed descriptors 0 to 2 still gets results", async () => {
  const cwd = scratch();
  const source = `${IMPORT}
    const outputs = [];
    for (const stdin of ["text", new Blob(["stream"]).stream(), undefined]) {
      [0, 1, 2].forEach(require("node:fs").closeSync);
      outputs.push((await safeSpawn("sh", ["-c", "sleep 0.05; cat; echo ."], { stdin })).stdout);
    }
    await Bun.write("outputs", outputs.join(""));`;
  await host(source, { cwd }).exited;
  expect(await Bun.file(`${cwd}/outputs`).text()).toBe("text.\nstream.\n.\n");
});

const AS_PID_1 = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"];
const testAsPid1 = testWith(
  "unshare and user namespaces",
  Bun.which("unshare") !== null && Bun.spawnSync([...AS_PID_1, "true"]).success,
);

testAsPid1("as PID 1, the host keeps no zombie, and a signal that it survives stops nothing", async () => {
  const source = `${IMPORT}
    const run = (script) => safeSpawn("sh", ["-c", script]);
    const results = await Promise.all(["sleep 600 &", "sleep 0.05 &", "kill 1; sleep 0.1"].map(run));
    console.log(results.map(({ exitCode, leftovers }) => exitCode + " " + leftovers).join());
    console.log(require("node:fs").readdirSync("/proc").filter(Number).join());`;
  const { stdout } = await finished(host(source, { wrapper: AS_PID_1 }));
  expect(stdout).toBe("0 true,0 undefined,0 undefined\n1\n");
});

testAsPid1("under an init that reaps nothing, a zombie is no leftover", async () => {
  const source = `${IMPORT} console.log((await safeSpawn("sh", ["-c", "sleep 0.05 &"])).leftovers);`;
  const init = [process.execPath, "-e", "await Bun.spawn(Bun.argv.slice(1), { stdout: 1 }).exited"];
  expect((await finished(host(source, { wrapper: [...AS_PID_1, ...init] }))).stdout).toBe("undefined\n");
});
