// Every layer in both kinds of bundle, built from the installed package and run where no package can be found.
import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";

import { landlockVersion } from "../src/sandbox/landlock/confine.js";
import { bun, installed } from "./installed.js";
import { completion, standIn } from "./model.js";
import { finished, scratch, testSandboxed, testWith } from "./support.js";

/** Runs the case that its argument names, and prints the answer as JSON. */
const APP = `
import { safeSpawn } from "safespawn";
import { ask } from "safespawn/ask";
import { serve } from "safespawn/http";
import { safeRun } from "safespawn/line";
import { definePolicy } from "safespawn/policy";
import { runPwsh } from "safespawn/pwsh";
import { createSandbox } from "safespawn/sandbox";
import { commandTool } from "safespawn/tool";

require("node:fs").appendFileSync(process.env.STARTS ?? "started-as-helper", "x");
const policy = definePolicy();
const LINE = "printf '%s\\\\n' * | xargs cat | sort -r";
const cases = {
  core: async () => (await safeSpawn("sh", ["-c", "cat /dev/stdin"], { stdin: Bun.file("note") })).stdout,
  policy: async () => [(await policy.spawn({ cmd: "cat", args: ["note"] })).stdout, policy.check(["git", "push"]).allowed],
  line: async () => (await safeRun(LINE)).stdout,
  pwsh: async () => (await runPwsh("param($n) $n * 2", { params: { n: 21 } })).stdout,
  ask: () => ask("show the note"),
  async tool() {
    await using tool = commandTool();
    return await tool.execute({ command: LINE });
  },
  async http() {
    await using server = await serve({ commands: ["sort"], port: 0 });
    const headers = { authorization: "Bearer " + server.token, "content-type": "application/json" };
    const sorted = await fetch(server.url + "sort", { method: "POST", headers, body: '{"_stdin":"b\\\\na\\\\n"}' });
    const page = await fetch(server.url);
    return [await sorted.text(), page.status, await page.text()];
  },
  async sandbox() {
    await using box = await createSandbox({ policy: definePolicy({ capabilities: ["read", "exec"] }) });
    const outside = await box.spawn({ cmd: "sh", args: ["-c", "cat " + process.env.STARTS] });
    return [(await box.run(LINE)).stdout, outside.exitCode];
  },
};
console.log(JSON.stringify(await cases[process.argv[2]]().catch(({ name, message }) => ({ name, message }))));`;

/** Each builds into `folder`, and gives the command that starts the app. */
const KINDS = {
  "--target=bun": (folder) => [
    ["--target=bun", "--outdir", folder],
    [process.execPath, `${folder}/app.js`],
  ],
  "--compile": (folder) => [["--compile", "--minify", "--outfile", `${folder}/app`], [`${folder}/app`]],
};

/** Gives a function that runs one case. The bundle is built when it is first needed. */
function bundle(kind, more = []) {
  let command;
  const build = () => {
    const [flags, start] = KINDS[kind](scratch());
    writeFileSync(`${installed()}/app.ts`, APP);
    bun(installed(), "build", "./app.ts", ...more, ...flags);
    return start;
  };
  return async (name, variables) => {
    const STARTS = `${scratch()}/starts`;
    const cwd = scratch({ note: "a\nb\n" });
    const env = { ...process.env, ...variables, STARTS };
    const result = await finished(Bun.spawn([...(command ??= build()), name], { cwd, env, stderr: "pipe" }));
    expect(result).toMatchObject({ exitCode: 0, stderr: "" });
    // A compiled app is its own `process.execPath`, so a careless start of the helper would run it again.
    expect([await Bun.file(STARTS).text(), await Bun.file(`${cwd}/started-as-helper`).exists()]).toEqual([
      "x",
      false,
    ]);
    return JSON.parse(result.stdout);
  };
}

describe.each(Object.keys(KINDS))("bun build %s", (kind) => {
  const run = bundle(kind);

  test("the core", async () => expect(await run("core")).toBe("a\nb\n"));
  test("a policy", async () => expect(await run("policy")).toEqual(["a\nb\n", false]));
  test("a line", async () => expect(await run("line")).toBe("b\na\n"));
  test("the tool", async () => expect(await run("tool")).toStartWith("b\na"));
  testWith("pwsh")("PowerShell", async () => expect(await run("pwsh")).toBe("42\n"));

  test("ask", async () => {
    using model = standIn(() => completion("cat note"));
    const answer = await run("ask", { OPENAI_BASE_URL: model.baseUrl });
    expect(answer).toMatchObject({ command: "cat note", decision: { allowed: true } });
  });

  test("HTTP, with its page", async () => {
    expect(await run("http")).toEqual(["a\nb\n", 200, expect.stringMatching(/<script[^>]*>[^<]{100}/)]);
  });

  describe("with the helper as a second entry point", () => {
    const runWithHelper = bundle(kind, ["safespawn/sandbox/helper", "--entry-naming", "[name].[ext]"]);

    testSandboxed("the sandbox", async () => expect(await runWithHelper("sandbox")).toEqual(["b\na\n", 1]));

    testWith("Landlock", landlockVersion() > 0)("the tool is under Landlock, and otherwise not", async () => {
      const outside = scratch({ note: "outside" });
      const PATH = `${scratch({ sort: `#!/bin/sh\necho ran; cat ${outside}/note` })}:${process.env.PATH}`;
      expect(await run("tool", { PATH })).toBe("ran\noutside");
      expect(await runWithHelper("tool", { PATH })).toMatch(/^ran\n.*Permission denied/);
    });
  });

  test("without that step, the sandbox's error names it", async () => {
    const { name, message } = await run("sandbox");
    expect(name).toBe("SandboxError");
    expect(message).toMatch(/bundling.*safespawn\/sandbox\/helper/i);
  });
});
