// The plainest forms of the programs that only pick lines out of their input, as GNU's do it.

export interface Selection {
  files: readonly string[];
  /** Its output for all of its input. Undefined where only the real program knows the answer. */
  select(input: Buffer): Uint8Array | string | undefined;
  /** Set where the output lies within this many lines of one end, so that the rest need not be read. */
  near?: { end: "start" | "end"; lines: number };
  /** It leaves the rest of its input for the next command. */
  stopsEarly?: true;
}

const NEWLINE = 10;
const NUMBER_WIDTH = 6;

/** Where the text after the first `lines` newlines starts, and how many of them there were. */
export function skipLines(bytes: Buffer, lines: number, from = 0): { at: number; skipped: number } {
  let [at, skipped] = [from, 0];
  for (let end; skipped < lines && (end = bytes.indexOf(NEWLINE, at)) >= 0; skipped++) at = end + 1;
  return { at: skipped < lines ? bytes.length : at, skipped };
}

function lineRange(bytes: Buffer, first: number, last: number): Buffer {
  const start = skipLines(bytes, first - 1).at;
  return bytes.subarray(start, last === Infinity ? undefined : skipLines(bytes, last - first + 1, start).at);
}

function lastLines(bytes: Buffer, lines: number): Buffer {
  // The final byte belongs to the last line, newline or not.
  let start = bytes.length;
  for (let count = 0; count < lines && start > 0; count++) {
    start = start > 1 ? bytes.lastIndexOf(NEWLINE, start - 2) + 1 : 0;
  }
  return bytes.subarray(start);
}

function numbered(bytes: Buffer): Buffer | undefined {
  // To nl, a line such as `\:\:` starts a section.
  if (bytes.includes("\\:")) return undefined;
  const lines = bytes.toString("latin1").split("\n");
  if (lines.at(-1) === "") lines.pop();
  let text = "";
  for (let index = 0; index < lines.length; index++) {
    text += `${`${index + 1}`.padStart(NUMBER_WIDTH)}\t${lines[index]}\n`;
  }
  return Buffer.from(text, "latin1");
}

const range = (files: readonly string[], first: number, last: number): Selection => ({
  files,
  select: (input) => lineRange(input, first, last),
  ...(last < Infinity && { near: { end: "start", lines: last } }),
});

/** `-n 5`, `-n5`, `-5`, or ten. */
function countIn(args: readonly string[]): [count: string, files: readonly string[]] {
  if (args[0] === "-n") return [args[1] ?? "", args.slice(2)];
  return /^-(n.|\d)/.test(args[0] ?? "") ? [args[0]!.replace(/^-n?/, ""), args.slice(1)] : ["10", args];
}

const FORMS: Readonly<Record<string, (args: readonly string[]) => Selection | false>> = {
  cat: (files) => ({ files, select: (input) => input }),
  head(args) {
    const [count, files] = countIn(args);
    return /^[1-9]\d{0,3}$/.test(count) && { ...range(files, 1, Number(count)), stopsEarly: true };
  },
  tail(args) {
    const [count, files] = countIn(args);
    const lines = Number(count);
    if (!/^\+?[1-9]\d{0,8}$/.test(count)) return false;
    if (count.startsWith("+")) return range(files, lines, Infinity);
    return { files, select: (input) => lastLines(input, lines), near: { end: "end", lines } };
  },
  sed([option, script = "", ...files]) {
    const [, first, last = first] = /^([1-9]\d{0,8})(?:,([1-9]\d{0,8}|\$))?p$/.exec(script) ?? [];
    // A range that ends before it starts still gives its first line.
    const end = last === "$" ? Infinity : Math.max(Number(first), Number(last));
    return option === "-n" && first !== undefined && range(files, Number(first), end);
  },
  nl: ([option, ...files]) => option === "-ba" && files.length > 0 && { files, select: numbered },
  wc: ([option, ...files]) =>
    option === "-l" && {
      files,
      select: (input) => `${[skipLines(input, Infinity).skipped, ...files].join(" ")}\n`,
    },
};

/** Undefined for any other program, option or spelling. */
export function selectionFor([name, ...args]: readonly string[]): Selection | undefined {
  const selection = Object.hasOwn(FORMS, name!) && FORMS[name!]!(args);
  if (!selection || (selection.files.length > 1 && name !== "cat")) return undefined;
  // Under /dev and /proc a name means one thing to this process and another to a child.
  return selection.files.some((file) => /^(-|$|\/+(dev|proc)\/)|\n/.test(file)) ? undefined : selection;
}
