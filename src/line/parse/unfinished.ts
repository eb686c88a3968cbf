import { forEachChild, parse, type SyntaxNode } from "unbash";

const CLOSERS: Readonly<Record<string, string>> = { "single quote": "'", "double quote": '"', backtick: "`" };

/**
 * For a prompt: some text without which no further line can finish this one, or "" if any line might.
 * Undefined when the line is whole, or broken beyond mending.
 */
export function awaitedBy(line: string): string | undefined {
  const script = parse(line);
  let delimiter: string | undefined;
  const visit = (node: SyntaxNode): void => {
    if (node.type === "HereDoc" && !node.closing) delimiter ??= node.delimiter?.value;
    forEachChild(node, visit);
  };
  visit(script);
  if (delimiter !== undefined) return delimiter;

  const { errors = [] } = script;
  const isBroken = errors.some(
    ({ message, pos }) =>
      !/^(unterminated|expected .*(to close|'do'|'then'|command))/.test(message) ||
      (/command after/.test(message) && pos < line.trimEnd().length && !line.includes("#")),
  );
  if (isBroken) return undefined;
  if (errors.length > 0) {
    const closers = errors.map(
      ({ message }) => /'(.+?)' to close/.exec(message)?.[1] ?? CLOSERS[message.replace("unterminated ", "")],
    );
    return closers.findLast(Boolean) ?? "";
  }
  // A word on the next line joins this one only after a backslash.
  return line.endsWith("\\") && parse(`${line}\nx`).commands.length === script.commands.length
    ? ""
    : undefined;
}
