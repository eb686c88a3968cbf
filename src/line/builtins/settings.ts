// Built-ins that change the shell's variables, parameters or options.
import { UNKNOWN } from "../../policy/internal.js";
import { checkVariable, IDENTIFIER, splitAssignment } from "../names.js";
import { unsupported } from "../refusals.js";
import type { Shell } from "../shell/shell.js";
import { showAssignment } from "../shell/trace.js";
import type { Place } from "../state.js";
import type { BuiltIn } from "./built-in.js";

function readOption(
  name: string,
  args: readonly string[],
  known: RegExp,
): [string | undefined, readonly string[]] {
  const count = args[0] === "--" ? 1 : known.test(args[0] ?? "") ? (args[1] === "--" ? 2 : 1) : 0;
  const operands = args.slice(count);
  if (/^[-+]/.test(operands[0] ?? "")) unsupported(`${name} ${operands[0]}`, "a rare option");
  return [count > 0 && args[0] !== "--" ? args[0] : undefined, operands];
}

export const declare =
  (command: "export" | "local"): BuiltIn =>
  (args) => {
    const [option, operands] = readOption(command, args, command === "export" ? /^-n$/ : /^-x$/);
    const rare = operands.length === 0 ? command : operands.find((operand) => /^\w+\[/.test(operand));
    if (rare) {
      unsupported(rare, `a listing or an array in ${command}`, `use ${command} NAME=value`);
    }
    const isValid = (operand: string): boolean => IDENTIFIER.test(splitAssignment(operand)[0]);
    const isExported = command === "export" ? !option : option ? true : undefined;
    const pairs = operands.filter(isValid).map(splitAssignment);
    for (const [name] of pairs) checkVariable(name);
    const apply = ({ variables }: Place): void => {
      for (const [name, value, appends] of pairs) {
        if (command === "local") variables.makeLocal(name);
        variables.set(
          name,
          value === undefined ? variables.get(name) : variables.valueAfter(name, value, appends),
          isExported,
        );
      }
    };
    return {
      declares: true,
      isInert: true,
      assigns: operands.map((operand) => splitAssignment(operand)[0]),
      preview: apply,
      async run({ shell, streams }) {
        if (command === "local" && !shell.frame?.functionName) {
          return shell.fail(streams, "local: can only be used in a function");
        }
        const { variables } = shell;
        const meetsPrefix =
          command === "local"
            ? variables.scope !== shell.frame!.scope
            : pairs.some(([name]) => variables.own.get(name)?.local?.wasPrefix);
        if (meetsPrefix) {
          unsupported(command, "inside a command with an assignment before it", "assign first");
        }
        apply(shell);
        for (const [name, value] of command === "export" && shell.options.xtrace ? pairs : []) {
          if (value !== undefined) await shell.trace(streams, showAssignment(name, value));
        }
        const invalid = operands.filter((operand) => !isValid(operand));
        for (const operand of invalid) {
          await shell.fail(streams, `${command}: \`${operand}': not a valid identifier`);
        }
        return Number(invalid.length > 0);
      },
    };
  };

export const unset: BuiltIn = (args) => {
  const [option, operands] = readOption("unset", args, /^-[vf]$/);
  const names = operands.filter((name) => !name.includes(UNKNOWN));
  const odd = names.find((name) => !IDENTIFIER.test(name));
  if (odd !== undefined && option !== "-f") {
    unsupported(`unset ${odd}`, "an unset of something other than a variable");
  }
  const apply = (place: Place): number => {
    const functions = new Map(place.functions);
    for (const name of names) {
      // With no option, a function goes only if there is no variable of its name.
      if (option === "-f" || (!option && place.variables.get(name) === undefined)) functions.delete(name);
      if (option !== "-f") place.variables.unset(name);
    }
    if (functions.size < place.functions.size) place.functions = functions;
    return 0;
  };
  return {
    declares: true,
    isInert: true,
    assigns: operands,
    preview: apply,
    run: ({ shell }) => apply(shell),
  };
};

type Options = Partial<Shell["options"] & { allexport: boolean; errtrace: boolean }>;

/** `errtrace` matters only to traps, and there are none. */
const LETTERS: Readonly<Record<string, keyof Options>> = {
  a: "allexport",
  e: "errexit",
  E: "errtrace",
  f: "noglob",
  u: "nounset",
  x: "xtrace",
};

function readSettings(args: readonly string[]): { options: Options; parameters?: readonly string[] } {
  const refuse = (word: string): never =>
    unsupported(`set ${word}`.trim(), "a setting other than -a, -e, -f, -u, -x and -o pipefail");
  const options: Options = {};
  if (args.length === 0) refuse("");
  for (let index = 0; index < args.length; index++) {
    const word = args[index]!;
    if (word === "--") return { options, parameters: args.slice(index + 1) };
    if (!/^[-+]/.test(word) || word.includes(UNKNOWN)) return { options, parameters: args.slice(index) };
    if (!/^[-+][aeEfouxo]+$/.test(word)) refuse(word);
    for (const letter of word.slice(1)) {
      const name = (LETTERS[letter] ?? args[++index] ?? "") as keyof Options;
      if (name === "pipefail" || Object.values(LETTERS).includes(name)) options[name] = word.startsWith("-");
      else if (!name.includes(UNKNOWN)) refuse(`${word} ${name}`);
    }
  }
  return { options };
}

export const set: BuiltIn = (args) => {
  const { options, parameters } = readSettings(args);
  const { allexport, errtrace: _, ...ownOptions } = options;
  return {
    isInert: true,
    preview(place) {
      place.variables.exportsAll = allexport ?? place.variables.exportsAll;
      if (parameters) place.parameters = [UNKNOWN];
    },
    run({ shell }) {
      shell.variables.exportsAll = allexport ?? shell.variables.exportsAll;
      shell.parameters = parameters ?? shell.parameters;
      Object.assign(shell.options, ownOptions);
      return 0;
    },
  };
};

export const shift: BuiltIn = (args) => {
  const [count = "1", extra] = args;
  if (extra !== undefined || !/^[\d\0]{1,9}$/.test(count)) {
    unsupported(`shift ${args.join(" ")}`, "not a count of parameters");
  }
  return {
    isInert: true,
    preview: (place) => void (place.parameters = [UNKNOWN]),
    run({ shell }) {
      if (Number(count) > shell.parameters.length) return 1;
      shell.parameters = shell.parameters.slice(Number(count));
      return 0;
    },
  };
};
