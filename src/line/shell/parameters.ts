// What `$name` gives in a running shell, where that may be something other than a variable.
import { unsupported } from "../refusals.js";
import type { Shell } from "./shell.js";

/** `$@`, or one of the two arrays that the shell fills itself. No line can make any other. */
export function listIn(shell: Shell, name: string): readonly string[] {
  if (name.startsWith("PIPESTATUS")) return [shell.pipeStatus].flat().map(String);
  if (!name.startsWith("BASH_REMATCH")) return shell.parameters;
  return shell.matches ?? unsupported(name, "a group of a regular expression whose repeats make it unclear");
}

export function valueIn(shell: Shell, name: string): string | undefined {
  switch (name) {
    case "?":
      return `${shell.status}`;
    case "#":
      return `${shell.parameters.length}`;
    case "$":
      return `${shell.line.sessionId}`;
    case "!":
      return shell.lastJob?.toString();
    case "RANDOM":
      return `${Math.floor(Math.random() * 2 ** 15)}`;
    case "FUNCNAME":
      return shell.frame?.functionName;
    case "BASH_SOURCE":
      return shell.frame && (shell.frame.file ?? "environment");
    case "BASH_REMATCH":
    case "PIPESTATUS":
      return listIn(shell, name)[0];
    // Scripts choose their branch for bash by these two.
    case "BASH_VERSION":
      return "5.2.0(1)-release";
    case "OSTYPE":
      return process.platform === "linux" ? "linux-gnu" : process.platform;
  }
  if (name[0]! <= "9") return Number(name) === 0 ? "bash" : shell.parameters[Number(name) - 1];
  return name.endsWith("]") ? listIn(shell, name)[parseInt(name.split("[")[1]!)] : shell.variables.get(name);
}
