// GNU xargs, but every argv that it builds goes before the policy.
import { readCommand, UNKNOWN } from "../../policy/internal.js";
import { fromBytes } from "../expand/text.js";
import { LIMITS, unsupported } from "../refusals.js";
import { read, write } from "../shell/io.js";
import { withProgram } from "../shell/program.js";
import type { BuiltIn, Invocation } from "./built-in.js";

/** GNU's default size for a command line. */
const MAX_COMMAND_BYTES = 128 * 1024;
const DELIMITER_ESCAPES: Readonly<Record<string, string>> = {
  "\\n": "\n",
  "\\t": "\t",
  "\\0": "\0",
  "\\\\": "\\",
};
/** A run of blanks, a newline, a quoted string, an escape, or plain text. */
const TOKEN = /[ \t]+|\n|"[^"\n]*"|'[^'\n]*'|\\[^]|[^ \t\n"'\\]+/y;

interface Plan {
  command: string[];
  delimiter: string | undefined;
  marker: string | undefined;
  maxItems: number;
  maxLines: number;
  parallel: number;
  skipsEmpty: boolean;
  traces: boolean;
}

/** Undefined for the rarer forms, which are left to the program and need `exec`. */
function planOf(args: readonly string[]): Plan | undefined {
  const { options, operands } = readCommand("xargs", ["xargs", ...args]);
  const plan: Plan = {
    command: operands.length > 0 ? operands : ["echo"],
    delimiter: undefined,
    marker: undefined,
    maxItems: Infinity,
    maxLines: Infinity,
    parallel: 1,
    skipsEmpty: false,
    traces: false,
  };
  for (const { spec, isKnown, value } of options) {
    const name = isKnown ? spec!.names[0] : undefined;
    const count = value?.includes(UNKNOWN)
      ? 1
      : Number(/^\d+$/.exec(value ?? (name === "l" ? "1" : ""))?.[0]);
    const alone = { marker: undefined, maxItems: Infinity, maxLines: Infinity };
    if (name === "0") plan.delimiter = "\0";
    else if (
      name === "d" &&
      value &&
      (/^[\0-\x7f]$/.test(value) || Object.hasOwn(DELIMITER_ESCAPES, value))
    ) {
      plan.delimiter = DELIMITER_ESCAPES[value] ?? value;
    } else if (name === "r") plan.skipsEmpty = true;
    else if (name === "t") plan.traces = true;
    else if (name === "P" && count >= 0) {
      plan.parallel = Math.min(count || Infinity, LIMITS["commands running at once"] / 2);
    } else if ((name === "I" && value) || (name === "i" && value !== "")) {
      Object.assign(plan, alone, { marker: value ?? "{}" });
    } else if ((name === "L" || name === "l") && count > 0) Object.assign(plan, alone, { maxLines: count });
    else if (name === "n" && count > 1) Object.assign(plan, alone, { maxItems: count });
    else if (name === "n" && count === 1) {
      Object.assign(plan, alone, plan.marker ? { marker: plan.marker } : { maxItems: 1 });
    } else return undefined;
  }
  return plan;
}

class InputError extends Error {}

