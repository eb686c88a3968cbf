// Runs a line here and in real bash, each in its own copy of one scratch tree.
import { expect } from "bun:test";

import { safeSpawn } from "../../src/core/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { scratch, SCRATCH_ROOT, snapshot } from "../support.js";

const FILES = {
  "a.txt": "one two\nthree\n\n  four  \n",
  "B.txt": "b\\\nc\\ d\nlast",
  "sp ace.txt": "",
  "é.md": "é😀\n",
  ".hidden": "",
  "sub/c.py": "x = 1\n",
  "sub/deep/d.py": "",
  link: "-> sub/deep",
  "bin/tool": '#!/bin/sh\necho "tool $0 $*"\nexit 3',
  "bin/plain": "",
};

export const PERMISSIVE = { capabilities: ["read", "write", "exec"], roots: [SCRATCH_ROOT] };
const environment = () => definePolicy(PERMISSIVE).environment();

/** The oracle is bash 5.2 or later, whose rules this layer follows. */
export const hasBash =
  Bun.which("bash") !== null && Bun.spawnSync(["bash", "-c", "shopt patsub_replacement"]).exitCode === 0;

/** Gives the refusal if there is one. Otherwise stdout, the exit code and the files must be bash's. */
export async function replay(run, line) {
  const [ours, theirs] = [scratch(FILES), scratch(FILES)];
  const before = snapshot(ours);
  const seen = (cwd, { stdout, exitCode }) => {
    const after = snapshot(cwd);
    const changed = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
    return JSON.stringify([stdout, exitCode, changed.map((name) => [name, after[name]])]).replaceAll(
      cwd,
      "CWD",
    );
  };
  const result = await run(line, { cwd: ours, maxOutputBytes: Infinity }).catch((error) =>
    error.name === "PolicyError" ? error : Promise.reject(new Error(line, { cause: error })),
  );
  if (result instanceof Error) return result;
  if (/^safespawn: job \d+ was stopped: "/m.test(result.stderr)) return new Error(result.stderr);
  const bash = await safeSpawn("bash", ["--norc", "-c", line], {
    cwd: theirs,
    env: environment(),
    maxOutputBytes: Infinity,
  });
  expect(seen(ours, result)).toEqual(seen(theirs, bash));
  return undefined;
}
