import { close, enlargePipe, openPipe, type Pipe } from "../../core/libc.js";
import { after } from "../../core/timers.js";
import { PolicyError } from "../../policy/internal.js";
import { pipelineFlows } from "../downloads.js";
import { calculate, calculateAtOnce } from "../expand/arithmetic.js";
import { ExpansionError } from "../expand/host.js";
import { type Eventually, perform, then } from "../expand/steps.js";
import type { Arithmetic, Node, NodeOf } from "../parse/tree.js";
import { Jump, ShellExit } from "../shell/control.js";
import { Descriptors } from "../shell/descriptors.js";
import { type Streams, write } from "../shell/io.js";
import { valueIn } from "../shell/parameters.js";
import { permitExports } from "../shell/permits.js";
import type { Shell } from "../shell/shell.js";
import { Stopwatch } from "../shell/stopwatch.js";
import { withFunction } from "../state.js";
import { matchesAny, textToMatch } from "./case.js";
import { Expansion, type Interpreter } from "./expansion.js";
import { runPlain, runSimple } from "./simple.js";

// Most lines need neither, and a CLI call pays for every file that it loads.
const background = () => require("./background.js") as typeof import("./background.js");
let conditional: typeof import("./test.js") | undefined;

const interpreter: Interpreter = { execute: async (...args) => execute(...args), runInSubshell };

/** A pipeline that lasts this long may be moving bulk data, which larger pipes speed up. */
const LONG_PIPELINE_MS = 10;

/** Runs `body` until it ends or exits. `bash -c` gives 127 for a failed expansion, and its subshells give 1. */
export async function runInSubshell(
  shell: Shell,
  body: Node,
  streams: Streams,
  failedExpansion = 1,
): Promise<number> {
  try {
    return await execute(shell, body, streams);
  } catch (error) {
    if (error instanceof ShellExit) return error.status;
    if (!(error instanceof ExpansionError)) throw error;
    const status = shell.options.errexit ? 1 : failedExpansion;
    return shell.fail(streams, error.message, status).catch(() => status);
  }
}

/** Most steps of a loop have nothing to wait for, and then this gives a number. */
function execute(shell: Shell, node: Node, streams: Streams): Eventually<number> {
  if (node.type !== "simple" && node.type !== "arithmetic") return executeInSteps(shell, node, streams);
  const running = runAtOnce(shell, node, streams) ?? runWithWords(shell, node, streams);
  return typeof running === "number"
    ? finish(shell, running)
    : running.then((status) => finish(shell, status));
}

/** Undefined, with nothing done, for a command that needs more than its shell's variables. */
function runAtOnce(
  shell: Shell,
  node: NodeOf<"simple" | "arithmetic">,
  streams: Streams,
): Eventually<number> | undefined {
  if (shell.options.xtrace || shell.starting || shell.mustYield()) return undefined;
  const { expander } = (shell.plainExpansion ??= new Expansion(shell, new Descriptors([]), interpreter));
  let status: Eventually<number> | undefined;
  if (node.type === "simple") status = runPlain(shell, node, streams, expander, interpreter);
  else {
    const value = calculateAtOnce(node.formula, expander);
    status = value === undefined ? undefined : Number(value === 0n);
  }
  if (status === undefined) return undefined;
  if (typeof status === "number" && !shell.variables.hasUnjudged) return status;
  return then<number, number>(status, (code) => {
    shell.origin = node;
    return shell.variables.hasUnjudged ? permitExports(shell).then(() => code) : code;
  });
}

