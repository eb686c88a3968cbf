// What every way to spawn a command must do: the core, a policy and a sandbox all run this table.
import { expect } from "bun:test";

import * as core from "../../src/core/index.js";
import { rejection, scratch } from "../support.js";

export function spawnContract(test, spawn, errors = core) {
  const { DisallowedCommandError, InvalidCommandError, SpawnError } = errors;
  const sh = (script, options) => spawn({ cmd: "sh", args: ["-c", script], ...options });

  test("gives a flat result, and a non-zero exit is a result", async () => {
    expect(await sh("echo out; echo err >&2; exit 3")).toStrictEqual({
      exitCode: 3,
      stdout: "out\n",
      stderr: "err\n",
      truncated: false,
      durationMs: expect.any(Number),
    });
  });

  test("passes arguments as they are", async () => {
    const args = ["$(id)", "`id`", "a b", "*", "", ";", "$HOME", "~", "'\"", "é\n😀"];
    const { stdout } = await spawn({ cmd: "printf", args: ["%s|", ...args] });
    expect(stdout).toBe(args.map((arg) => `${arg}|`).join(""));
  });

  test("reports death by signal n as 128+n", async () => {
    const result = await sh("kill -USR1 $$");
    expect(result.exitCode).toBe(process.platform === "linux" ? 138 : 158);
    expect(result).not.toHaveProperty("killed");
  });

  test("refuses a name with a metacharacter", async () => {
    for (const cmd of ["", "a\\b", "a;b", "a|b", "a&b", "a`b", "a$(b)", "a\0b"]) {
      const error = await rejection(spawn({ cmd }));
      expect(error).toBeInstanceOf(InvalidCommandError);
      expect(error).toMatchObject({ name: "InvalidCommandError", cmd, reason: expect.any(String) });
    }
  });

  test("matches the allowList exactly, and an empty one allows nothing", async () => {
    expect((await spawn({ cmd: "true", allowList: ["true"] })).exitCode).toBe(0);
    for (const allowList of [[], ["tru"], ["true "], ["TRUE"], ["*"]]) {
      const error = await rejection(spawn({ cmd: "true", allowList }));
      expect(error).toBeInstanceOf(DisallowedCommandError);
      expect(error).toMatchObject({ cmd: "true", allowList });
    }
  });

  test("names an option of the wrong type, range or spelling", async () => {
    const bad = {
      args: ["x", [1], ["a\0"], Array(1)],
      timeoutMs: [0, -1, NaN, "5", null],
      maxOutputBytes: [-1, 1.5, "1"],
      keep: ["both"],
      cwd: ["", 1],
      env: ["A", { A: 1 }, { "A=B": "c" }, new Map()],
      stdin: [1, {}],
      signal: [{}],
      onOutput: [true],
      allowList: ["true", null],
      searchPath: ["/bin", ["bin"]],
      allowlist: [["ls"]],
    };
    for (const [name, values] of Object.entries(bad)) {
      for (const value of values) {
        const error = await rejection(spawn({ cmd: "true", [name]: value }));
        expect(error).toBeInstanceOf(TypeError);
        expect(error.message).toContain(`"${name}"`);
      }
    }
  });

  test("keeps environment values out of errors", async () => {
    const error = await rejection(spawn({ cmd: "true", env: { TOKEN: "hunter2\0" } }));
    expect(Bun.inspect({ ...error, message: error.message })).not.toContain("hunter2");
  });

  test("tells a missing program from a missing cwd", async () => {
    const program = await rejection(spawn({ cmd: "no-such-program" }));
    expect(program).toBeInstanceOf(SpawnError);
    expect(program).toMatchObject({ code: "ENOENT", cmd: "no-such-program" });
    expect(program.message).toContain("program was not found");

    const cwd = await rejection(spawn({ cmd: "true", cwd: `${scratch()}/gone` }));
    expect(cwd).toBeInstanceOf(SpawnError);
    expect(cwd.code).toBe("ENOENT");
    expect(cwd.message).toMatch(/cwd .*gone" does not exist/);
  });

  test("a timeout gives 124 and the output so far", async () => {
    const result = await sh("echo early; sleep 600", { timeoutMs: 300 });
    expect(result).toMatchObject({ exitCode: 124, killed: "timeout", stdout: "early\n" });
  });

  test("a child that ignores TERM, or exits 0 on it, is still 124", async () => {
    for (const script of ["trap '' TERM; sleep 600", "trap 'exit 0' TERM; sleep 600 & wait"]) {
      expect(await sh(script, { timeoutMs: 200 })).toMatchObject({ exitCode: 124, killed: "timeout" });
    }
  });

  test("a timeout above 2^31, or none, does not fire", async () => {
    for (const timeoutMs of [2 ** 31, 2 ** 40, Infinity]) {
      expect((await sh("sleep 0.05", { timeoutMs })).exitCode).toBe(0);
    }
  });

  test("an abort gives 130", async () => {
    const controller = new AbortController();
    const result = await sh("echo up; sleep 600", {
      signal: controller.signal,
      onOutput: () => controller.abort(),
    });
    expect(result).toMatchObject({ exitCode: 130, killed: "abort", stdout: "up\n" });
  });

  test("an aborted signal starts nothing and throws its reason", async () => {
    const cwd = scratch();
    const reason = new Error("too late");
    expect(await rejection(sh("touch marker", { cwd, signal: AbortSignal.abort(reason) }))).toBe(reason);
    expect(await Bun.file(`${cwd}/marker`).exists()).toBe(false);
  });

  test("past the cap the child runs on, and each stream has its own cap", async () => {
    const result = await sh("head -c 3000000 /dev/zero; echo end >&2; exit 7");
    expect(result).toMatchObject({ exitCode: 7, stderr: "end\n", truncated: true });
    expect(result.stdout).toHaveLength(65_536);
  });

  test("keeps the head, the tail or both ends", async () => {
    const kept = async (keep) => (await sh("printf 0123456789", { maxOutputBytes: 4, keep })).stdout;
    expect(await kept("head")).toBe("0123");
    expect(await kept("tail")).toBe("6789");
    expect(await kept("ends")).toBe("01\n[... 6 bytes dropped ...]\n89");
  });

  test("cuts between characters, and keeps a BOM", async () => {
    expect((await spawn({ cmd: "printf", args: ["a😀😀"], maxOutputBytes: 7 })).stdout).toBe("a😀");
    expect((await spawn({ cmd: "printf", args: ["\uFEFFx"] })).stdout).toBe("\uFEFFx");
  });

  test("stdin may be unset, text, bytes or a stream", async () => {
    const bytes = Uint8Array.from({ length: 3_000_000 }, (_, index) => index * 7);
    const digest = new Bun.CryptoHasher("sha256").update(bytes).digest("hex");
    expect((await spawn({ cmd: "cat" })).stdout).toBe("");
    expect((await spawn({ cmd: "cat", stdin: "" })).stdout).toBe("");
    expect((await spawn({ cmd: "cat", stdin: "pipe" })).stdout).toBe("pipe");
    for (const stdin of [bytes, new Blob([bytes]).stream()]) {
      expect((await spawn({ cmd: "sha256sum", stdin })).stdout).toStartWith(digest);
    }
  });

  test("a child can open /dev/stdin, /dev/stdout and /dev/stderr", async () => {
    for (const stdin of ["in", new Blob(["in"]).stream()]) {
      const result = await sh("cat /dev/stdin >/dev/stdout; echo e >/dev/stderr", { stdin });
      expect(result).toMatchObject({ exitCode: 0, stdout: "in", stderr: "e\n" });
    }
  });

  test("a child may exit without reading its stdin", async () => {
    const bytes = new Uint8Array(8 << 20);
    const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(65_536)) });
    for (const stdin of [bytes, new Blob([bytes]).stream(), endless, new ReadableStream()]) {
      expect((await spawn({ cmd: "true", stdin })).exitCode).toBe(0);
    }
  });

  test("a stdin stream that breaks rejects the call", async () => {
    const broken = Object.assign(new Error("upload lost"), { code: "EPIPE", syscall: "write" });
    const stdin = new ReadableStream({ pull: (controller) => controller.error(broken) });
    expect(await rejection(spawn({ cmd: "cat", stdin }))).toBe(broken);
  });

  test("onOutput sees every raw byte, whatever the cap", async () => {
    const seen = { stdout: [], stderr: [] };
    await sh("printf '\\377\\000abc'; printf e >&2", {
      maxOutputBytes: 0,
      onOutput: (chunk, stream) => seen[stream].push(...chunk),
    });
    expect(seen).toEqual({ stdout: [255, 0, 97, 98, 99], stderr: [101] });
  });

  test("a promise from onOutput holds the child back, and the timeout still applies", async () => {
    const cwd = scratch();
    const result = await sh("head -c 50000000 /dev/zero; touch done", {
      cwd,
      timeoutMs: 700,
      onOutput: () => new Promise(() => {}),
    });
    expect(result.killed).toBe("timeout");
    expect(await Bun.file(`${cwd}/done`).exists()).toBe(false);
  });

  test("a slow onOutput loses nothing", async () => {
    const chunks = [];
    await spawn({
      cmd: "seq",
      args: ["300000"],
      onOutput: (chunk) => Bun.sleep(3).then(() => chunks.push(chunk)),
    });
    expect(Buffer.concat(chunks).toString()).toBe(
      Array.from({ length: 300_000 }, (_, n) => `${n + 1}\n`).join(""),
    );
  });

  test("an onOutput that throws or rejects stops the command and rejects the call", async () => {
    const error = new Error("full");
    const throwing = () => {
      throw error;
    };
    for (const onOutput of [throwing, async () => throwing()]) {
      expect(await rejection(sh("echo x; sleep 600", { onOutput, timeoutMs: Infinity }))).toBe(error);
    }
  });

  test("a background process does not hold the call", async () => {
    const result = await sh("sleep 600 & echo done", { timeoutMs: Infinity });
    expect(result).toMatchObject({ exitCode: 0, stdout: "done\n" });
  });

  test("what a command leaves can finish, and its output is kept", async () => {
    const logged = spawn({ cmd: "bash", args: ["-c", "exec > >(tee /dev/null) 2>&1; echo one; echo two"] });
    expect((await logged).stdout).toBe("one\ntwo\n");
    const late = await sh("(sleep 0.1; echo late) & echo early");
    expect(late.stdout).toBe("early\nlate\n");
    expect(late).not.toHaveProperty("leftovers");
  });

  test("calls at once keep their outputs apart", async () => {
    const numbers = Array.from({ length: 100 }, (_, n) => `${n}`);
    const results = await Promise.all(numbers.map((n) => spawn({ cmd: "printf", args: [n] })));
    expect(results.map(({ stdout }) => stdout)).toEqual(numbers);
  });
}
