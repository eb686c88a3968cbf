import { expect, test } from "bun:test";
import { existsSync, mkdtempSync, rmdirSync } from "node:fs";

import { SandboxError } from "../../src/sandbox/index.js";
import { rejection, scratch, testSandboxed as it, until } from "../support.js";
import { sandboxes } from "./confined.js";

const open = sandboxes();
const MIB = 2 ** 20;
const isRoot = process.getuid?.() === 0;

async function expectProcessesBounded(limits) {
  const { box, sh } = await open(scratch(), { limits });
  const many = (count) => sh(`for n in $(seq ${count}); do sleep 600 & done; echo started`);
  expect((await many(5)).stdout).toBe("started\n");
  expect(await many(100)).toMatchObject({ stdout: "", stderr: expect.stringMatching(/fork/i) });
  await until(async () => (await sh("echo on").catch(() => {}))?.stdout === "on\n");
  await box.close();
}

it("scratch space has one bound for /tmp, HOME and /dev/shm, and one by default", async () => {
  const { sh } = await open(scratch(), { limits: { scratchBytes: 4 * MIB } });
  const fill = (file) => sh(`head -c ${3 * MIB} /dev/zero >${file}`);
  expect((await fill("/tmp/a")).exitCode).toBe(0);
  for (const file of ["/tmp/b", "~/b", "/dev/shm/b"]) {
    expect((await fill(file)).stderr).toContain("No space left");
  }
  expect((await fill("in-the-root")).exitCode).toBe(0);
  await sh("rm /tmp/a /tmp/b");
  expect((await fill("/dev/shm/b")).exitCode).toBe(0);
  expect((await (await open(scratch())).sh("df -B1 --output=size /tmp")).stdout).toContain(
    String(4096 * MIB),
  );
});

it("a command that takes too much memory fails, cannot raise the bound, and the sandbox carries on", async () => {
  const { run, sh } = await open(scratch(), { limits: { memoryBytes: 128 * MIB } });
  const take = (size) => `dd if=/dev/zero of=/dev/null count=1 bs=${size}M`;
  expect((await sh(`ulimit -d unlimited; ${take(400)}`)).stderr).toContain("memory exhausted");
  expect((await sh(take(60))).exitCode).toBe(0);
  expect((await run("seq 300000 | sort -r | head -n 1")).stdout).toBe("99999\n");
});

it(
  isRoot ? "root cannot bound processes by an rlimit, and is told so" : "processes are bounded",
  async () => {
    if (!isRoot) return expectProcessesBounded({ processes: 50 });
    const error = await rejection(open(scratch(), { limits: { processes: 50 } }));
    expect(error).toBeInstanceOf(SandboxError);
    expect(error.message).toContain("limits.cgroup");
  },
);

const cgroups = ["/sys/fs/cgroup/pids", "/sys/fs/cgroup"].find((each) => existsSync(`${each}/cgroup.procs`));
const withCgroups = isRoot && cgroups ? it : test.skip;

withCgroups("a cgroup bounds the whole tree", async () => {
  const cgroup = mkdtempSync(`${cgroups}/safespawn-test-`);
  try {
    await expectProcessesBounded({ processes: 50, cgroup });
  } finally {
    rmdirSync(cgroup);
  }
});

it("limits that make no sense, or leave the helper no room, are refused at the start", async () => {
  for (const limits of [{ memoryBytes: 0 }, { processes: 1.5 }, { scratchBytes: "1G" }, { memory: 1 }]) {
    expect(await rejection(open(scratch(), { limits }))).toBeInstanceOf(TypeError);
  }
  expect((await rejection(open(scratch(), { limits: { memoryBytes: MIB } }))).message).toContain("at least");
  expect((await rejection(open(scratch(), { limits: { cgroup: scratch() } }))).message).toContain(
    "is not one",
  );
});
