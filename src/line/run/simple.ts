import type { BuiltInCommand } from "../builtins/built-in.js";
import { resolveCommand } from "../builtins/index.js";
import type { Expander } from "../expand/expander.js";
import { ExpansionError } from "../expand/host.js";
import { type Eventually, perform } from "../expand/steps.js";
import { type Assignment, type Redirect, redirectedInput, type Simple } from "../parse/tree.js";
import { unsupported } from "../refusals.js";
import { returned } from "../shell/control.js";
import type { Descriptors } from "../shell/descriptors.js";
import { readAll, type Streams, write } from "../shell/io.js";
import { hasPassed, permitBuiltIn } from "../shell/permits.js";
import { withProgram } from "../shell/program.js";
import type { Shell } from "../shell/shell.js";
import { showAssignment, showWord } from "../shell/trace.js";
import { bodyOf, type Definition } from "../state.js";
import { Expansion, type Interpreter } from "./expansion.js";

/**
 * The short way for what loops are made of: one assignment, a function, or a built-in that has passed the policy
 * already and whose arguments are no matter to it. Undefined, with nothing done, for any other command.
 */
export function runPlain(
  shell: Shell,
  { assignments, words, redirects }: Simple,
  streams: Streams,
  expander: Expander,
  interpreter: Interpreter,
): Eventually<number> | undefined {
  if (redirects.length > 0 || assignments.length > 1) return undefined;
  const [assignment] = assignments;
  if (assignment && words.length === 0) {
    const { name, value, appends } = assignment;
    const text = expander.valueAtOnce(value);
    if (text === undefined) return undefined;
    shell.variables.set(name, shell.variables.valueAfter(name, text, appends));
    return 0;
  }
  const name = words[0] && expander.textAtOnce(words[0]);
  if (name === undefined || !(shell.functions.has(name) || hasPassed(shell, name))) return undefined;
  const typed = expander.wordsAtOnce(words);
  if (!typed) return undefined;
  const { argv, builtIn, definition } = resolveCommand(typed, shell);
  if (definition && !assignment) return callFunction(shell, definition, argv, streams, interpreter);
  if (!builtIn?.isInert) return undefined;
  if (builtIn.readsInput) shell.line.unread.delete(streams[0]);
  const invocation = { shell, streams, execute: interpreter.execute };
  if (!assignment) return builtIn.run(invocation);
  // Such as `IFS= read`.
  const text = builtIn.declares || assignment.appends ? undefined : expander.textAtOnce(assignment.value);
  if (text === undefined) return undefined;
  enterPrefix(shell, [[assignment.name, text]]);
  return Promise.try(builtIn.run, invocation).finally(() => shell.variables.leaveScope());
}

/** Expands a command, judges its final argv, and only then opens its files and runs it. */
export async function runSimple(
  shell: Shell,
  node: Simple,
  descriptors: Descriptors,
  interpreter: Interpreter,
): Promise<number> {
  const { assignments, redirects } = node;
  const { variables } = shell;
  const { streams } = descriptors;
  const expansion = new Expansion(shell, descriptors, interpreter);
  const expanding = perform(expansion.expander.words(node.words));
  const typed = expanding instanceof Promise ? await expanding : expanding;
  if (typed.length === 0) return runAssignments(shell, node, descriptors, expansion);
  const { argv, builtIn, definition } = resolveCommand(typed, shell);
  const isProgram = !builtIn && !definition;
  if (builtIn?.declares && assignments.length > 0) {
    unsupported(argv[0]!, "a built-in with an assignment before it", "assign first");
  }

  // Assignments before a command hold for it alone, and its redirects do not see them.
  const prefix =
    assignments.length > 0 ? await expandPrefix(shell, assignments, expansion, streams) : undefined;
  if (shell.options.xtrace) await shell.trace(streams, typed.map(showWord).join(" "));
  // bash expands a program's redirects after it forks, so what they assign or fail at stays there.
  const redirection =
    redirects.length > 0
      ? new Expansion(isProgram ? shell.fork() : shell, descriptors, interpreter)
      : undefined;
  const operands = redirection ? await expandRedirects(redirection, redirects, isProgram) : [];
  const stdin = redirectedInput(redirects, operands) ?? shell.inputOn(streams[0]);
  if (isProgram || builtIn?.readsInput) shell.line.unread.delete(streams[0]);
  if (redirection?.flow || expansion.flow || shell.flows.words) {
    const { input, output } = shell.flows;
    shell.flows = { input: redirection?.flow ?? input, output, words: expansion.flow };
  }

  if (prefix) enterPrefix(shell, prefix);
  try {
    if (isProgram) {
      return await withProgram(shell, argv, stdin, async (start) => {
        if (redirection && !(await descriptors.redirect(shell, redirects, operands))) return 1;
        shell.starting?.keepOnly(streams);
        const exit = await start(streams);
        return typeof exit === "number" ? exit : exit.exitCode;
      });
    }
    const permitting = builtIn && permit(shell, builtIn, argv, stdin);
    if (permitting) await permitting;
    if (redirection && !(await descriptors.redirect(shell, redirects, operands))) return 1;
    shell.hasStarted(streams);
    const running = builtIn
      ? builtIn.run({ shell, streams, execute: interpreter.execute })
      : callFunction(shell, definition!, argv, streams, interpreter);
    return typeof running === "number" ? running : await running;
  } finally {
    if (prefix) variables.leaveScope();
  }
}

