// Lines at the edge of what the host has to give: length, time and descriptors.
import { expect, test } from "bun:test";

import { checkLine, safeRun } from "../../src/line/index.js";
import { tree } from "../policy/tree.js";
import { finished, host, rejection, scratch } from "../support.js";

test("a line is limited by its syntax, and may be long with text", async () => {
  for (const line of [
    "true;".repeat(1_500_000),
    `echo ${"a ".repeat(1e6)}`,
    `cat <<E\n${"$x ".repeat(1e6)}\nE`,
  ]) {
    expect(checkLine(line).reason).toContain("100,000 parts of a line");
  }
  expect((await safeRun(`${"x+=1;".repeat(10_000)} echo \${#x}`)).stdout).toBe("10000\n");
  expect((await safeRun(`wc -l <<'E'\n${"a; $b\n".repeat(1e6)}E`)).stdout.trim()).toBe("1000000");
});

test("a match that takes long is stopped by the timeout", async () => {
  const text = "x=$(printf %04000000d 0)";
  for (const match of ["[[ $x =~ (0*)*(0|00)*1 ]]", `y=\${x#*${"0".repeat(9000)}1}`]) {
    expect(await safeRun(`${text}; echo began; ${match}; echo ended`, { timeoutMs: 500 })).toMatchObject({
      exitCode: 124,
      stdout: "began\n",
    });
  }
});

test("a number that bash would reject is not read as another", async () => {
  for (const value of ["$'4\\r'", "$'\\v4'", "4.0", "1e3", "'4 4'", "'4)) #'", "٤"]) {
    expect((await rejection(safeRun(`x=${value}; echo $((x+1))`))).name).toBe("PolicyError");
  }
  expect((await safeRun("x=$' 4\\n'; echo $((x+1))")).stdout).toBe("5\n");
});

test("with no descriptor left, a glob fails and does not stay literal", async () => {
  const source = `import { openSync } from "node:fs";
    import { safeRun } from "SRC/line/index.ts";
    const run = () => safeRun("echo b*", { cwd: "${tree().root}" }).then(({ stdout }) => stdout, ({ code }) => code);
    const first = await run();
    try { for (;;) openSync("/dev/null"); } catch {}
    console.log(first + await run());`;
  const wrapper = ["sh", "-c", 'ulimit -n 64; exec "$0" "$@"'];
  expect((await finished(host(source, { wrapper }))).stdout).toMatch(/^b\.txt.*\nEMFILE\n$/);
});

test("the look for hidden files in a large tree can be stopped, and misses none", async () => {
  const files = Object.fromEntries(Array.from({ length: 9000 }, (_, n) => [`${n % 90}/${n}`, ""]));
  const cwd = scratch({ ...files, "0/.env": "KEY=1", "89/.env": "KEY=2", "50/a": "KEY=3" });
  expect((await safeRun("grep -rh KEY .", { cwd })).stdout).toBe("KEY=3\n");

  const [controller, decisions] = [new AbortController(), []];
  setImmediate(() => controller.abort());
  const options = { cwd, signal: controller.signal, onDecision: (decision) => decisions.push(decision) };
  expect([(await safeRun("grep -rh KEY .", options)).killed, decisions]).toEqual(["abort", []]);
});
