// `bun run bench` measures the core. `bun run bench line sandbox` measures those layers, and `all` every one.
import { cpus } from "node:os";

const SUITES = [
  "core",
  "policy",
  "line",
  "git",
  "sandbox",
  "walls",
  "network",
  "tool",
  "cli",
  "http",
  "scale",
  "soak",
];

const asked = process.argv.slice(2);
const suites = asked.includes("all") ? SUITES : asked.length > 0 ? asked : ["core"];
const unknown = suites.find((suite) => !SUITES.includes(suite));
if (unknown) throw new Error(`No benchmark "${unknown}"; choose from all, ${SUITES.join(", ")}`);

console.log(
  `Bun ${Bun.version}, ${process.platform} ${process.arch}, ${cpus().length} x ${cpus()[0]?.model}`,
);
for (const suite of suites) {
  // A process each, so that one suite's heap does not slow the next one's spawns.
  const child = Bun.spawn([process.execPath, `${import.meta.dir}/${suite}.ts`], { stdout: "inherit" });
  if (await child.exited) process.exitCode = 1;
}
