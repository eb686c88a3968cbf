import { close, enlargePipe, openPipe, type Pipe } from "../../core/libc.js";
import { pipelineFlows } from "../downloads.js";
import { ExpansionError } from "../expand/host.js";
import { perform } from "../expand/steps.js";
import type { Node } from "../parse/tree.js";
import { Jump, ShellExit } from "../shell/control.js";
import type { Streams } from "../shell/io.js";
import type { Shell } from "../shell/shell.js";
import { Descriptors } from "./descriptors.js";
import { Expansion } from "./expansion.js";
import { runSimple } from "./simple.js";

type Of<Type> = Extract<Node, { type: Type }>;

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

async function execute(shell: Shell, node: Node, streams: Streams): Promise<number> {
  switch (node.type) {
    case "simple":
      await shell.yieldToHost();
      return finish(shell, await runWithWords(shell, node, streams));
    case "pipeline":
      return finish(shell, await runPipeline(shell, node.stages, streams));
    case "subshell":
      return finish(shell, await runInSubshell(shell.fork(), node.body, streams));
    case "list": {
      let status = 0;
      for (const item of node.items) status = await execute(shell, item, streams);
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
      return loop(
        shell,
        node.body,
        streams,
        async () => ((await test(shell, node.condition, streams)) === 0) === node.runsOnSuccess,
      );
    case "for":
    case "redirected":
      return runWithWords(shell, node, streams);
    default:
      return node satisfies never;
  }
}

/** Records a command's exit code, and applies `set -e`. */
function finish(shell: Shell, status: number): number {
  shell.status = status;
  if (status !== 0 && shell.options.errexit && !shell.isTested) throw new ShellExit(status);
  return status;
}

async function test(shell: Shell, condition: Node, streams: Streams): Promise<number> {
  const { isTested } = shell;
  shell.isTested = true;
  try {
    return await execute(shell, condition, streams);
  } finally {
    shell.isTested = isTested;
  }
}

/** The nodes that expand words, and so may open descriptors that close with them. */
async function runWithWords(
  shell: Shell,
  node: Of<"simple" | "for" | "redirected">,
  streams: Streams,
): Promise<number> {
  const descriptors = new Descriptors(streams);
  const expansionIn = (shell: Shell): Expansion => new Expansion(shell, descriptors, runInSubshell);
  const { flows } = shell;
  shell.origin = node;
  try {
    if (node.type === "simple") return await runSimple(shell, node, descriptors, expansionIn);
    const expansion = expansionIn(shell);
    if (node.type === "redirected") {
      const operands = await perform(expansion.expander.operands(node.redirects));
      if (!(await descriptors.redirect(shell, node.redirects, operands))) return finish(shell, 1);
      shell.flows = { ...flows, input: expansion.flow ?? flows.input };
      return await execute(shell, node.body, descriptors.streams);
    }
    const values = (await perform(expansion.expander.words(node.words))).values();
    return await loop(shell, node.body, descriptors.streams, () => {
      const { done, value } = values.next();
      if (!done && node.name) shell.variables.set(node.name, value);
      return !done;
    });
  } finally {
    shell.flows = flows;
    descriptors.close();
  }
}

async function loop(
  shell: Shell,
  body: Node,
  streams: Streams,
  advance: () => boolean | Promise<boolean>,
): Promise<number> {
  let status = 0;
  shell.loopDepth++;
  try {
    for (;;) {
      try {
        if (!(await advance())) break;
        status = await execute(shell, body, streams);
      } catch (error) {
        if (!(error instanceof Jump) || --error.loops > 0) throw error;
        status = shell.status;
        if (error.isBreak) break;
      }
    }
  } finally {
    shell.loopDepth--;
  }
  return (shell.status = status);
}

/** Each stage holds its own ends of the pipes, and its neighbours notice as soon as it lets go. */
async function runPipeline(shell: Shell, stages: readonly Node[], streams: Streams): Promise<number> {
  const pipes: Pipe[] = [];
  try {
    while (pipes.length < stages.length - 1) pipes.push(openPipe());
  } catch (error) {
    for (const { read, write } of pipes) [read, write].forEach(close);
    throw error;
  }
  const open = new Set(pipes.map(({ read }) => read));
  const enlarging = setTimeout(() => open.forEach(enlargePipe), LONG_PIPELINE_MS);
  const flows = pipelineFlows(shell.flows, stages.length);
  const statuses = await Promise.all(
    stages.map((stage, index) => {
      const [input, output] = [pipes[index - 1]?.read, pipes[index]?.write];
      const own = streams.with(0, input ?? streams[0]).with(1, output ?? streams[1]);
      return shell.concurrently(
        () => runInSubshell(shell.fork(flows[index]), stage, own, stage.type === "simple" ? 127 : 1),
        () => {
          open.delete(input!);
          for (const fd of [input, output]) if (fd !== undefined) close(fd);
        },
      );
    }),
  );
  clearTimeout(enlarging);
  if (statuses.includes(undefined)) shell.job.throwIfStopped();
  return (shell.options.pipefail ? statuses.findLast(Boolean) : statuses.at(-1)) ?? 0;
}
