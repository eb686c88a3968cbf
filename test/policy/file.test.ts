import { expect, test } from "bun:test";

import { definePolicy, loadPolicy } from "../../src/policy/index.js";
import { rejection, scratch } from "../support.js";

const load = (text) => loadPolicy(`${scratch({ "policy.json": text })}/policy.json`);

// Every later release must open this file, with the same meaning.
const STORED = `{
  // What the build agent may do.
  "capabilities": ["read", "write"],
  "roots": ["/"],
  "env": ["CI"],
  "commands": { "allow": ["npm test"], "deny": ["git  push"] }, /* "deny": [] */
  "flags": {
    "*": { "deny": ["config"] },
    "sort": {
      "allow": ["_args", "r", "k"],
      "denyCombinations": [["r", "k"]],
      "allowCombinations": [["*"]],
      "values": { "_args": "^https?://|\\\\.txt$" },
    },
  },
  "operators": { "deny": [">"] },
}
`;

test("a stored policy opens whole, with comments, trailing commas, a BOM or CRLF", async () => {
  for (const text of [STORED, `\uFEFF${STORED.replaceAll("\n", "\r\n")}`]) {
    const policy = await load(text);
    expect(policy.config).toEqual(Bun.JSONC.parse(STORED));
    const codes = ["npm test", "git push", "sort -r a.txt", "sort -rk1", "sort a.md"].map(
      (line) => policy.check(line.split(" ")).code,
    );
    expect(codes).toEqual([undefined, "command", undefined, "option", "value"]);
  }
});

test.each([
  ['{ "capabilites": [] }', "capabilites is not a known key"],
  ['{ "capabilities": ["read", "Write"] }', "capabilities[1] must be one of"],
  ['{ "commands": { "deny": "rm" } }', "commands.deny must be a list"],
  ['{ "commands": { "deny": ["git push*"] } }', "commands.deny[0] must be plain words"],
  [
    '{ "flags": { "curl": { "deny": ["--output"] } } }',
    "flags.curl.deny[0] must be a flag's name without dashes",
  ],
  ['{ "flags": { "curl": { "values": { "o": "(" } } } }', "flags.curl.values.o is broken"],
  ['{ "operators": { "deny": ["pipe"] } }', "operators.deny[0] must be one of"],
  ['{ "commands": { "deny": ["rm"],\n"deny": [] } }', 'line 2 repeats the key "deny"'],
  ['{}\n{ "commands": {} }', "line 2 has text after the end"],
  ['{ "roots": ["."]\n "env": [] }', 'Expected ","'],
  ['{\n"roots": ["a",\n,"b"] }', "line 3 is not JSON"],
  ['{\n\n"env": ["A] }', "line 3 is not JSON"],
  ["{\n roots: [] }", "line 2 is not JSON"],
  ['{ "roots": [".",\n}', "line 2 is not JSON"],
  [Buffer.from('{\n"commands": { "deny": ["caf\xe9"] } }', "latin1"), "line 2 is not UTF-8"],
  [
    '{ "programs": { "t": { "options": "o|output=wirte" } } }',
    'programs.t.options is broken: "wirte" is not a role',
  ],
  ["[]", "must be an object"],
  ["", "end of input"],
  ["{\0}\0", "not UTF-8"],
])("%j fails at load and names the place", async (text, place) => {
  const { message } = await rejection(load(text));
  expect(message).toContain("policy.json");
  expect(message).toContain(place);
});

test("a missing file is an error", async () => {
  expect((await rejection(loadPolicy("/no/such/policy.json"))).message).toContain("ENOENT");
});

test("changing the config afterwards does not change the policy", () => {
  const config = { capabilities: ["read"] };
  const policy = definePolicy(config);
  config.capabilities.push("exec");
  expect(policy.check(["sh"]).allowed).toBe(false);
});