async function executeInSteps(
  shell: Shell,
  node: Exclude<Node, { type: "simple" | "arithmetic" }>,
  streams: Streams,
): Promise<number> {
  switch (node.type) {
    case "test":
      return finish(shell, await runWithWords(shell, node, streams));
    case "pipeline": {
      const statuses = await runPipeline(shell, node.stages, streams);
      return finish(
        shell,
        (shell.options.pipefail ? statuses.findLast(Boolean) : statuses.at(-1)) ?? 0,
        statuses,
      );
    }
    case "subshell":
      return finish(shell, await runInSubshell(shell.fork(), node.body, streams));
    case "list": {
      let status = 0;
      for (const item of node.items) {
        const running = execute(shell, item, streams);
        status = typeof running === "number" ? running : await running;
      }
      return status;
    }
    case "chain": {
      let status = 0;
      for (const [index, item] of node.items.entries()) {
        if (index > 0 && (status === 0) !== (node.operators[index - 1] === "&&")) continue;
        status = await (index < node.operators.length ? test : execute)(shell, item, streams);
      }
      return status;
    }
    case "not":
      try {
        // `!` shields its command only from a `set -e` that is already on.
        return (shell.status = Number(
          (await (shell.options.errexit ? test : execute)(shell, node.body, streams)) === 0,
        ));
      } catch (error) {
        if (error instanceof Jump) shell.status = Number(shell.status === 0);
        throw error;
      }
    case "if":
      for (const { condition, body } of node.branches) {
        if ((await test(shell, condition, streams)) === 0) return execute(shell, body, streams);
      }
      return node.otherwise ? execute(shell, node.otherwise, streams) : (shell.status = 0);
    case "while":
      return loop(shell, node.body, streams, () =>
        then(test(shell, node.condition, streams), (status) => (status === 0) === node.runsOnSuccess),
      );
    case "count": {
      // These leave `$?` as it was.
      const count = (part: Arithmetic) =>
        runAtOnce(shell, part, streams) ?? runWithWords(shell, part, streams);
      let advance = node.start;
      return loop(shell, node.body, streams, () =>
        then(count(advance), () => {
          advance = node.step;
          return then(count(node.condition), (status) => status === 0);
        }),
      );
    }
    case "for":
    case "case":
    case "redirected":
      return runWithWords(shell, node, streams);
    case "function": {
      const definition = { text: node.text, body: node.body, file: shell.frame?.file };
      shell.functions = withFunction(shell.functions, node.name, definition);
      await shell.yieldToHost();
      return (shell.status = 0);
    }
    case "background":
      await shell.yieldToHost();
      await background().startJob(shell, node, streams, interpreter);
      return (shell.status = 0);
    case "timed": {
      const outer = shell.stopwatch;
      const stopwatch = (shell.stopwatch = new Stopwatch(outer));
      try {
        return await execute(shell, node.body, streams);
      } finally {
        shell.stopwatch = outer;
        await write(shell.job, streams[2], stopwatch.report(node.isPosix));
      }
    }
    case "refused":
      throw new PolicyError(node.refusal);
    default:
      return node satisfies never;
  }
}

/** Records a command's exit code, and applies `set -e`. */
function finish(shell: Shell, status: number, pipeStatus: Shell["pipeStatus"] = status): number {
  shell.pipeStatus = pipeStatus;
  shell.status = status;
  if (status !== 0 && shell.options.errexit && !shell.isTested) throw new ShellExit(status);
  return status;
}

function test(shell: Shell, condition: Node, streams: Streams): Eventually<number> {
  const { isTested } = shell;
  let running: Eventually<number> | undefined;
  shell.isTested = true;
  try {
    running = execute(shell, condition, streams);
    return typeof running === "number" ? running : running.finally(() => (shell.isTested = isTested));
  } finally {
    if (!(running instanceof Promise)) shell.isTested = isTested;
  }
}

/** The nodes that expand words, and so may open descriptors that close with them. */
async function runWithWords(
  shell: Shell,
  node: NodeOf<"simple" | "test" | "arithmetic" | "for" | "case" | "redirected">,
  streams: Streams,
): Promise<number> {
  const pause = shell.yieldToHost();
  if (pause) await pause;
  const descriptors = new Descriptors(streams);
  const { flows } = shell;
  shell.origin = node;
  try {
    const running =
      node.type === "simple"
        ? runSimple(shell, node, descriptors, interpreter)
        : runCompound(shell, node, descriptors);
    const status = typeof running === "number" ? running : await running;
    if (shell.variables.hasUnjudged) await permitExports(shell);
    return status;
  } finally {
    shell.flows = flows;
    descriptors.close();
  }
}

