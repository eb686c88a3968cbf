import { Scanner } from "./scanner.js";

const BLANKS = /[ \t]*/y;
const SEPARATORS = /[\s;]*/y;
const END = /[ \t]*(?=[;\n}#]|$)/y;
const DELIMITER = /[!-Z^-~]/y;
const LINE_ADDRESS = /\d+(~\d+)?|\$|[+~]\d+/y;
const PLAIN_COMMAND = /[dDgGhHnNpPxz=F}]|[lqQ][ \t]*\d*|[bTt:][ \t]*[\w.-]*(?=[ \t]*([;\n}]|$))/y;
const TEXT_COMMAND = /#[^\n]*|[aic](\\[^]|[^\n\\])*(\\$)?/y;
const BRACKET_START = /\[\^?\]?/y;
const BRACKET_ITEM = /\[:[a-z]+:\]|\[(?![:.=])|[^[\]\n]/y;
const CHARACTER = /\\[^]|[^\\\n]/y;

/**
 * Gives the text from the first thing in a sed script that is not plain stream editing.
 * That is `e`, `r`, `R`, `w` and `W`, as commands or as flags, and anything that this reader does not know.
 */
export function unsafeInSed(script: string): string | undefined {
  const scanner = new Scanner(script);
  for (scanner.take(SEPARATORS); !scanner.isDone; scanner.take(SEPARATORS)) {
    const { rest } = scanner;
    if (!readAddresses(scanner) || !readCommand(scanner)) return rest;
  }
  return undefined;
}

function readAddresses(scanner: Scanner): boolean {
  do {
    if (scanner.take(LINE_ADDRESS)) continue;
    const delimiter = scanner.take(/\\/y) ? scanner.take(DELIMITER) : (scanner.take(/\//y) ?? "");
    if (delimiter === "") break;
    if (!readUntil(scanner, delimiter, true)) return false;
    scanner.take(/[IM]*/y);
  } while (scanner.take(/[ \t]*,[ \t]*/y));
  scanner.take(/[ \t]*!?/y);
  scanner.take(BLANKS);
  return true;
}

function readCommand(scanner: Scanner): boolean {
  if (scanner.take(/\{/y) || scanner.take(TEXT_COMMAND)) return true;
  const replaces = scanner.take(/[sy]/y);
  if (replaces) {
    const delimiter = scanner.take(DELIMITER);
    if (!readUntil(scanner, delimiter, replaces === "s") || !readUntil(scanner, delimiter, false)) {
      return false;
    }
    scanner.take(/[gpiImM\d \t]*/y);
  } else if (!scanner.take(PLAIN_COMMAND)) return false;
  return scanner.take(END) !== undefined;
}

/** In a regular expression, a delimiter inside brackets does not count, and a backslash there is plain. */
function readUntil(scanner: Scanner, delimiter: string | undefined, isRegex: boolean): boolean {
  for (;;) {
    if (isRegex && scanner.take(BRACKET_START)) {
      while (scanner.take(BRACKET_ITEM));
      if (!scanner.take(/\]/y)) return false;
      continue;
    }
    const character = scanner.take(CHARACTER);
    if (character === undefined || character === delimiter) return character !== undefined;
  }
}
