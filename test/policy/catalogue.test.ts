// Files that a command reaches by another name than their own.
import { expect, test } from "bun:test";

import { safeRun } from "../../src/line/index.js";
import { rejection } from "../support.js";
import { outcome, tree } from "./tree.js";

const WRITE = { capabilities: ["read", "write"] };

test("an output cannot be opened again to read a hidden file", async () => {
  const { root, policy } = tree({ ".env": "KEY=hunter2\n" });
  const run = (line) => safeRun(line, { cwd: root, policy: policy(WRITE) });
  for (const line of [
    "cat /dev/fd/2 2>>.env",
    "sort /dev/stderr 2>>.env",
    "grep -r KEY /dev/stderr 2>>.env",
    "cp /dev/stdout copy >>.env; cat copy",
    "cp /dev/fd/1 copy >>.env; cat copy",
  ]) {
    expect(JSON.stringify(await outcome(run(line)))).not.toContain("hunter2");
  }
  expect((await run("[ -e /dev/stdout ] && sort -o /dev/stdout /dev/stdin <b.txt")).stdout).toBe("c 3\n");
});

test("gofmt reads without exec, but through no link that leads out", async () => {
  const { run, verdict } = tree({ "sub/x.go": "-> ../../outside/secret" });
  const lines = ["gofmt -l -s .", "gofmt -w .", "gofmt -d leak", "gofmt -cpuprofile x ."];
  expect(lines.map((line) => verdict(line))).toEqual(["allowed", "capability", "path", "option"]);
  expect(verdict("gofmt -w .", WRITE)).toBe("allowed");
  expect((await rejection(run("gofmt -l ."))).reason).toContain('"./sub/x.go" leads outside');
});
