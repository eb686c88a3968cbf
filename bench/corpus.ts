// How many real lines are allowed, under `read` and under every capability: `bun bench/corpus.ts [--show] FILE...`.
// Each file has one JSON object a line, with `cmd` and, if it is labelled, `readOnly`. The lines are checked and never run.
import { parseArgs } from "node:util";

import { checkLine } from "../src/line/index.js";
import { definePolicy } from "../src/policy/index.js";
import { median, report, round, scratchFolder } from "./measure.js";

const { values, positionals } = parseArgs({ options: { show: { type: "boolean" } }, allowPositionals: true });
const options = { policy: definePolicy({ roots: ["/"] }), cwd: scratchFolder() };

const capabilities = ["read", "write", "exec", "env", "network-out", "network-in"] as const;
const permissive = { ...options, policy: definePolicy({ roots: ["/"], capabilities }) };

function share(decisions: { allowed: boolean }[]): object {
  const allowed = decisions.filter((decision) => decision.allowed).length;
  return { lines: decisions.length, allowed, "%": Number(((100 * allowed) / decisions.length).toFixed(2)) };
}

for (const path of positionals) {
  const lines = Bun.JSONL.parse(await Bun.file(path).text()) as { cmd: string; readOnly: boolean }[];
  const decisions = lines.map(({ cmd }) => checkLine(cmd, options));
  const times = lines.map(({ cmd }) => {
    const started = performance.now();
    checkLine(cmd, options);
    return (performance.now() - started) * 1000;
  });
  report(`${path}: median check ${round(median(times))} µs`, {
    "labelled read-only": share(decisions.filter((_, index) => lines[index]!.readOnly)),
    "the rest": share(decisions.filter((_, index) => !lines[index]!.readOnly)),
    "all, under every capability": share(lines.map(({ cmd }) => checkLine(cmd, permissive))),
  });
  for (const [index, { cmd, readOnly }] of values.show ? lines.entries() : []) {
    const decision = decisions[index]!;
    if (decision.allowed !== readOnly) {
      console.log(decision.allowed ? "ALLOWED" : `REFUSED ${decision.reason}\n   `, JSON.stringify(cmd));
    }
  }
}
