// Draws output much as a terminal would: in colour, and with only the last frame of a progress line.
import type { OutputEvent } from "../protocol.js";
import { element } from "./dom.js";

/* eslint-disable no-control-regex -- Control characters are what this file reads. */
/** A carriage return, or an escape sequence: one with parameters, one with a text such as a title, or a short one. */
const CONTROL = /(\r|\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~]))/;
/** An escape sequence that the end of a chunk has cut in two. */
const UNFINISHED_ESCAPE = /\x1b(?:\[[0-?]{0,64}|\][^\x07\x1b\n]{0,2048}\x1b?|[ -/]?)$/;
const STYLE = /^\x1b\[([\d;]*)m$/;

/** A block ends with the first line that takes it past this size, or inside a line at four times the size. */
const BLOCK_CHARACTERS = 8000;

/** Each stream has its own, so that a progress line on stderr cannot overwrite stdout. */
class Cursor {
  /** The start of an escape sequence, held until the rest comes. */
  held = "";
  isBold = false;
  colour: number | undefined;
  /** What this stream has drawn of the current line. */
  line: HTMLElement[] = [];
  /** After a carriage return, the next text replaces the line. */
  isAtStart = false;

  /** Takes bold and the eight basic colours, bright or not. Other styles are dropped. */
  applyStyle(parameters: string): void {
    const codes = parameters.split(";").map(Number);
    for (let code; (code = codes.shift()) !== undefined;) {
      if (code === 0 || code === 1 || code === 22) this.isBold = code === 1;
      if (code === 0 || code === 38 || code === 39) this.colour = undefined;
      if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) this.colour = code % 10;
      // These two are followed by a colour of their own: `5;index` or `2;red;green;blue`.
      if (code === 38 || code === 48) codes.splice(0, codes[0] === 5 ? 2 : 4);
    }
  }
}

export class Screen {
  readonly node = element("div", {});
  readonly #cursors = { stdout: new Cursor(), stderr: new Cursor() };
  #block: { node: HTMLElement; characters: number; lines: number } | undefined;

  write({ stream, text }: OutputEvent): void {
    const cursor = this.#cursors[stream];
    const whole = cursor.held + text;
    cursor.held = UNFINISHED_ESCAPE.exec(whole)?.[0] ?? "";
    // Splitting at a pattern with a group gives text and controls by turns.
    const pieces = whole
      .slice(0, whole.length - cursor.held.length)
      .replaceAll("\r\n", "\n")
      .split(CONTROL);
    for (const [index, piece] of pieces.entries()) {
      if (index % 2 === 0) this.#print(stream, piece);
      else if (piece === "\r") cursor.isAtStart = true;
      else if (STYLE.test(piece)) cursor.applyStyle(piece.slice(2, -1));
    }
  }

  #print(stream: OutputEvent["stream"], text: string): void {
    if (text === "") return;
    const cursor = this.#cursors[stream];
    if (cursor.isAtStart && !text.startsWith("\n")) for (const span of cursor.line.splice(0)) span.remove();
    cursor.isAtStart = false;

    const colour = cursor.colour === undefined ? "" : `colour-${cursor.colour}`;
    const className = `${stream} ${colour} ${cursor.isBold ? "bold" : ""}`;
    const linesEnd = text.lastIndexOf("\n") + 1;
    for (let start = 0, end; start < linesEnd; start = end) {
      end = text.indexOf("\n", start + BLOCK_CHARACTERS) + 1 || linesEnd;
      this.#append(text.slice(start, end), className);
    }
    if (linesEnd > 0) cursor.line = [];
    if (linesEnd < text.length) cursor.line.push(this.#append(text.slice(linesEnd), className));
  }

  #append(text: string, className: string): HTMLElement {
    const block = (this.#block ??= {
      node: this.node.appendChild(element("div", {})),
      characters: 0,
      lines: 0,
    });
    block.characters += text.length;
    block.lines += text.split("\n").length - 1;
    if (block.characters > BLOCK_CHARACTERS * (text.endsWith("\n") ? 1 : 4)) {
      // From here on it is laid out only while in view, and this estimate of its height stands in for it.
      block.node.style.cssText = `content-visibility: auto; contain-intrinsic-height: auto ${block.lines + 1}lh`;
      this.#block = undefined;
    }
    return block.node.appendChild(element("span", { className }, text));
  }
}
