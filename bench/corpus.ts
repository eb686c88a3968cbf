// How many real lines the read-only policy allows: `bun bench/corpus.ts [--show] FILE...`.
// Each file has one JSON object a line, with `cmd` and `readOnly`. The lines are checked and never run.
import { parseArgs } from "node:util";

import { checkLine } from "../src/line/index.js";
import { definePolicy } from "../src/policy/index.js";
import { median, report, round, scratchFolder } from "./measure.js";

const { values, positionals } = parseArgs({ options: { show: { type: "boolean" } }, allowPositionals: true });
const options = { policy: definePolicy({ roots: ["/"] }), cwd: scratchFolder() };

for (const path of positionals) {
  const lines = Bun.JSONL.parse(await Bun.file(path).text()) as { cmd: string; readOnly: boolean }[];
  const decisions = lines.map(({ cmd }) => checkLine(cmd, options));
  const times = lines.map(({ cmd }) => {
    const started = performance.now();
    checkLine(cmd, options);
    return (performance.now() - started) * 1000;
  });
  const rows = [true, false].map((label) => {
    const own = decisions.filter((_, index) => lines[index]!.readOnly === label);
    const allowed = own.filter((decision) => decision.allowed).length;
    return [
      label ? "labelled read-only" : "the rest",
      { lines: own.length, allowed, "%": round((100 * allowed) / own.length) },
    ];
  });
  report(`${path}: median check ${round(median(times))} µs`, Object.fromEntries(rows));
  for (const [index, { cmd, readOnly }] of values.show ? lines.entries() : []) {
    const decision = decisions[index]!;
    if (decision.allowed !== readOnly) {
      console.log(decision.allowed ? "ALLOWED" : `REFUSED ${decision.reason}\n   `, JSON.stringify(cmd));
    }
  }
}
