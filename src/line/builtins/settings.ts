// Built-ins that change the shell's variables, options or course.
import { UNKNOWN } from "../../policy/internal.js";
import { IDENTIFIER, splitAssignment } from "../names.js";
import { unsupported } from "../refusals.js";
import { Jump, ShellExit } from "../shell/control.js";
import type { Shell } from "../shell/shell.js";
import type { Place } from "../state.js";
import type { BuiltIn } from "./built-in.js";

function operandsOf(name: string, args: readonly string[], harmless: RegExp): readonly string[] {
  const operands = harmless.test(args[0] ?? "") ? args.slice(1) : args;
  if (operands[0]?.startsWith("-")) unsupported(`${name} ${operands[0]}`, "a rare option");
  return operands;
}

export const exportVariables: BuiltIn = (args) => {
  const operands = operandsOf("export", args, /^--$/);
  const rare = operands.length === 0 ? "export" : operands.find((operand) => /^\w+(\+=|\[)/.test(operand));
  if (rare) unsupported(rare, "a listing, an array or an append in export", "use export NAME=value");
  const isValid = (operand: string): boolean => IDENTIFIER.test(splitAssignment(operand)[0]);
  const apply = ({ variables }: Place): void => {
    for (const [name, value] of operands.filter(isValid).map(splitAssignment)) {
      variables.set(name, value ?? variables.get(name), true);
    }
  };
  return {
    changesShell: true,
    preview: apply,
    async run({ shell, streams }) {
      apply(shell);
      const invalid = operands.filter((operand) => !isValid(operand));
      for (const operand of invalid) {
        await shell.fail(streams, `export: \`${operand}': not a valid identifier`);
      }
      return Number(invalid.length > 0);
    },
  };
};

export const unset: BuiltIn = (args) => {
  const names = operandsOf("unset", args, /^-[v-]$/).filter((name) => !name.includes(UNKNOWN));
  const odd = names.find((name) => !IDENTIFIER.test(name));
  if (odd !== undefined) unsupported(`unset ${odd}`, "an unset of something other than a variable");
  const apply = ({ variables }: Place): number => {
    for (const name of names) variables.set(name, undefined, false);
    return 0;
  };
  return { changesShell: true, preview: apply, run: ({ shell }) => apply(shell) };
};

function optionsOf(args: readonly string[]): Partial<Shell["options"]> {
  const refuse = (word: string): never =>
    unsupported(`set ${word}`.trim(), "a setting other than -e, -u and -o pipefail");
  const options: Partial<Shell["options"]> = {};
  if (args.length === 0) refuse("");
  const words = args.values();
  for (const word of words) {
    if (word.includes(UNKNOWN)) break;
    if (!/^[-+][euo]+$/.test(word)) refuse(word);
    for (const letter of word.slice(1)) {
      const name = { e: "errexit", u: "nounset" }[letter] ?? words.next().value ?? "";
      if (name === "errexit" || name === "nounset" || name === "pipefail") {
        options[name] = word.startsWith("-");
      } else if (!name.includes(UNKNOWN)) refuse(`${word} ${name}`);
    }
  }
  return options;
}

export const set: BuiltIn = (args) => {
  const options = optionsOf(args);
  return {
    changesShell: true,
    run({ shell }) {
      Object.assign(shell.options, options);
      return 0;
    },
  };
};

export const exit: BuiltIn = (args) => ({
  async run({ shell, streams }) {
    const [code = `${shell.status}`, extra] = args;
    if (extra !== undefined || /^--|\d{19}/.test(code)) {
      unsupported(`exit ${args.join(" ")}`, "an exit with more than a small number");
    }
    shell.hasExited = true;
    if (/^\s*[+-]?\d+[ \t]*$/.test(code)) throw new ShellExit(Number(BigInt.asUintN(8, BigInt(code))));
    throw new ShellExit(await shell.fail(streams, `exit: ${code}: numeric argument required`, 2));
  },
});

export const jump =
  (name: "break" | "continue"): BuiltIn =>
  (args) => ({
    run({ shell }) {
      if (shell.loopDepth === 0) unsupported(name, "outside a loop, or inside a subshell of one");
      if (!/^([1-9]\d{0,8})?$/.test(args.join(" ")) || args[0] === "") {
        unsupported(`${name} ${args.join(" ")}`, "not a count of loops");
      }
      shell.status = 0;
      throw new Jump(name === "break", Math.min(Number(args[0] ?? 1), shell.loopDepth));
    },
  });
