// echo and printf. They work on bytes, one in each character, since an escape can give any byte.
import { UNKNOWN } from "../../policy/internal.js";
import { toBytes } from "../expand/text.js";
import { unsupported, withinLimit } from "../refusals.js";
import { write } from "../shell/io.js";
import type { BuiltIn, Invocation } from "./built-in.js";

const LETTERS: Readonly<Record<string, string>> = {
  a: "\x07",
  b: "\b",
  e: "\x1b",
  E: "\x1b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

const ESCAPES = {
  echo: /\\(0[0-7]{0,3}|x[\da-fA-F]{1,2}|[abceEfnrtv\\]|[uU](?=[\da-fA-F]))/g,
  argument: /\\(0?[0-7]{1,3}|x[\da-fA-F]{1,2}|[abceEfnrtv\\]|[uU](?=[\da-fA-F]))/g,
  format: /\\([0-7]{1,3}|x[\da-fA-F]{1,2}|[abeEfnrtv\\'"?]|[uU](?=[\da-fA-F]))/g,
};

/** `\c` ends all output. */
function unescape(text: string, escapes: RegExp): { text: string; ends: boolean } {
  const end = text.matchAll(escapes).find((match) => match[1] === "c")?.index;
  const unescaped = text.slice(0, end).replace(escapes, (escape, code: string) => {
    if (/^u/i.test(code)) unsupported(escape, "a Unicode escape", "write the character itself");
    if (!/^[x0-7]/.test(code)) return LETTERS[code] ?? code;
    return String.fromCharCode(
      (code.startsWith("x") ? parseInt(code.slice(1), 16) : parseInt(code, 8)) & 255,
    );
  });
  return { text: unescaped, ends: end !== undefined };
}

async function print({ shell, streams }: Invocation, bytes: string): Promise<number> {
  return (await write(shell.job, streams[1], Buffer.from(bytes, "latin1")))
    ? 0
    : shell.fail(streams, "write error");
}

export const echo: BuiltIn = (args) => ({
  isInert: true,
  run(invocation) {
    let count = 0;
    while (/^-[neE]+$/.test(args[count] ?? "")) count++;
    const options = args.slice(0, count).join("");
    const bytes = toBytes(args.slice(count).join(" "));
    const { text, ends } = /e[^E]*$/.test(options)
      ? unescape(bytes, ESCAPES.echo)
      : { text: bytes, ends: false };
    return print(invocation, ends || options.includes("n") ? text : `${text}\n`);
  },
});

const DIRECTIVE = /%([-+ 0#]*)(\*|\d*)(?:\.(\*|\d*))?l*([^]?)/g;
const RADIXES: Readonly<Record<string, number>> = { d: 10, i: 10, u: 10, o: 8, x: 16, X: 16 };

function formatOf(args: readonly string[]): readonly string[] {
  const operands = args[0] === "--" ? args.slice(1) : args;
  if (operands.length === 0 || (operands === args && /^-[^\0]/.test(args[0]!))) {
    unsupported(
      `printf ${args[0] ?? ""}`.trim(),
      "a printf with an option or without a format",
      "put -- before a format that starts with a dash",
    );
  }
  if (operands[0]!.includes(UNKNOWN)) return operands;
  const rare = operands[0]!
    .matchAll(DIRECTIVE)
    .find(
      ([all, flags, , , letter]) => all !== "%%" && (flags!.includes("#") || !/^[sbcdiuoxX]$/.test(letter!)),
    );
  return rare ? unsupported(rare[0], "a rare printf directive") : operands;
}

/** bash reads as much of a number as it can, and fails afterwards if that was not all. */
function readInteger(text: string): { value: bigint; isWhole: boolean } {
  if (/^['"]/.test(text)) {
    return text.charCodeAt(1) > 127
      ? unsupported(text, "a character code beyond ASCII")
      : { value: BigInt(text.charCodeAt(1) || 0), isWhole: true };
  }
  const [read = "", sign, digits = "0"] =
    /^[ \t-\r]*([+-]?)(0x[\da-f]+|0[0-7]*|\d+)/i.exec(text.slice(0, 100)) ?? [];
  const value = BigInt(digits.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
  if (value !== BigInt.asIntN(64, value)) unsupported(text, "a number beyond 64 bits");
  return { value, isWhole: read === text };
}

function formatInteger(
  value: bigint,
  letter: string,
  flags: string,
  width: number,
  precision: number | undefined,
): string {
  const isSigned = letter === "d" || letter === "i";
  const magnitude = !isSigned ? BigInt.asUintN(64, value) : value < 0n ? -value : value;
  const sign = !isSigned ? "" : value < 0n ? "-" : flags.includes("+") ? "+" : flags.includes(" ") ? " " : "";
  const digits = precision === 0 && value === 0n ? "" : magnitude.toString(RADIXES[letter]);
  const padded = digits.padStart(
    precision ?? (flags.includes("0") && !flags.includes("-") ? width - sign.length : 0),
    "0",
  );
  return sign + (letter === "X" ? padded.toUpperCase() : padded);
}

export const printf: BuiltIn = (args) => {
  const [format = ""] = args;
  // The program rounds as C does. It is bash's equal wherever the format is this plain.
  const isLeftToProgram =
    /%[-+ 0]*([1-9]\d*)?(\.\d*)?[eEfgG]/.test(format) &&
    /^(?!-)([^%\\]|\\[nt\\]|%%|%-?([1-9]\d*)?s|%[-+ 0]*([1-9]\d*)?(\.\d*)?[deEfgG])*$/.test(format);
  if (isLeftToProgram) return undefined;
  const operands = formatOf(args);
  return { isInert: true, run: (invocation) => printFormatted(invocation, operands.map(toBytes)) };
};

async function printFormatted(invocation: Invocation, [format = "", ...values]: string[]): Promise<number> {
  const invalid: string[] = [];
  let [output, used, hasEnded] = ["", 0, false];
  const integer = (): bigint => {
    const { value, isWhole } = readInteger(values[used++] ?? "");
    if (!isWhole) invalid.push(values[used - 1]!);
    return value;
  };
  const size = (text: string): number => {
    const count = text === "*" ? Number(integer()) : Number(text);
    withinLimit("characters in an expansion", Math.abs(count));
    return count;
  };

  const directives = [...format.matchAll(DIRECTIVE)];
  const literal = (start: number, end?: number): string =>
    unescape(format.slice(start, end), ESCAPES.format).text;
  do {
    let at = 0;
    for (const { 0: all, 1: given, 2: widthText, 3: precisionText, 4: letter, index } of directives) {
      output += literal(at, index);
      at = index + all.length;
      if (all === "%%") {
        output += "%";
        continue;
      }
      const signedWidth = size(widthText!);
      const [flags, width] = [signedWidth < 0 ? `${given}-` : given!, Math.abs(signedWidth)];
      const signedPrecision = precisionText === undefined ? -1 : size(precisionText);
      const precision = signedPrecision < 0 ? undefined : signedPrecision;
      let text: string;
      if (letter! in RADIXES) text = formatInteger(integer(), letter!, flags, width, precision);
      else if (letter === "c") text = values[used++]?.[0] ?? "\0";
      else {
        text = values[used++] ?? "";
        if (letter === "b") ({ text, ends: hasEnded } = unescape(text, ESCAPES.argument));
        text = text.slice(0, precision);
      }
      output += flags.includes("-") ? text.padEnd(width) : text.padStart(width);
      withinLimit("characters in an expansion", output.length);
      if (hasEnded) break;
    }
    if (!hasEnded) output += literal(at);
  } while (!hasEnded && used > 0 && used < values.length);

  for (const value of invalid) {
    await invocation.shell.fail(invocation.streams, `printf: ${value}: invalid number`);
  }
  return (await print(invocation, output)) || Number(invalid.length > 0);
}
