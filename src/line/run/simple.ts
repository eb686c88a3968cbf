import { judge } from "../../policy/internal.js";
import { builtInFor, withoutCommandPrefix } from "../builtins/index.js";
import { Expander } from "../expand/expander.js";
import { checkCommandName } from "../names.js";
import type { Simple } from "../parse/tree.js";
import { unsupported } from "../refusals.js";
import { ExpansionError } from "./control.js";
import { carriesInput, type Streams } from "./io.js";
import { withProgram } from "./program.js";
import { Scope } from "./scope.js";
import type { Shell } from "./shell.js";

/** Expands a command, judges its final argv, and only then opens its files and runs it. */
export async function runSimple(shell: Shell, node: Simple, streams: Streams): Promise<number> {
  const scope = new Scope(streams);
  try {
    const expander = new Expander(shell, scope);
    const argv = withoutCommandPrefix(await expander.words(node.words));
    if (argv.length > 0) return await runCommand(shell, node, argv, scope);
    for (const { name, value } of node.assignments) shell.variables.set(name, await expander.text(value));
    if (!(await scope.redirect(node.redirects, expander))) return 1;
    // bash forks to redirect the input of no command, and loses the substitution's status.
    return node.redirects.some(({ type, fd }) => type === "file" && fd === 0) ? 0 : expander.status;
  } finally {
    scope.close();
  }
}

async function runCommand(
  shell: Shell,
  { assignments, redirects }: Simple,
  argv: string[],
  scope: Scope,
): Promise<number> {
  checkCommandName(argv[0]!);
  const builtIn = builtInFor(argv);
  const hasInput = carriesInput(scope.streams[0]) || redirects.some(({ fd }) => fd === 0);

  // Assignments before a command hold for it alone, and its redirects do not see them.
  let own = shell;
  let separators: string | undefined;
  for (const { name, value } of assignments) {
    const text = await new Expander(own, scope).text(value);
    if (name === "IFS") separators = text;
    else (own = own === shell ? shell.fork() : own).variables.set(name, text, true);
  }

  if (!builtIn) {
    return withProgram(own, argv, hasInput, async (start) => {
      if (redirects.length > 0 && !(await redirectInChild(shell, redirects, scope))) return 1;
      const exit = await start(scope.streams);
      return typeof exit === "number" ? exit : exit.exitCode;
    });
  }

  if (own !== shell && builtIn.changesShell) {
    unsupported(argv[0]!, "a built-in with an assignment before it", "assign first");
  }
  if (!builtIn.judgesItself) {
    const { policy, gate, resolver } = shell.line;
    const verdict = judge(policy, argv, { cwd: shell.cwd, isBuiltIn: true, stdin: hasInput, resolver });
    await gate.pass(verdict, { argv, cwd: shell.cwd });
  }
  if (redirects.length > 0 && !(await scope.redirect(redirects, new Expander(shell, scope)))) return 1;
  return builtIn.run({ shell: own, args: argv.slice(1), streams: scope.streams, separators });
}

/** bash expands a program's redirects after it forks, so what they assign or fail at stays there. */
async function redirectInChild(shell: Shell, redirects: Simple["redirects"], scope: Scope): Promise<boolean> {
  try {
    return await scope.redirect(redirects, new Expander(shell.fork(), scope));
  } catch (error) {
    if (!(error instanceof ExpansionError)) throw error;
    return unsupported(error.message, "an unset variable in a redirect");
  }
}
