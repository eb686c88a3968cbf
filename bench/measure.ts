import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";

export type Contenders = Record<string, () => unknown>;

export const percentile = (values: number[], fraction: number): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * fraction)]!;

export const median = (values: number[]): number => percentile(values, 0.5);

export const round = (value: number): number => Number(value.toPrecision(3));

export function expectEqual(actual: unknown, expected: unknown): void {
  if (Bun.deepEquals(actual, expected)) return;
  throw new Error(
    `Wrong result: ${Bun.inspect(actual).slice(0, 300)}, not ${Bun.inspect(expected).slice(0, 300)}`,
  );
}

export function report(title: string, rows: object): void {
  console.log(`\n${title}`);
  console.table(rows);
}

export function scratchFolder(): string {
  const folder = realpathSync(mkdtempSync(`${tmpdir()}/safespawn-bench-`));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  return folder;
}

/** Raw `Bun.spawn` with both streams captured: the floor that everything is held against. */
export async function rawSpawn(
  argv: string[],
  options: { cwd?: string; stdin?: Uint8Array } = {},
): Promise<string> {
  const child = Bun.spawn(argv, { stdout: "pipe", stderr: "pipe", ...options });
  const [stdout] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return stdout;
}

/**
 * Times the contenders in rounds whose order rotates, after one round of warm-up. Every call must give
 * `expected`, which defaults to the first contender's answer. Ratios are to the first contender.
 */
export async function race(
  title: string,
  contenders: Contenders,
  { rounds = 15, calls = 1, atOnce = 1, expected = undefined as unknown } = {},
): Promise<void> {
  const entries = Object.entries(contenders).map(([name, call]) => {
    return { name, call, wall: [] as number[], cpu: [] as number[] };
  });
  expected ??= await entries[0]!.call();
  for (let turn = -1; turn < rounds; turn++) {
    for (const index of entries.keys()) {
      const { call, wall, cpu } = entries[(index + turn + 1) % entries.length]!;
      let left = calls;
      const worker = async (): Promise<void> => {
        while (left-- > 0) expectEqual(await call(), expected);
      };
      const [cpuBefore, started] = [process.cpuUsage(), performance.now()];
      await Promise.all(Array.from({ length: atOnce }, worker));
      if (turn < 0) continue;
      wall.push((performance.now() - started) / calls);
      const { user, system } = process.cpuUsage(cpuBefore);
      cpu.push((user + system) / 1000 / calls);
    }
  }
  const floor = entries[0]!.wall;
  const rows = entries.map(({ name, wall, cpu }) => [
    name,
    {
      ms: round(median(wall)),
      ratio: round(median(wall.map((ms, n) => ms / floor[n]!))),
      "host CPU ms": round(median(cpu)),
    },
  ]);
  report(title, Object.fromEntries(rows));
}

/** Runs `source` in a new Bun process, and gives the numbers that it prints as JSON. */
async function figuresFrom(source: string): Promise<number[]> {
  const child = Bun.spawn([process.execPath, "run", "-"], {
    cwd: import.meta.dir,
    stdin: Buffer.from(source),
  });
  const printed = await child.stdout.text();
  expectEqual(await child.exited, 0);
  return JSON.parse(printed);
}

/**
 * Times the first calls of new processes, which run before the JIT has warmed and are all that an agent makes.
 * `setup` is untimed source, with imports relative to this folder. `call` is an expression that must give
 * `expected`; it can use `n`, the number of the call. `warmUp` calls go untimed. Ratios are to the first contender.
 */
export async function raceFirstCalls(
  title: string,
  scripts: Record<string, { setup?: string; call: string }>,
  { rounds = 15, warmUp = 0, calls = 100, expected = undefined as unknown } = {},
): Promise<void> {
  const entries = Object.entries(scripts).map(([name, { setup = "", call }]) => {
    const source = `${setup}; const times = [], answers = [];
      for (let n = 0; n < ${warmUp + calls}; n++) {
        const started = performance.now();
        answers.push(await (${call}));
        times.push(performance.now() - started);
      }
      const expected = ${JSON.stringify(expected)};
      const wrong = answers.findIndex((answer) => !Bun.deepEquals(answer, expected));
      if (expected !== undefined && wrong >= 0) throw new Error("Wrong result: " + Bun.inspect(answers[wrong]));
      await Bun.write(Bun.stdout, JSON.stringify(times.slice(${warmUp})));
      process.exit()`;
    return { name, source, runs: [] as number[][] };
  });
  for (let turn = 0; turn < rounds; turn++) {
    for (const index of entries.keys()) {
      const { source, runs } = entries[(index + turn) % entries.length]!;
      runs.push(await figuresFrom(source));
    }
  }
  const total = (times: number[]): number => times.reduce((sum, ms) => sum + ms);
  const ratio = (runs: number[][], figure: (times: number[]) => number): number =>
    round(median(runs.map((times, turn) => figure(times) / figure(entries[0]!.runs[turn]!))));
  const rows = entries.map(({ name, runs }) => [
    name,
    {
      "median ms": round(median(runs.map(median))),
      ratio: ratio(runs, median),
      "first call ms": round(median(runs.map((times) => times[0]!))),
      "ratio of totals": ratio(runs, total),
    },
  ]);
  const which = warmUp ? `after ${warmUp} calls` : `the first ${calls} calls of a new process`;
  report(`${title}, ${which}`, Object.fromEntries(rows));
}

/** Runs each script in new Bun processes, for figures that an earlier run would spoil: import time and peak memory. */
export async function raceProcesses(
  title: string,
  scripts: Record<string, { setup?: string; timed: string }>,
  rounds: number,
): Promise<void> {
  const samples = Object.keys(scripts).map(() => ({ ms: [] as number[], mb: [] as number[] }));
  for (let turn = 0; turn < rounds; turn++) {
    for (const [index, { setup = "", timed }] of Object.values(scripts).entries()) {
      // getrusage would report this process's peak, which a child inherits.
      const source = `${setup}; const t = performance.now(); ${timed}; const ms = performance.now() - t;
        console.log("%j", [ms, /VmHWM:\\s*(\\d+)/.exec(await Bun.file("/proc/self/status").text())[1] * 1024 / 1e6])`;
      const [ms, mb] = await figuresFrom(source);
      samples[index]!.ms.push(ms!);
      samples[index]!.mb.push(mb!);
    }
  }
  const rows = Object.keys(scripts).map((name, index) => {
    const { ms, mb } = samples[index]!;
    return [
      name,
      {
        ms: round(median(ms)),
        ratio: round(median(ms) / median(samples[0]!.ms)),
        "peak MB": round(median(mb)),
      },
    ];
  });
  report(title, Object.fromEntries(rows));
}

/** What a process holds right now. */
export function footprint(pid: number): { "RSS MB": number; descriptors: number; children: number } {
  const read = (name: string): string => readFileSync(`/proc/${pid}/${name}`, "utf8");
  return {
    "RSS MB": Math.round(Number(/VmRSS:\s*(\d+)/.exec(read("status"))![1]) * 0.001024),
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    children: read(`task/${pid}/children`).match(/\d+/g)?.length ?? 0,
  };
}
