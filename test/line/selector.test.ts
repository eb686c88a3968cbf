// The commands that are carried out in process, held to the real programs byte for byte.
import { expect, spyOn } from "bun:test";
import { chmodSync, truncateSync, writeFileSync } from "node:fs";

import * as fc from "fast-check";

import { Job } from "../../src/core/job.js";
import { safeRun } from "../../src/line/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { rejection, scratch, testWith, withEnv } from "../support.js";
import { hasBash, PERMISSIVE } from "./oracle.js";

const it = testWith("Linux, GNU's programs and bash", hasBash && process.platform === "linux");

/** Compares a line with bash, and gives the number of processes that it started here. */
async function startedBy(line, cwd, policy = definePolicy(PERMISSIVE)) {
  const adopt = spyOn(Job.prototype, "adopt");
  const chunks = { stdout: [], stderr: [] };
  const onOutput = (chunk, stream) => void chunks[stream].push(chunk);
  const { exitCode } = await safeRun(line, { cwd, policy, onOutput });
  const started = adopt.mock.calls.length;
  adopt.mockRestore();
  const bash = Bun.spawnSync(["bash", "-c", line], { cwd, env: policy.environment(), stdin: "ignore" });
  const seen = (stdout, stderr, exitCode) => [line, Bun.hash(stdout), stdout.length, `${stderr}`, exitCode];
  expect(seen(Buffer.concat(chunks.stdout), Buffer.concat(chunks.stderr), exitCode)).toEqual(
    seen(bash.stdout, bash.stderr, bash.exitCode),
  );
  return started;
}

const piece = fc.constantFrom(
  "a",
  "word ",
  "\n",
  "\n",
  "\n\n",
  "\r\n",
  "\t",
  "\0",
  "\xff",
  "\xc3\xa9",
  "\\",
  ":",
);
const content = fc
  .tuple(
    fc.array(piece, { maxLength: 30, size: "max" }),
    fc.constantFrom(1, 1, 1, 1, 7, 3000, 30_000),
    fc.constantFrom("", "\n", "end"),
  )
  .map(([pieces, times, end]) => Buffer.from(pieces.join("").repeat(times) + end, "latin1"));
const count = fc.oneof(fc.nat(12), fc.nat(12), fc.constantFrom(100, 5000, 200_000));
const command = fc
  .tuple(count, count)
  .chain(([a, b]) =>
    fc.constantFrom(
      ...[
        "cat",
        "head",
        "tail",
        "nl -ba",
        "wc -l",
        `head -n ${a}`,
        `head -${a}`,
        `head -n${a}`,
        `tail -n ${a}`,
      ],
      ...[`tail -${a}`, `tail -n +${a}`, `sed -n '${a},${b}p'`, `sed -n ${a}p`, `sed -n '${a},$p'`],
    ),
  );

it("generated files and selections give what the real programs give", async () => {
  const cwd = scratch();
  const line = fc
    .tuple(command, fc.constantFrom("f", "f", "./f", "f f", "<f"), fc.option(command, { freq: 2 }))
    .map(([first, files, second]) => `${first} ${files}${second ? ` 2>/dev/null | ${second}` : ""}`);
  const numRuns = Number(process.env.RUNS ?? 400);
  let inProcess = 0;
  await fc.assert(
    fc.asyncProperty(content, line, async (content, line) => {
      writeFileSync(`${cwd}/f`, content);
      if ((await startedBy(line, cwd)) === 0) inProcess++;
    }),
    { seed: Number(process.env.SEED ?? 17), numRuns, endOnFailure: true },
  );
  expect(inProcess).toBeGreaterThan(numRuns / 4);
});

it("the plain forms start no process, even at the ends of a huge file", async () => {
  const cwd = scratch({ f: "one\ntwo\nthree\n", huge: "1\n2\n3\n" });
  truncateSync(`${cwd}/huge`, 2 ** 32);
  writeFileSync(`${cwd}/huge`, "\n4\n5\n", { flag: "a" });
  for (const line of [
    "cat f f",
    "nl -ba f | sed -n 2,3p",
    "cat f | wc -l",
    "head -n 2 huge",
    "tail -n 2 huge",
  ]) {
    expect(await startedBy(line, cwd)).toBe(0);
  }
});

it("anything unusual is left to the real program", async () => {
  const cwd = scratch({ f: "a\n\\:\\:\nb\n", link: "-> f", "folder/": "", locked: "x\n" });
  chmodSync(`${cwd}/locked`, 0);
  const policy = definePolicy({ ...PERMISSIVE, roots: ["/"] });
  for (const line of [
    ...[
      "cat f missing",
      "head folder",
      "cat -n f",
      "tail -n 1 f f",
      "sed -n '1p;2p' f",
      "nl -ba f",
      "cat link",
    ],
    ...["cat f >/dev/full", "cat f >>f", "cat /proc/version", "LD_BIND_NOW=1 tail -1 f"],
    ...(process.getuid() === 0 ? [] : ["cat locked"]),
  ]) {
    expect([line, await startedBy(line, cwd, policy)]).toEqual([line, 1]);
  }
});

it("another program of the same name is the one that runs", async () => {
  const cwd = scratch({ f: "file\n", "bin/cat": "#!/bin/sh\necho mine\n" });
  expect(await startedBy("PATH=$PWD/bin:$PATH cat f", cwd)).toBe(1);
  await withEnv({ PATH: `${cwd}/bin:${process.env.PATH}` }, async () => {
    expect(await startedBy("cat f", cwd)).toBe(1);
  });
});

it("a reader that leaves ends only the writer, and head leaves the rest of a pipe", async () => {
  const cwd = scratch({ f: "line\n".repeat(100_000) });
  await startedBy("{ sleep 0.2; cat f; echo $? >&2; } | true", cwd);
  await startedBy("yes | head -n 3", cwd);
  await startedBy("cat f | { sleep 0.1; head -n 1; wc -c; }", cwd);
});

it("they are judged like any other command", async () => {
  const cwd = scratch({ ".env": "KEY=1\n", f: "file\n" });
  const run = (line, commands) => safeRun(line, { cwd, policy: definePolicy({ roots: [cwd], commands }) });
  expect((await run("head f")).stdout).toBe("file\n");
  expect((await rejection(run("f=.env; head $(echo $f)"))).name).toBe("PolicyError");
  expect((await rejection(run("$(echo head) f", { deny: ["head"] }))).name).toBe("PolicyError");
});
