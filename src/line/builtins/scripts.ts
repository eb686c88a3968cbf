// `eval` and `source`. They hand text to this same interpreter, so each command in it is judged like any other.
import { statOf } from "../../policy/internal.js";
import { decode } from "../expand/text.js";
import { quotedText } from "../parse/tree.js";
import { unsupported } from "../refusals.js";
import { returned } from "../shell/control.js";
import { Descriptors } from "../shell/descriptors.js";
import { readAll } from "../shell/io.js";
import type { Shell } from "../shell/shell.js";
import type { BuiltIn, Invocation } from "./built-in.js";

function operandsOf(name: string, args: readonly string[]): readonly string[] {
  if (args[0] === "--") return args.slice(1);
  return /^-[^\0]/.test(args[0] ?? "") ? unsupported(`${name} ${args[0]}`, "a rare option") : args;
}

export const evaluate: BuiltIn = (args) => {
  const text = operandsOf("eval", args).join(" ");
  return {
    script: { text },
    run: ({ shell, streams, execute }) =>
      shell.nest({ traceDepth: shell.traceDepth + 1 }, () =>
        execute(shell, shell.line.parser.parse(text), streams),
      ),
  };
};

export const source: BuiltIn = (args) => {
  const [name, ...parameters] = operandsOf("source", args);
  if (name === undefined) {
    return { run: ({ shell, streams }) => shell.fail(streams, "source: filename argument required", 2) };
  }
  return {
    script: { file: name },
    readsInput: true,
    run: (invocation) => runFile(invocation, name, parameters),
  };
};

/** bash looks along PATH before it looks in the folder. Without `exec`, that would be a way to read outside the roots. */
function locate({ line, variables, cwd }: Shell, name: string): string {
  if (name.includes("/") || !line.policy.grants("exec")) return name;
  const paths = (variables.searchPath ?? line.policy.searchPath).map((folder) => `${folder || "."}/${name}`);
  return paths.find((path) => statOf(path.startsWith("/") ? path : `${cwd}/${path}`)?.isFile()) ?? name;
}

async function runFile(
  { shell, streams, execute }: Invocation,
  name: string,
  parameters: string[],
): Promise<number> {
  const file = locate(shell, name);
  const descriptors = new Descriptors(streams);
  let text: string;
  try {
    const redirect = { type: "file", fd: 0, operator: "<", target: [quotedText(file)] } as const;
    if (!(await descriptors.redirect(shell, [redirect], [[file]]))) return 1;
    text = decode(await readAll(shell.job, descriptors.streams[0]), file);
  } finally {
    descriptors.close();
  }
  // bash would take these for part of a word, and fail in ways that hide the cause.
  if (text.startsWith("\ufeff")) {
    unsupported(file, "a script that starts with a byte order mark", "save it without one");
  }
  if (/^[^\n]*\r\n/.test(text)) unsupported(file, "a script with CRLF line ends", "save it with LF");

  const body = shell.line.parser.parse(text, true);
  const frame = { functionName: shell.frame?.functionName && "source", file, scope: shell.frame?.scope };
  const changes = { frame, traceDepth: shell.traceDepth + 1, ...(parameters.length > 0 && { parameters }) };
  return shell.nest(changes, async () => {
    const status = await execute(shell, body, streams).catch(returned);
    if (parameters.length > 0 && !frame.functionName && !endsWith(parameters, shell.parameters)) {
      unsupported(file, "a script that is given parameters and sets others");
    }
    return status;
  });
}

const endsWith = (all: readonly string[], end: readonly string[]): boolean =>
  end.every((word, index) => word === all.at(index - end.length));