async function runCompound(
  shell: Shell,
  node: NodeOf<"test" | "arithmetic" | "for" | "case" | "redirected">,
  descriptors: Descriptors,
): Promise<number> {
  const expansion = new Expansion(shell, descriptors, interpreter);
  const { expander } = expansion;
  const { streams } = descriptors;
  const { options } = shell;
  switch (node.type) {
    case "test":
      conditional ??= require("./test.js") as typeof import("./test.js");
      return Number(!(await perform(conditional.evaluate(shell, node.test, expander, streams))));
    case "arithmetic":
      if (options.xtrace) {
        await shell.trace(
          streams,
          `(( ${node.text.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, a, b) => valueIn(shell, a ?? b) ?? "")} ))`,
        );
      }
      return Number((await perform(calculate(node.formula, expander))) === 0n);
    case "redirected": {
      const operands = await perform(expander.operands(node.redirects));
      if (!(await descriptors.redirect(shell, node.redirects, operands))) return finish(shell, 1);
      shell.hasStarted(streams);
      shell.flows = { ...shell.flows, input: expansion.flow ?? shell.flows.input };
      return execute(shell, node.body, streams);
    }
    case "for": {
      const values = (await perform(expander.words(node.words))).values();
      return loop(shell, node.body, streams, () => {
        const { done, value } = values.next();
        if (done) return false;
        if (node.name) shell.variables.set(node.name, value);
        return options.xtrace ? shell.trace(streams, node.text).then(() => true) : true;
      });
    }
    case "case": {
      if (options.xtrace) await shell.trace(streams, node.text);
      const text = await perform(textToMatch(expander, node.word));
      let [status, fallsThrough] = [0, false];
      for (const { patterns, body, terminator } of node.items) {
        if (!fallsThrough && !(await perform(matchesAny(expander, text, patterns)))) continue;
        status = await execute(shell, body, streams);
        if (terminator === ";;") break;
        fallsThrough = terminator === ";&";
      }
      return (shell.status = status);
    }
  }
}

async function loop(
  shell: Shell,
  body: Node,
  streams: Streams,
  advance: () => Eventually<boolean>,
): Promise<number> {
  let status = 0;
  shell.loopDepth++;
  try {
    for (;;) {
      try {
        const goesOn = advance();
        if (!(typeof goesOn === "boolean" ? goesOn : await goesOn)) break;
        const running = execute(shell, body, streams);
        status = typeof running === "number" ? running : await running;
      } catch (error) {
        if (!(error instanceof Jump) || --error.loops > 0) throw error;
        status = shell.status;
        shell.pipeStatus = 0;
        if (error.isBreak) break;
      }
    }
  } finally {
    shell.loopDepth--;
  }
  return (shell.status = status);
}

/** Each stage holds its own ends of the pipes, and its neighbours notice as soon as it lets go. */
async function runPipeline(shell: Shell, stages: readonly Node[], streams: Streams): Promise<number[]> {
  const pipes: Pipe[] = [];
  try {
    while (pipes.length < stages.length - 1) pipes.push(openPipe());
  } catch (error) {
    for (const { read, write } of pipes) [read, write].forEach(close);
    throw error;
  }
  const open = new Set(pipes.map(({ read }) => read));
  const enlarging = after(LONG_PIPELINE_MS, () => open.forEach(enlargePipe));
  const flows = pipelineFlows(shell.flows, stages.length);
  const statuses = await Promise.all(
    stages.map((stage, index) => {
      const [input, output] = [pipes[index - 1]?.read, pipes[index]?.write];
      const own = streams.with(0, input ?? streams[0]).with(1, output ?? streams[1]);
      const subshell = shell.fork(flows[index]);
      if (stage.type === "simple") subshell.parentsJobs = shell.visibleJobs;
      const running = shell.concurrently(
        () => runInSubshell(subshell, stage, own, stage.type === "simple" ? 127 : 1),
        () => {
          open.delete(input!);
          shell.line.writers.delete(input!);
          for (const fd of [input, output]) if (fd !== undefined) close(fd);
        },
      );
      if (pipes[index]) shell.line.writers.set(pipes[index].read, running);
      return running;
    }),
  );
  enlarging.close();
  if (statuses.includes(undefined)) shell.job.throwIfStopped();
  return statuses as number[];
}
