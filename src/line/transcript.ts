// Output as a reader wants it: what a terminal would be left showing, and a note in place of binary data.
import { stripANSI } from "bun";

import { Capture } from "../core/capture.js";

/* oxlint-disable no-control-regex -- control characters are this file's subject */
/** The control characters that text for a terminal has no use for. */
const CONTROL = /[\0-\x06\x0e-\x1a\x1c-\x1f]/;
/** Those, and what the decoder leaves in place of bytes that are not UTF-8. */
const NOT_TEXT = /[\0-\x06\x0e-\x1a\x1c-\x1f\ufffd]/g;
/** Moving to the first column starts a new frame, as `\r` does. */
const FIRST_COLUMN = /\x1b\[[01]?G/g;
/** Taken a line at a time, so that an escape sequence that never ends cannot swallow the rest. */
const FROM_ESCAPE = /\x1b.*/g;
/* oxlint-enable no-control-regex */

/** Below this share of odd characters it is text, such as the names from `find -print0`. */
const BINARY_SHARE = 0.3;
const SIGNATURE_BYTES = 8;
const NEWLINE = 10;
/** A longer line is no progress bar, and is passed on before it ends. */
const MAX_HELD_LENGTH = 1 << 16;
const MAX_ESCAPE_LENGTH = 256;

/** A run of binary data. `after` is the text behind it, which is part of it if more binary data follows. */
interface Binary {
  signature: string;
  bytes: number;
  after: string;
}

/** A capture that cleans what it is given before the cap applies, in memory that depends on the cap alone. */
export class Transcript extends Capture {
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  /** The line that has not ended yet, which a `\r` may still replace. */
  #held = "";
  #binary: Binary | undefined;

  override write(chunk: Uint8Array): void {
    // Decoding binary data is slow, and a chunk that ends no line has no text to find.
    if (this.#binary?.after === "" && chunk.includes(0) && chunk.at(-1) !== NEWLINE) {
      this.#binary.bytes += chunk.length;
      return;
    }
    const text = this.#decoder.decode(chunk, { stream: true });
    if (!(CONTROL.test(text) && this.#takeBinary(chunk, text))) this.#takeText(text);
  }

  /** Takes the last line as ended. Only then does `truncated` count it. */
  override output(): string {
    this.#takeText(this.#decoder.decode());
    this.#keep(this.#held);
    this.#held = "";
    return super.output();
  }

  /** Counts from the first line that is not text to the last character that is not. False if it is mostly text. */
  #takeBinary(chunk: Uint8Array, text: string): boolean {
    const start = this.#binary ? 0 : text.lastIndexOf("\n", text.search(NOT_TEXT)) + 1;
    let end = text.length;
    while (text[end - 1]!.search(NOT_TEXT) < 0) end--;
    if (!this.#binary) {
      if (text.match(NOT_TEXT)!.length < (end - start) * BINARY_SHARE) return false;
      this.#takeText(text.slice(0, start) || (this.#held && "\n"));
    }
    const data = chunk.subarray(Buffer.byteLength(text.slice(0, start)));
    const binary = (this.#binary ??= { signature: signatureOf(data), bytes: 0, after: "" });
    const after = this.#decoder.decode() === "" && text.endsWith("\n") ? text.slice(end) : "";
    binary.bytes += Buffer.byteLength(binary.after) + data.length - Buffer.byteLength(after);
    binary.after = after;
    return true;
  }

  #takeText(text: string): void {
    if (this.#binary) {
      const { bytes, signature, after } = this.#binary;
      this.#binary = undefined;
      this.#keep(`[binary output: ${bytes} bytes, starting with ${signature}]\n${after}`);
    }
    const end = text.lastIndexOf("\n") + 1;
    if (end > 0) this.#keep(this.#held + text.slice(0, end));
    this.#held = end > 0 ? text.slice(end) : this.#held + text;
    if (this.#held.length > MAX_HELD_LENGTH) this.#shorten();
  }

  /** Drops the frames that are already replaced. If the line is still too long, it is passed on. */
  #shorten(): void {
    const held = this.#held.replace(FIRST_COLUMN, "\r");
    const frame = held.lastIndexOf("\r");
    this.#held = frame < 0 ? held : cleaned(held.slice(0, frame)) + held.slice(frame);
    if (this.#held.length <= MAX_HELD_LENGTH) return;
    // The last escape sequence may be unfinished.
    const escape = this.#held.indexOf("\x1b", this.#held.length - MAX_ESCAPE_LENGTH);
    this.#keep(escape < 0 ? this.#held : this.#held.slice(0, escape));
    this.#held = escape < 0 ? "" : this.#held.slice(escape);
  }

  #keep(text: string): void {
    if (text !== "") super.write(Buffer.from(cleaned(text)));
  }
}

function cleaned(text: string): string {
  const plain = text
    .replace(FIRST_COLUMN, "\r")
    .replace(FROM_ESCAPE, stripANSI)
    .replaceAll("\0", "\\0")
    .replaceAll("\r\n", "\n");
  return plain.includes("\r") ? plain.split("\n").map(lastFrame).join("\n") : plain;
}

const lastFrame = (line: string): string => line.split("\r").findLast(Boolean) ?? "";

/** The first bytes tell the format, as in `\x89PNG`. */
const signatureOf = (data: Uint8Array): string =>
  Array.from(data.subarray(0, SIGNATURE_BYTES), (byte) =>
    byte > 32 && byte < 127 ? String.fromCharCode(byte) : `\\x${byte.toString(16).padStart(2, "0")}`,
  ).join("");
