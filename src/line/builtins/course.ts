// Built-ins that change the shell's course.
import { unsupported } from "../refusals.js";
import { Jump, Return, ShellExit } from "../shell/control.js";
import type { BuiltIn } from "./built-in.js";

export const leave =
  (name: "exit" | "return"): BuiltIn =>
  (args) => ({
    isInert: true,
    async run({ shell, streams }) {
      const [code = `${shell.status}`, extra] = args;
      if (extra !== undefined || /^--|\d{19}/.test(code)) {
        unsupported(`${name} ${args.join(" ")}`, "given more than a small number");
      }
      if (name === "return" && !shell.frame) {
        return shell.fail(streams, "return: can only `return' from a function or sourced script", 2);
      }
      const status = /^\s*[+-]?\d+[ \t]*$/.test(code)
        ? Number(BigInt.asUintN(8, BigInt(code)))
        : await shell.fail(streams, `${name}: ${code}: numeric argument required`, 2);
      shell.hasExited = name === "exit";
      throw new (name === "exit" ? ShellExit : Return)(status);
    },
  });

export const jump =
  (name: "break" | "continue"): BuiltIn =>
  (args) => ({
    isInert: true,
    run({ shell, streams }) {
      if (shell.loopDepth === 0) {
        if (shell.isForkedInLoop) unsupported(name, "inside a subshell of its loop");
        return shell.fail(streams, `${name}: only meaningful in a loop`, 0);
      }
      if (!/^([1-9]\d{0,8})?$/.test(args.join(" ")) || args[0] === "") {
        unsupported(`${name} ${args.join(" ")}`, "not a count of loops");
      }
      shell.status = 0;
      throw new Jump(name === "break", Math.min(Number(args[0] ?? 1), shell.loopDepth));
    },
  });