/** Splits input, a byte in each character, into items. `onItem` learns whether its item ended a line. */
function splitter(
  { delimiter, marker }: Plan,
  onItem: (item: string, endsLine: boolean) => void,
): (chunk: string) => void {
  let rest = "";
  let item: string | undefined;
  const end = (endsLine: boolean): void => {
    if (item !== undefined) onItem(item, endsLine);
    item = undefined;
  };
  // An empty chunk is the end of the input.
  return (chunk) => {
    rest += chunk;
    if (delimiter !== undefined) {
      const items = rest.split(delimiter);
      rest = items.pop()!;
      for (const each of chunk === "" && rest !== "" ? [rest] : items) onItem(each, true);
    } else {
      let at = (TOKEN.lastIndex = 0);
      for (let token; (token = TOKEN.exec(rest)?.[0]); at = TOKEN.lastIndex) {
        if (token === "\n") end(!/[ \t]/.test(rest[at - 1] ?? ""));
        else if (!/^[ \t]/.test(token)) {
          item =
            (item ?? "") +
            (token.startsWith("\\") ? token[1] : /^["']/.test(token) ? token.slice(1, -1) : token);
        } else if (marker === undefined) end(false);
        else if (item !== undefined) item += token;
      }
      rest = rest.slice(at);
      if (/^["']/.test(rest) && (chunk === "" ? item || rest[1] : rest.includes("\n"))) {
        throw new InputError("unmatched quote; use -0 or -d for names with quotes");
      }
      if (chunk === "" && item !== "") end(true);
    }
    if (rest.length + (item?.length ?? 0) > MAX_COMMAND_BYTES) throw new InputError("argument line too long");
  };
}

/** The command lines, as the input arrives. */
async function* commandsOf({ shell, streams }: Invocation, plan: Plan): AsyncGenerator<string[]> {
  const { command, marker } = plan;
  const baseBytes = command.reduce((sum, word) => sum + Buffer.byteLength(word) + 1, 0);
  const ready: string[][] = [];
  let [items, bytes, lines, hasAny] = [[] as string[], baseBytes, 0, false];
  const flush = (): void => {
    if (items.length > 0) ready.push(command.concat(items));
    [items, bytes, lines] = [[], baseBytes, 0];
  };
  const push = splitter(plan, (raw, endsLine) => {
    if (raw.includes("\0")) unsupported("xargs", "given a NUL in its input", "use xargs -0");
    if (baseBytes + raw.length + 1 > MAX_COMMAND_BYTES) throw new InputError("argument line too long");
    const item = fromBytes(raw, "xargs");
    hasAny = true;
    if (marker !== undefined) {
      return void ready.push(
        command.map((word, index) => (index > 0 ? word.replaceAll(marker, () => item) : word)),
      );
    }
    if (bytes + raw.length + 1 > MAX_COMMAND_BYTES) flush();
    bytes += raw.length + 1;
    if (items.push(item) >= plan.maxItems || (endsLine && ++lines >= plan.maxLines)) flush();
  });

  const buffer = Buffer.allocUnsafe(1 << 16);
  try {
    for (let count = -1; count !== 0; yield* ready.splice(0)) {
      await shell.yieldToHost();
      count = await read(shell.job, streams[0], buffer);
      push(buffer.toString("latin1", 0, count));
    }
  } catch (error) {
    // What came before bad input still runs.
    if (error instanceof InputError && plan.maxLines === Infinity) flush();
    if (error instanceof InputError) yield* ready;
    throw error;
  }
  flush();
  yield* hasAny || plan.skipsEmpty || marker !== undefined ? ready : [command];
}

export const xargs: BuiltIn = (args) => {
  const plan = planOf(args);
  return (
    plan && { readsInput: true, startsPrograms: true, run: (invocation) => runCommands(invocation, plan) }
  );
};

async function runCommands(invocation: Invocation, plan: Plan): Promise<number> {
  const { shell, streams } = invocation;
  const running = new Set<Promise<unknown>>();
  let status = 0;
  let mustStop = false;

  const runOne = async (argv: string[]): Promise<void> => {
    const exit = await withProgram(shell.fork(), argv, false, async (start) => {
      if (plan.traces) await write(shell.job, streams[2], `${argv.join(" ")}\n`);
      return start(streams.with(0, undefined));
    });
    const fatal = typeof exit === "number" ? exit : exit.bySignal ? 125 : exit.exitCode === 255 ? 124 : 0;
    if (fatal) [status, mustStop] = [fatal, true];
    else if (typeof exit !== "number" && exit.exitCode !== 0) status ||= 123;
  };

  try {
    for await (const argv of commandsOf(invocation, plan)) {
      const run: Promise<unknown> = shell.concurrently(() => runOne(argv)).finally(() => running.delete(run));
      if (running.add(run).size >= plan.parallel) await Promise.race(running);
      if (mustStop) break;
      shell.job.throwIfStopped();
    }
  } catch (error) {
    if (error instanceof InputError) status = await shell.fail(streams, `xargs: ${error.message}`);
    else shell.job.fail(error);
  }
  await Promise.all(running);
  return status;
}
