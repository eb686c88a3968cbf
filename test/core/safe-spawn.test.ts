import { describe, expect, test } from "bun:test";

import * as fc from "fast-check";

import { Capture } from "../../src/core/capture.js";
import { rejection, scratch, withEnv } from "../support.js";
import { spawnContract } from "./contract.js";
import { core, safeSpawn } from "./package.js";

describe("the spawn contract", () => spawnContract(test, safeSpawn, core));

test("takes (cmd, args, options) as well as one object", async () => {
  const cwd = scratch();
  expect((await safeSpawn("pwd", ["-P"], { cwd })).stdout).toBe(`${cwd}\n`);
  expect((await safeSpawn("true")).exitCode).toBe(0);
  expect(await rejection(safeSpawn({ cmd: "true" }, [], { allowList: [] }))).toBeInstanceOf(TypeError);
  expect((await rejection(safeSpawn("true", { cwd }))).message).toContain('"args"');
});

test("refuses a path, and points to searchPath", async () => {
  const error = await rejection(safeSpawn("/bin/ls"));
  expect(error).toMatchObject({
    name: "InvalidCommandError",
    message: expect.stringContaining("searchPath"),
  });
});

test("env is the current process.env, a list of names, or exactly a record", () =>
  withEnv({ SET_LATE: "1" }, async () => {
    const seen = async (env) => (await safeSpawn("env", [], { env })).stdout;
    expect(await seen(undefined)).toContain("SET_LATE=1\n");
    expect(await seen(["SET_LATE", "MISSING", "toString"])).toBe("SET_LATE=1\n");
    expect(await seen({ ONLY: "this", UNSET: undefined })).toBe("ONLY=this\n");
    expect(await seen({})).toBe("");
  }));

test("only searchPath and the host's absolute PATH entries choose the program", async () => {
  const folder = scratch({ uname: "#!/bin/sh\necho planted" });
  const ran = async (options) => (await safeSpawn("uname", [], options)).stdout === "planted\n";
  const { PATH } = process.env;
  expect(await ran({ cwd: folder, env: { PATH: folder } })).toBe(false);
  expect(await withEnv({ PATH: `.::${PATH}` }, () => ran({ cwd: folder }))).toBe(false);
  expect(await withEnv({ PATH: `${folder}:${PATH}` }, ran)).toBe(true);
  expect(await ran({ searchPath: [folder] })).toBe(true);
});

test("a failed start gives the errno and the true cause", async () => {
  const folder = scratch({ plain: "text", orphan: "#!/no/such/interpreter\n", script: "#!" });
  await Bun.write(`${folder}/script`, "touch marker\n");
  const cases = [
    [{ cmd: "plain", searchPath: [folder] }, "EACCES", "program", "not an executable"],
    [{ cmd: "orphan", searchPath: [folder] }, "ENOENT", "interpreter", "interpreter"],
    [{ cmd: "script", searchPath: [folder], cwd: folder }, "ENOEXEC", "program", "#! line"],
    [{ cmd: "true", cwd: `${folder}/plain` }, "ENOTDIR", "cwd", "not a folder"],
    [{ cmd: "true", args: ["x".repeat(4 << 20)] }, "E2BIG", "system", "too long"],
    [{ cmd: "ls -l" }, "ENOENT", "program", "belong in args"],
  ];
  for (const [options, code, fault, cause] of cases) {
    const error = await rejection(safeSpawn(options));
    expect(error).toMatchObject({ name: "SpawnError", code, fault, message: expect.stringContaining(cause) });
  }
  expect(await Bun.file(`${folder}/marker`).exists()).toBe(false);
});

test("a large capture is exact on both sides of the gap", async () => {
  const stdin = "aé€😀".repeat(100_000);
  expect((await safeSpawn("cat", [], { stdin, maxOutputBytes: Infinity })).stdout).toBe(stdin);
  const end = "aé€😀".repeat(20_000);
  const { stdout } = await safeSpawn("cat", [], { stdin, maxOutputBytes: 400_004, keep: "ends" });
  expect(stdout).toBe(`${end}a\n[... 599999 bytes dropped ...]\n${end}`);
});

test("a flood arrives whole and in order, even after a quiet start", async () => {
  const stdin = crypto.getRandomValues(new Uint8Array(30_000_000));
  for (const script of ["cat", "sleep 0.1; cat"]) {
    const chunks = [];
    const options = { stdin, encoding: "buffer", keep: "tail", onOutput: (chunk) => chunks.push(chunk) };
    const { stdout } = await safeSpawn("sh", ["-c", script], options);
    expect(Buffer.concat(chunks).equals(stdin)).toBe(true);
    expect(stdout).toEqual(stdin.slice(-65_536));
  }
});

test("a capture keeps as many whole characters as fit, however the chunks fall", async () => {
  const piece = fc.string({ unit: fc.constantFrom("a", "é", "€", "😀"), minLength: 1 });
  const fitting = (characters, room) => characters.filter((c) => (room -= Buffer.byteLength(c)) >= 0);
  const property = fc.property(
    piece,
    fc.constantFrom(1, 9000),
    fc.nat(40),
    fc.nat(5),
    (unit, times, cap, step) => {
      const bytes = Buffer.from(unit.repeat(times));
      const characters = [...unit.repeat(Math.min(times, 50))];
      const head = (room) => fitting(characters, room).join("");
      const tail = (room) => fitting(characters.toReversed(), room).reverse().join("");
      const captured = (keep) => {
        const capture = new Capture({ maxOutputBytes: cap, keep });
        const size = step * times + 1 + (times >> 4);
        for (let at = 0; at < bytes.length; at += size) capture.write(bytes.subarray(at, at + size));
        expect(capture.truncated).toBe(bytes.length > cap);
        return capture.output();
      };
      expect(captured("head")).toBe(head(cap));
      expect(captured("tail")).toBe(tail(cap));
      if (bytes.length <= cap || cap < 2) return;
      const ends = [head(Math.ceil(cap / 2)), tail(cap >> 1)];
      const dropped = bytes.length - Buffer.byteLength(ends.join(""));
      expect(captured("ends")).toBe(ends.join(`\n[... ${dropped} bytes dropped ...]\n`));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
