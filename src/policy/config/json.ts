import { JSONC } from "bun";

import { UNDECODABLE } from "../paths/resolve.js";

/** A comment, a string, a run of plain characters, or any other one character. */
const TOKEN = /\/\/.*|\/\*[^]*?\*\/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[^\s"'/{}[\]:,]+|\S/g;

/**
 * JSON with comments and trailing commas. Bun's parser gives no line for an error, and silently drops a repeated
 * key or whatever follows the first value, either of which could be a deny rule. So the text is walked first.
 */
export function parseJson(text: string): unknown {
  /** For each open object its keys, and undefined for an array. */
  const open: (Set<unknown> | undefined)[] = [];
  let expected: "a value" | "a key" | '":"' | '","' = "a value";
  let [previous, at] = ["", 0];
  const fail = (problem: string): never => {
    throw new SyntaxError(`line ${text.slice(0, at).split("\n").length} ${problem}`);
  };

  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (/^\/[/*]/.test(token)) continue;
    at = index;
    if (token.includes(UNDECODABLE)) fail("is not UTF-8 text; save the file as UTF-8");
    if (previous && open.length === 0) fail("has text after the end of the policy");
    const keys = open.at(-1);
    const wrong = (): never => fail(`is not JSON. Expected ${expected} but found ${token.slice(0, 40)}`);
    const parsed = (): unknown => {
      try {
        return JSONC.parse(token);
      } catch {
        return wrong();
      }
    };

    if (token === (keys ? "}" : "]") && open.length > 0 && previous !== ":" && expected !== '":"') {
      open.pop();
      expected = '","';
    } else if (expected === "a key") {
      if (!/^["']/.test(token)) wrong();
      if (keys!.has(parsed())) fail(`repeats the key ${token}`);
      keys!.add(parsed());
      expected = '":"';
    } else if (expected !== "a value") {
      if (`"${token}"` !== expected) wrong();
      expected = token === "," && keys ? "a key" : "a value";
    } else if (token === "{" || token === "[") {
      open.push(token === "{" ? new Set() : undefined);
      expected = token === "{" ? "a key" : "a value";
    } else {
      parsed();
      expected = '","';
    }
    previous = token;
  }
  if (open.length > 0) fail(`is not JSON. Expected "${open.at(-1) ? "}" : "]"}" before the end of input`);
  return previous ? JSONC.parse(text) : fail('is not JSON. Expected "{" before the end of input');
}
