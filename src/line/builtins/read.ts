import { optionTable, readArgv, UNKNOWN } from "../../policy/internal.js";
import { fromBytes, isAscii } from "../expand/text.js";
import { checkVariable, IDENTIFIER } from "../names.js";
import { unsupported, withinLimit } from "../refusals.js";
import { readPiece } from "../shell/records.js";
import { BLANKS } from "../variables.js";
import type { BuiltIn, Invocation } from "./built-in.js";

interface Request {
  isRaw: boolean;
  delimiter: number;
  maxBytes: number;
  /** -n, -p and -s act differently on a terminal. */
  wantsTerminal: boolean;
  names: string[];
}

function parse(args: readonly string[]): Request {
  const { options, operands } = readArgv(args, 0, optionTable("r s d= n= p="), { optionsEndAt: 1 });
  const given = (name: string) => options.findLast(({ spelling }) => spelling === name);
  const rare = options.find(
    ({ isKnown, spelling, spec, value }) =>
      !isKnown ||
      (spec!.arity === 1 && value === undefined) ||
      (spelling === "-n" && !/^[1-9\0][\d\0]{0,6}$/.test(value!)),
  );
  if (rare) unsupported(`read ${rare.spelling}`, "a form other than -r, -s, -d END, -n COUNT and -p PROMPT");
  for (const name of operands) {
    if (name === "_" || name.includes(UNKNOWN)) continue;
    if (!IDENTIFIER.test(name)) unsupported(`read ${name}`, "a read into something other than a variable");
    checkVariable(name);
  }
  return {
    isRaw: given("-r") !== undefined,
    delimiter: Buffer.from(given("-d")?.value ?? "\n")[0] ?? 0,
    maxBytes: Number(given("-n")?.value ?? Infinity),
    wantsTerminal: (given("-p") ?? given("-s") ?? given("-n")) !== undefined,
    names: operands,
  };
}

/** The record has a byte in each character, and is whole if the input did not end first. */
async function readRecord(
  { shell, streams: [input] }: Invocation,
  { delimiter, maxBytes }: Request,
): Promise<{ bytes: string; isWhole: boolean }> {
  for (let bytes = ""; ;) {
    const reading = readPiece(shell.line, input, delimiter, maxBytes - bytes.length);
    const piece = typeof reading === "string" ? reading : await reading;
    const isDelimited = piece.charCodeAt(piece.length - 1) === delimiter;
    bytes += (isDelimited ? piece.slice(0, -1) : piece).replaceAll("\0", "");
    const isWhole = isDelimited || bytes.length === maxBytes;
    if (isWhole || piece === "") return { bytes, isWhole };
    withinLimit("characters in an expansion", bytes.length);
    await shell.yieldToHost();
  }
}

/** An escaped character has a NUL before it, and is never a separator. */
function split(text: string, count: number, separators: string): string[] {
  const isSeparator = (at: number): boolean =>
    at < text.length && separators.includes(text[at]!) && text[at - 1] !== "\0";
  const isBlank = (at: number): boolean => isSeparator(at) && BLANKS.includes(text[at]!);
  let at = 0;
  const skipBlanks = (): void => {
    while (isBlank(at)) at++;
  };
  const take = (): string => {
    const start = at;
    while (at < text.length && !isSeparator(at)) at++;
    const field = text.slice(start, at);
    skipBlanks();
    if (isSeparator(at)) at++;
    skipBlanks();
    return field;
  };
  skipBlanks();
  const fields = Array.from({ length: count - 1 }, take);
  // The last name takes the rest, and one field there loses the separator after it.
  const start = at;
  const only = take();
  let end = text.length;
  while (end > start && isBlank(end - 1)) end--;
  if (at < text.length && text[end - 2] === "\0" && BLANKS.includes(text[end - 1]!)) {
    unsupported("read", "given a line that ends in an escaped blank", "use read -r");
  }
  return [...fields, at >= text.length ? only : text.slice(start, end)];
}

/** A loop asks the same thing for each line of its input. */
let last: { key: string; request: Request } | undefined;

export const read: BuiltIn = (args) => {
  const key = JSON.stringify(args);
  if (last?.key !== key) last = { key, request: parse(args) };
  const { request } = last;
  return {
    isInert: true,
    assigns: request.names.length > 0 ? request.names : ["REPLY"],
    readsInput: true,
    run: (invocation) => readVariables(invocation, request),
  };
};

async function readVariables(invocation: Invocation, request: Request): Promise<number> {
  const { isRaw, delimiter, names } = request;
  const { shell, streams } = invocation;
  const { separators } = shell.variables;
  if (
    request.wantsTerminal &&
    typeof streams[0] === "number" &&
    process.getBuiltinModule("node:tty").isatty(streams[0])
  ) {
    unsupported("read", "given -n, -p or -s on a terminal", "use echo and a plain read");
  }
  let [line, isWhole] = ["", false];
  for (let isContinued = true; isContinued;) {
    const record = await readRecord(invocation, request);
    const text = fromBytes(record.bytes, "read");
    if (request.maxBytes < Infinity && (!isAscii(text) || (!isRaw && text.includes("\\")))) {
      unsupported("read -n", "given an escape or a character beyond ASCII");
    }
    isContinued = false;
    isWhole = record.isWhole;
    const unescape = (_: string, character: string): string => {
      if (character === "") {
        isContinued = isWhole || unsupported("read", "given input that ends in a backslash", "use read -r");
      }
      const escaped = isContinued ? String.fromCharCode(delimiter) : character;
      return escaped === "" || escaped === "\n" || escaped === "\0" ? "" : `\0${escaped}`;
    };
    line += isRaw ? text : text.replace(/\\([^]?)/g, unescape);
    withinLimit("characters in an expansion", line.length);
    if (isContinued) await shell.yieldToHost();
  }
  const values = names.length > 0 ? split(line, names.length, separators) : [line];
  for (const [index, value] of values.entries()) {
    if (names[index] !== "_") shell.variables.set(names[index] ?? "REPLY", value.replaceAll("\0", ""));
  }
  return Number(!isWhole);
}
