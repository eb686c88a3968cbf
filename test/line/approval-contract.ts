// What approval means wherever a line runs. `open(config, options)` gives a session under that policy.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";

import { MARKER, tree } from "../policy/tree.js";
import { rejection, scratch, snapshot, withEnv } from "../support.js";

/** Gives the answers in turn, then declines, and keeps what it was asked. */
function person(...answers) {
  const asked = [];
  const approve = (decision, question) => (
    asked.push({ ...decision, ...question }),
    answers.shift() ?? false
  );
  return { asked, approve };
}

export function approvalContract(open, declare = test) {
  async function setUp(config = {}, files = {}) {
    const { base, root } = tree(files);
    const session = await open({ roots: [root], ...config }, { cwd: root });
    return { base, root, run: (line, options) => session.run(line, options) };
  }

  declare("an approved path is read by the system's program, not the workspace's", async () => {
    const { root } = tree({ "node_modules/.bin/cat": "#!/bin/sh\necho planted" });
    await withEnv({ PATH: `${root}/node_modules/.bin:${process.env.PATH}` }, async () => {
      const session = await open({ roots: [root] }, { cwd: root });
      expect((await session.run("cat ../outside/secret", { approve: () => true })).stdout).toBe(
        `${MARKER}\n`,
      );
    });
  });

  declare("an approved write still judges each member of an archive", async () => {
    const { root, run } = await setUp({}, { ".git/HEAD": "" });
    const cwd = scratch({ ".git/marker": "", plain: "" });
    Bun.spawnSync(["tar", "cf", `${root}/bad.tar`, ".git/marker"], { cwd });
    Bun.spawnSync(["tar", "cf", `${root}/good.tar`, "plain"], { cwd });
    expect((await rejection(run("tar xf bad.tar", { approve: person(true).approve }))).reason).toContain(
      ".git",
    );
    await run("tar xf good.tar", { approve: person(true).approve });
    expect([".git/marker", "plain"].map((name) => existsSync(`${root}/${name}`))).toEqual([false, true]);
  });

  declare("an approved variable leaves the flag rules in force", async () => {
    const { run } = await setUp({ flags: { wc: { values: { _args: "^b" } } } });
    const approve = () => true;
    expect((await rejection(run("FOO=1 find a.txt -exec wc -l {} +", { approve }))).code).toBe("value");
    expect((await run("FOO=1 find b.txt -exec wc -l {} +", { approve })).stdout).toBe("1 b.txt\n");
  });

  declare("a yes lifts one refusal, and the next is asked about in turn", async () => {
    const { base, run } = await setUp();
    const before = snapshot(base);
    const { asked, approve } = person(true, false);
    expect((await rejection(run("cp leak copy", { approve }))).code).toBe("path");
    expect(asked.map(({ word }) => word)).toEqual(["cp", "leak"]);
    expect(snapshot(base)).toEqual(before);
  });

  declare("the person sees the line, the variables that differ and the input", async () => {
    const { root, run } = await setUp();
    const { asked, approve } = person(true, true);
    const line = "v=there; WHO=$v sh <<E\necho hi $v \\$WHO\nE";
    expect((await run(line, { approve })).stdout).toBe("hi there there\n");
    expect(asked[0]).toMatchObject({
      argv: ["sh"],
      cwd: root,
      line,
      env: { WHO: "there" },
      stdin: "echo hi there $WHO\n",
    });
    expect(asked.map(({ word }) => word)).toEqual(["sh", "WHO"]);
  });

  declare('"line" lifts all that was known in advance with one question, and nothing else', async () => {
    const { root, run } = await setUp();
    const { asked, approve } = person("line");
    await run("mkdir d && echo x >d/f && cp d/f d/g && for n in 1 2; do touch d/$n; done", { approve });
    expect(Object.keys(snapshot(`${root}/d`))).toEqual(["1", "2", "f", "g"]);
    expect(asked.map(({ refusals }) => refusals.map(({ argv }) => argv.join(" ")))).toEqual([
      ["mkdir d", "> d/f", "cp d/f d/g", "touch d/..."],
    ]);
    await rejection(run("touch seen; $(echo touch) unseen", { approve: person("line").approve }));
    expect(["seen", "unseen"].map((name) => existsSync(`${root}/${name}`))).toEqual([true, false]);
  });

  declare('"always" holds for that refusal of that program, for the session', async () => {
    const { root, run } = await setUp();
    const { asked, approve } = person("always", "always");
    await run("touch one; cat ../outside/secret", { approve });
    expect((await run("touch two; cat leak", { approve })).stdout).toBe(`${MARKER}\n`);
    await run("touch three");
    expect(asked).toHaveLength(2);
    expect(existsSync(`${root}/two`) && existsSync(`${root}/three`)).toBe(true);
    for (const wider of ["mkdir x", "touch ../x", "head leak", "cat ../root-sibling/secret"]) {
      expect((await rejection(run(wider, { approve }))).name).toBe("PolicyError");
    }
  });

  declare("the reason for a no reaches the caller", async () => {
    const { run } = await setUp();
    const error = await rejection(run("touch x", { approve: () => ({ reason: "Use the notes folder." }) }));
    expect(error.reason).toMatch(/needs the "write".*Use the notes folder\./);
  });

  declare("the timeout waits while a person thinks, and an abort does not", async () => {
    const { root, run } = await setUp();
    const slow = () => Bun.sleep(1500).then(() => true);
    expect((await run("touch x", { approve: slow, timeoutMs: 1000 })).exitCode).toBe(0);
    expect(existsSync(`${root}/x`)).toBe(true);
    const controller = new AbortController();
    const approve = () => new Promise(() => controller.abort());
    expect((await run("touch y", { approve, signal: controller.signal })).killed).toBe("abort");
  });
}
