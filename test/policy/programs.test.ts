// A user's own entries.
import { expect, test } from "bun:test";

import { definePolicy } from "../../src/policy/index.js";
import { rejection, scratch, withEnv } from "../support.js";
import { tree } from "./tree.js";

const lint = {
  options: "q|quiet c|config=read o|output=write fix!write",
  operands: "tree...",
  subcommands: { cache: { needs: "write", subcommands: { clear: {} } } },
  examples: { allow: ["lint -q 'my file'"], refuse: ["lint --fix", "lint ../x", "lint --plugin x"] },
};
const config = { programs: { lint } };

test("its paths and options are judged as the catalogue's are, and it runs", async () => {
  const { run, verdict } = tree({ "app/.env": "" });
  const lines = [
    "lint -qc a.txt sub",
    "lint leak",
    "lint -c .env",
    "lint -o x",
    "lint cache clear",
    "lint --new",
  ];
  expect(lines.map((line) => verdict(line, config))).toEqual([
    "allowed",
    "path",
    "path",
    "capability",
    "capability",
    "option",
  ]);
  await withEnv({ PATH: `${scratch({ lint: '#!/bin/sh\necho "$@"' })}:${process.env.PATH}` }, async () => {
    expect((await run("lint sub -q", config)).stdout).toBe("sub -q\n");
    expect((await rejection(run("lint app", config))).reason).toMatch(/app\/\.env.*hidden/);
  });
});

test("it may replace one of ours, but not what is never allowed", () => {
  const { verdict } = tree();
  const programs = {
    sort: { options: "debug", operands: "read..." },
    rm: { options: "r f", operands: "text..." },
  };
  const lines = ["sort --debug a.txt", "sort -r a.txt", "rm -rf /"];
  expect(lines.map((line) => verdict(line, { programs }))).toEqual(["allowed", "option", "destructive"]);
});

test.each([
  [{ options: "o|output=wirte" }, '"wirte" is not a role'],
  [{ options: "fix!wrtie" }, '"wrtie" is not a capability'],
  [{ options: "o=write o" }, "-o is listed twice"],
  [{ options: "a||b" }, "is not an option"],
  [{ options: "o?write" }, "is not one option"],
  [{ options: "v, q" }, "is not one option"],
  [{ operands: "raed..." }, '"raed" is not a role'],
  [{ operands: "read... write" }, "is not a list"],
  [{ subcommands: { a: { option: "x" } } }, "programs.t.subcommands.a.option is not a known key"],
  [{ examples: { allow: ["t -x"] } }, '"t -x" in programs.t.examples.allow is refused: "-x"'],
  [{ options: "o=", examples: { refuse: ["t -o /x"] } }, "examples.refuse is allowed"],
])("%j fails when the policy is made", (t, message) => {
  expect(() => definePolicy({ programs: { t } })).toThrow(message);
});
