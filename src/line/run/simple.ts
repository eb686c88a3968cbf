import { builtInFor, withoutCommandPrefix } from "../builtins/index.js";
import { ExpansionError } from "../expand/host.js";
import { perform } from "../expand/steps.js";
import { checkCommandName } from "../names.js";
import { type Redirect, redirectedInput, type Simple } from "../parse/tree.js";
import { unsupported } from "../refusals.js";
import { withProgram } from "../shell/program.js";
import type { Shell } from "../shell/shell.js";
import type { Descriptors } from "./descriptors.js";
import type { Expansion } from "./expansion.js";

/** Expands a command, judges its final argv, and only then opens its files and runs it. */
export async function runSimple(
  shell: Shell,
  { assignments, words, redirects }: Simple,
  descriptors: Descriptors,
  expansionIn: (shell: Shell) => Expansion,
): Promise<number> {
  const expansion = expansionIn(shell);
  const { expander } = expansion;
  const argv = withoutCommandPrefix(await perform(expander.words(words)));
  if (argv.length === 0) {
    for (const { name, value } of assignments) shell.variables.set(name, await perform(expander.text(value)));
    if (redirects.length === 0) return expansion.status;
    if (!(await descriptors.redirect(shell, redirects, await perform(expander.operands(redirects))))) {
      return 1;
    }
    // bash forks to redirect the input of no command, and loses the substitution's status.
    return redirects.some(({ type, fd }) => type === "file" && fd === 0) ? 0 : expansion.status;
  }
  checkCommandName(argv[0]!);
  const builtIn = builtInFor(argv);

  // Assignments before a command hold for it alone, and its redirects do not see them.
  let own = shell;
  let separators: string | undefined;
  for (const { name, value } of assignments) {
    const text = await perform(expansionIn(own).expander.text(value));
    if (name === "IFS") separators = text;
    else (own = own === shell ? shell.fork() : own).variables.set(name, text, true);
  }
  if (own !== shell && builtIn?.changesShell) {
    unsupported(argv[0]!, "a built-in with an assignment before it", "assign first");
  }

  // bash expands a program's redirects after it forks, so what they assign or fail at stays there.
  const redirection = redirects.length > 0 ? expansionIn(builtIn ? shell : shell.fork()) : undefined;
  const operands = redirection ? await expandRedirects(redirection, redirects, !builtIn) : [];
  const { streams } = descriptors;
  const stdin = redirectedInput(redirects, operands) ?? shell.inputOn(streams[0]);
  if (!builtIn || builtIn.readsInput) shell.line.unread.delete(streams[0]);
  const { input, output } = shell.flows;
  own.flows = { input: redirection?.flow ?? input, output, words: expansion.flow };

  if (builtIn) {
    const judged = builtIn.judgedAs ? builtIn.judgedAs(shell) : argv;
    if (judged) await shell.permitBuiltIn(judged, stdin);
    if (redirection && !(await descriptors.redirect(shell, redirects, operands))) return 1;
    return await builtIn.run({ shell: own, streams, separators });
  }
  return await withProgram(own, argv, stdin, async (start) => {
    if (redirection && !(await descriptors.redirect(shell, redirects, operands))) return 1;
    const exit = await start(streams);
    return typeof exit === "number" ? exit : exit.exitCode;
  });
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
