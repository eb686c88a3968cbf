// Built-ins that change the shell's variables, options or course.
import { UNKNOWN } from "../../policy/internal.js";
import { IDENTIFIER, splitAssignment } from "../names.js";
import { unsupported } from "../refusals.js";
import { Exit, Jump } from "../run/control.js";
import type { Shell } from "../run/shell.js";
import type { BuiltIn } from "./built-in.js";

function operandsOf(name: string, args: readonly string[], harmless: RegExp): readonly string[] {
  const operands = harmless.test(args[0] ?? "") ? args.slice(1) : args;
  if (operands[0]?.startsWith("-")) unsupported(`${name} ${operands[0]}`, "a rare option");
  return operands;
}

function exportsOf(args: readonly string[]): readonly string[] {
  const operands = operandsOf("export", args, /^--$/);
  const rare = operands.length === 0 ? "export" : operands.find((operand) => /^\w+(\+=|\[)/.test(operand));
  return rare
    ? unsupported(rare, "a listing, an array or an append in export", "use export NAME=value")
    : operands;
}

export const exportVariables: BuiltIn = {
  changesShell: true,
  validate: exportsOf,
  async run({ shell, args, streams }) {
    let status = 0;
    for (const operand of exportsOf(args)) {
      const [name, value] = splitAssignment(operand);
      if (IDENTIFIER.test(name)) shell.variables.set(name, value ?? shell.variables.get(name), true);
      else status = await shell.fail(streams, `export: \`${operand}': not a valid identifier`);
    }
    return status;
  },
};

function namesToUnset(args: readonly string[]): readonly string[] {
  const names = operandsOf("unset", args, /^-[v-]$/);
  const odd = names.find((name) => !IDENTIFIER.test(name) && !name.includes(UNKNOWN));
  return odd === undefined
    ? names
    : unsupported(`unset ${odd}`, "an unset of something other than a variable");
}

export const unset: BuiltIn = {
  changesShell: true,
  validate: namesToUnset,
  run({ shell, args }) {
    for (const name of namesToUnset(args)) shell.variables.set(name, undefined, false);
    return 0;
  },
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

export const set: BuiltIn = {
  changesShell: true,
  validate: optionsOf,
  run({ shell, args }) {
    Object.assign(shell.options, optionsOf(args));
    return 0;
  },
};

export const exit: BuiltIn = {
  async run({ shell, args, streams }) {
    const [code = `${shell.status}`, extra] = args;
    if (extra !== undefined || /^--|\d{19}/.test(code)) {
      unsupported(`exit ${args.join(" ")}`, "an exit with more than a small number");
    }
    if (/^\s*[+-]?\d+[ \t]*$/.test(code)) throw new Exit(Number(BigInt.asUintN(8, BigInt(code))));
    throw new Exit(await shell.fail(streams, `exit: ${code}: numeric argument required`, 2));
  },
};

export const jump = (name: "break" | "continue"): BuiltIn => ({
  run({ shell, args }) {
    if (shell.loopDepth === 0) unsupported(name, "outside a loop, or inside a subshell of one");
    if (!/^([1-9]\d{0,8})?$/.test(args.join(" ")) || args[0] === "") {
      unsupported(`${name} ${args.join(" ")}`, "not a count of loops");
    }
    shell.status = 0;
    throw new Jump(name === "break", Math.min(Number(args[0] ?? 1), shell.loopDepth));
  },
});