function permit(shell: Shell, builtIn: BuiltInCommand, argv: readonly string[], stdin: string | boolean) {
  const judged = builtIn.judgedAs ? builtIn.judgedAs(shell) : argv;
  const isLikeProgram = builtIn.isLikeProgram?.(shell.line);
  return judged && permitBuiltIn(shell, judged, { stdin, isInert: builtIn.isInert, isLikeProgram });
}

/** A command with no words. */
async function runAssignments(
  shell: Shell,
  { assignments, redirects, printsInput }: Simple,
  descriptors: Descriptors,
  expansion: Expansion,
): Promise<number> {
  const { expander } = expansion;
  for (const { name, value, appends } of assignments) {
    const expanding = perform(expander.text(value));
    const text = typeof expanding === "string" ? expanding : await expanding;
    if (shell.options.xtrace) {
      await shell.trace(descriptors.streams, showAssignment(appends ? `${name}+` : name, text));
    }
    shell.variables.set(name, shell.variables.valueAfter(name, text, appends));
  }
  if (redirects.length === 0) return expansion.status;
  if (!(await descriptors.redirect(shell, redirects, await perform(expander.operands(redirects))))) return 1;
  if (printsInput) {
    await write(shell.job, descriptors.streams[1], await readAll(shell.job, descriptors.streams[0]));
  }
  // bash forks to redirect the input of no command, and loses the substitution's status.
  return redirects.some(({ type, fd }) => type === "file" && fd === 0) ? 0 : expansion.status;
}

/** Each value sees those before it. */
async function expandPrefix(
  shell: Shell,
  assignments: readonly Assignment[],
  { expander }: Expansion,
  streams: Streams,
): Promise<Map<string, string>> {
  const prefix = new Map<string, string>();
  shell.variables.scope++;
  try {
    for (const { name, value, appends } of assignments) {
      const text = shell.variables.valueAfter(name, await perform(expander.text(value)), appends);
      if (shell.options.xtrace) await shell.trace(streams, showAssignment(name, text));
      const changed = prefix.keys().find((earlier) => prefix.get(earlier) !== shell.variables.get(earlier));
      if (changed) unsupported(changed, "a variable that is set before a command, and again by an expansion");
      prefix.set(name, text);
      shell.variables.setPrefix(name, text);
    }
    return prefix;
  } finally {
    shell.variables.leaveScope();
  }
}

function enterPrefix({ variables }: Shell, prefix: Iterable<[string, string]>): void {
  variables.scope++;
  for (const [name, text] of prefix) variables.setPrefix(name, text);
}

async function expandRedirects(
  { expander }: Expansion,
  redirects: readonly Redirect[],
  isForProgram: boolean,
): Promise<string[][]> {
  try {
    return await perform(expander.operands(redirects));
  } catch (error) {
    if (!(error instanceof ExpansionError && isForProgram)) throw error;
    return unsupported(error.message, "an unset variable in a redirect");
  }
}

function callFunction(
  shell: Shell,
  definition: Definition,
  [name, ...parameters]: readonly string[],
  streams: Streams,
  { execute }: Interpreter,
): Promise<number> {
  const frame = { functionName: name, file: definition.file, scope: shell.variables.scope + 1 };
  return shell.nest({ frame, parameters, loopDepth: 0 }, async () => {
    shell.variables.scope++;
    try {
      return await execute(shell, bodyOf(definition, shell.line.parser), streams).catch(returned);
    } finally {
      shell.variables.leaveScope();
    }
  });
}
