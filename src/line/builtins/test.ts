import { UNKNOWN } from "../../policy/internal.js";
import { compareIntegers, INTEGER_OPERATOR, namesDescriptor, testFile } from "../conditions.js";
import { checkReadable } from "../names.js";
import { filesTestedBy } from "../parse/tree.js";
import { unsupported } from "../refusals.js";
import { valueIn } from "../shell/parameters.js";
import type { Shell } from "../shell/shell.js";
import type { BuiltIn } from "./built-in.js";

/** The answer, or how to find it where that depends on the shell or its files. */
type Check = boolean | ((shell: Shell) => boolean);

const INTEGER = /^[+-]?\d{1,15}$/;

/** The forms that loops use. The rest are left to the program. */
function parse(words: readonly string[]): Check | undefined {
  const [a = "", b = "", c = ""] = words;
  if (words.length <= 1) return a !== "";
  if (words.length === 2) {
    if (a === "-n" || a === "-z") return (b === "") === (a === "-z");
    if (a === "-v") return (shell) => valueIn(shell, checkReadable(b)) !== undefined;
    if (a.length === 2 && filesTestedBy(a) && !namesDescriptor(b)) return (shell) => testFile(a, b, shell);
  } else if (words.length === 3) {
    if (b === "=" || b === "==" || b === "!=") return (a === c) !== (b === "!=");
    if (INTEGER_OPERATOR.test(b) && INTEGER.test(a) && INTEGER.test(c)) {
      return compareIntegers(b, Number(a), Number(c));
    }
    if (b === "-a" || b === "-o") return Boolean(b === "-a" ? a && c : a || c);
  }
  const inner = a === "!" && words.length <= 4 ? parse(words.slice(1)) : undefined;
  return typeof inner === "function" ? (shell) => !inner(shell) : inner === undefined ? undefined : !inner;
}

/** Join, binary operator, unary operator, word, or the word itself. */
function kindOf(word: string): string {
  if (/^[!()]$/.test(word)) return word;
  if (/^-[ao]$/.test(word)) return "J";
  return /^(==?|!=|-[a-z]{2})$/.test(word) ? "B" : /^-\D$/.test(word) ? "U" : "W";
}

const WELL_FORMED = /^([!(]*(UW|WBW|W)\)*(J(?!$)|$))+$/;

export const test =
  (name: "test" | "["): BuiltIn =>
  (args) => {
    const words = name === "test" ? args : args.slice(0, -1);
    const check = name === "test" || args.at(-1) === "]" ? parse(words) : undefined;
    if (typeof check === "boolean") return { isInert: true, run: () => Number(!check) };
    // Only the check pass has unknown words, and it runs nothing.
    if (check || args.some((arg) => arg.includes(UNKNOWN))) {
      return { run: ({ shell }) => Number(!check!(shell)) };
    }
    const isUnary = (index: number): boolean => /^(|!|\(|-a|-o)$/.test(args[index - 1] ?? "");
    const rare = args.find(
      (arg, index) =>
        /^([<>]|-[lvR]|--help|--version)$|\d{19}/.test(arg) || (/^-[ao]$/.test(arg) && isUnary(index)),
    );
    if (rare) unsupported(`${name} ${rare}`, "a test that only bash's own built-in knows");
    const shape = words.map(kindOf).join("");
    if (/[J()]/.test(shape) && !WELL_FORMED.test(shape)) {
      unsupported(name, "an ambiguous test", "join simple tests with && and ||");
    }
    return undefined;
  };
