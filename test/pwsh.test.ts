import { expect, test } from "bun:test";
import { existsSync } from "node:fs";

import { definePolicy } from "../src/policy/index.js";
import { runPwsh } from "../src/pwsh.js";
import { rejection, scratch, snapshot, testWith } from "./support.js";

const it = testWith("pwsh");

it("params arrive as data, whatever they hold", async () => {
  const cwd = scratch();
  const texts = [
    "'; New-Item a; '",
    '"$(New-Item b)"',
    "`n\r\nline",
    "-Force",
    "é😀 ‘q’",
    "2024-01-02T03:04:05Z",
    "",
    "x".repeat(300_000),
  ];
  const params = {
    one: texts[1],
    all: texts,
    count: 3,
    ratio: 0.5,
    on: true,
    none: null,
    single: [[1]],
    table: { keys: "k" },
  };
  const script =
    "param($one, $all, [int]$count, $ratio, [switch]$on, $none, $single, $table) ConvertTo-Json -Compress -Depth 5 @($one, $all, $count, $ratio, [bool]$on, $none, $single, $table)";
  const { stdout, stderr } = await runPwsh(script, { params, cwd, maxOutputBytes: Infinity });
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual(Object.values(params));
  expect(snapshot(cwd)).toEqual({});
});

it("errors come back as plain text with a non-zero exit code", async () => {
  const failures = [
    ["'before'; throw 'boom'", "boom"],
    ["Get-Item /no/such; 'after'", "/no/such"],
    ["if (", "Missing", { a: 1 }],
    ["param($Name) 1", "'N'", { N: 1 }],
    ["#Requires -Version 99\n'after'", "99"],
    ["#Requires -Modules NoSuchModule\n'after'", "NoSuchModule"],
    ["param([Parameter(Mandatory)]$a) 1", "mandatory"],
  ];
  for (const [script, text, params] of failures) {
    const result = await runPwsh(script, { params });
    expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(text) });
    expect(result.stdout + result.stderr).not.toMatch(/CLIXML|^after|\[\d+(;\d+)*m/);
  }
});

it("objects print as tables, however the script ends", async () => {
  const table = "\na\n-\n1\n";
  for (const [end, stdout, exitCode] of [
    ["'after'", `${table}after\n\n`, 0],
    ["exit 7", `${table}\n`, 7],
    ["throw 'boom'", `${table}\n`, 1],
  ]) {
    const script = `[pscustomobject]@{ a = 1; b = 2 } | Select-Object a; ${end}`;
    expect(await runPwsh(script)).toMatchObject({ stdout, exitCode });
  }
});

it("a native program keeps its bytes and its exit code, and the script's file is removed", async () => {
  const script = "param([Alias('f')]$Format) $PSScriptRoot; printf $Format; sh -c 'exit 4'";
  const { stdout, exitCode } = await runPwsh(script, { params: { F: "no newline" } });
  const [folder, ...rest] = stdout.split("\n");
  expect([rest, exitCode]).toEqual([["no newline"], 4]);
  expect(folder).toStartWith("/");
  expect(existsSync(folder)).toBe(false);
});

it("the core's timeout and cap apply", async () => {
  expect((await runPwsh("Start-Sleep 600", { timeoutMs: 500 })).exitCode).toBe(124);
  expect(await runPwsh("'é' * 1000", { maxOutputBytes: 5 })).toMatchObject({
    stdout: "éé",
    truncated: true,
    exitCode: 0,
  });
});

test("a missing pwsh or a value that is not data gives a clear error", async () => {
  expect((await rejection(runPwsh("1", { searchPath: [] }))).message).toContain("PowerShell 7");
  expect((await rejection(runPwsh("1", { params: { n: NaN } }))).message).toContain('"n"');
});

it("a missing cwd is not blamed on PowerShell", async () => {
  const error = await rejection(runPwsh("1", { cwd: "/no/such/search path" }));
  expect(error).toMatchObject({ fault: "cwd", message: expect.stringContaining("does not exist") });
});

test("no policy grants pwsh without exec", () => {
  const capabilities = ["read", "write", "network-out", "network-in", "env"];
  expect(definePolicy({ capabilities }).check(["pwsh", "-Command", "1"]).code).toBe("command");
});
