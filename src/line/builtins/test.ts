import { statOf, UNKNOWN } from "../../policy/internal.js";
import { unsupported } from "../refusals.js";
import type { BuiltIn } from "./built-in.js";

type Check = (path: (name: string) => string) => boolean;

const INTEGER = /^[+-]?\d{1,15}$/;

const UNARY: Readonly<Record<string, (word: string, path: string) => boolean | undefined>> = {
  "-n": (word) => word !== "",
  "-z": (word) => word === "",
  "-e": (_, path) => statOf(path) !== undefined,
  "-f": (_, path) => statOf(path)?.isFile(),
  "-d": (_, path) => statOf(path)?.isDirectory(),
  "-s": (_, path) => (statOf(path)?.size ?? 0) > 0,
};

const COMPARISONS: Readonly<Record<string, (a: number, b: number) => boolean>> = {
  "-eq": (a, b) => a === b,
  "-ne": (a, b) => a !== b,
  "-lt": (a, b) => a < b,
  "-le": (a, b) => a <= b,
  "-gt": (a, b) => a > b,
  "-ge": (a, b) => a >= b,
};

/** The forms that loops use. The rest are left to the program. */
function parse(words: readonly string[]): Check | undefined {
  const [a = "", b = "", c = ""] = words;
  if (words.length <= 1) return () => a !== "";
  if (words.length === 2 && Object.hasOwn(UNARY, a) && (/^-[nz]$/.test(a) || !b.startsWith("/dev/"))) {
    return (path) => UNARY[a]!(b, b && path(b)) === true;
  }
  if (words.length === 3 && /^(==?|!=)$/.test(b)) return () => (a === c) !== (b === "!=");
  if (words.length === 3 && Object.hasOwn(COMPARISONS, b) && INTEGER.test(a) && INTEGER.test(c)) {
    return () => COMPARISONS[b]!(Number(a), Number(c));
  }
  if (words.length === 3 && /^-[ao]$/.test(b)) return () => Boolean(b === "-a" ? a && c : a || c);
  const inner = a === "!" && words.length <= 4 ? parse(words.slice(1)) : undefined;
  return inner && ((path) => !inner(path));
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
    // Only the check pass has unknown words, and it runs nothing.
    if (check || args.some((arg) => arg.includes(UNKNOWN))) {
      return { run: ({ shell }) => Number(!check!((file) => shell.pathTo(file))) };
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
