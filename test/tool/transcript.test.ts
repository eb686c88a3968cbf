import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";

import * as fc from "fast-check";

import { Transcript } from "../../src/line/transcript.js";

function transcribe(chunks, limits = {}) {
  const transcript = new Transcript(limits);
  for (const chunk of chunks) transcript.write(Buffer.from(chunk));
  return transcript.output();
}

const pieces = (bytes, size) =>
  Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) => bytes.subarray(n * size, (n + 1) * size));

test.each([
  ["\x1b[1;31mred\x1b[0m\n", "red\n"],
  ["\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\n", "link\n"],
  ["\x1b]0;never ended\nnext\n", "\nnext\n"],
  ["one\n10%\r50%\r100%\ntwo", "one\n100%\ntwo"],
  ["\r\x1b[K1/2\r\x1b[K2/2\r\x1b[K\n", "2/2\n"],
  ["- wait\x1b[1G\x1b[0K| wait\x1b[G\x1b[0Kdone\n", "done\n"],
  ["a\r\n\r\nb\r\n", "a\n\nb\n"],
  ["\ufeffé😀\n", "\ufeffé😀\n"],
])("%j reads as %j, however it is cut", (raw, clean) => {
  for (const size of [1, 2, 3, 100]) expect(transcribe(pieces(Buffer.from(raw), size))).toBe(clean);
});

test("where the chunks end makes no difference to text", () => {
  const part = fc.constantFrom("a", "é", "😀", "\n", "\r", "\r\n", "\x1b[31m", "\x1b[K", "\x1b[1G");
  const property = fc.property(
    fc.array(part, { maxLength: 40 }),
    fc.integer({ min: 1, max: 9 }),
    (parts, size) => {
      const bytes = Buffer.from(parts.join(""));
      expect(transcribe(pieces(bytes, size))).toBe(transcribe([bytes]));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("cleaning comes before the cap, on a line of any length", () => {
  const frames = Array.from({ length: 50_000 }, (_, n) => `\r\x1b[32mstep ${n}\x1b[0m`).join("");
  const coloured = "\x1b[31ma\x1b[0m".repeat(100_000);
  for (const size of [1001, 70_001]) {
    expect(transcribe(pieces(Buffer.from(`go\n${frames}\nend\n`), size), { maxOutputBytes: 20 })).toBe(
      "go\nstep 49999\nend\n",
    );
    expect(transcribe(pieces(Buffer.from(coloured), size), { maxOutputBytes: 1e6 })).toBe(
      "a".repeat(100_000),
    );
  }
});

test("binary data becomes one line, and the text around it stays", () => {
  const gzip = Bun.gzipSync(Array.from({ length: 100_000 }, (_, n) => n).join());
  const program = readFileSync("/bin/ls");
  for (const data of [gzip, program, Buffer.alloc(100_000), Buffer.from("wide text\n", "utf16le")]) {
    for (const size of [4096, 65_536]) {
      expect(transcribe(["before", ...pieces(data, size), "after\n"])).toMatch(
        new RegExp(`^before\\n\\[binary output: ${data.length} bytes, starting with \\S+\\]\\nafter\\n$`),
      );
    }
  }
  const png = Buffer.from("before\n\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0after\n", "latin1");
  expect(transcribe([png])).toBe(
    "before\n[binary output: 18 bytes, starting with \\x89PNG\\x0d\\x0a\\x1a\\x0a]\nafter\n",
  );
});

test("text with a few odd bytes is still text", () => {
  expect(transcribe(["./a.txt\0./b.txt\0"])).toBe("./a.txt\\0./b.txt\\0");
  expect(transcribe([Buffer.from("caf\xe9", "latin1")])).toBe("caf\ufffd");
});
