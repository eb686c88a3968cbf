import { isUtf8 } from "node:buffer";

import { unsupported } from "../refusals.js";
import type { Variables } from "../variables.js";

export const isAscii = (text: string): boolean => /^[\0-\x7f]*$/.test(text);

/** One character for each byte of the text. */
export const toBytes = (text: string): string =>
  isAscii(text) ? text : Buffer.from(text).toString("latin1");

/** Words are strings here, so bytes that are not text cannot be passed on unchanged. */
export function decode(bytes: Buffer, source: string): string {
  if (!isUtf8(bytes)) {
    unsupported(source, "giving bytes that are not UTF-8 as a word", "keep them in a pipe or a file");
  }
  return bytes.toString();
}

/** The reverse of `toBytes`. */
export const fromBytes = (bytes: string, source: string): string =>
  isAscii(bytes) ? bytes : decode(Buffer.from(bytes, "latin1"), source);

/** How bash counts and matches text under the line's locale: by characters in UTF-8, and otherwise by bytes. */
export class Units {
  readonly isUnicode: boolean;

  constructor(variables: Variables) {
    this.isUnicode = /utf-?8/i.test(variables.locale("LC_CTYPE"));
  }

  of(text: string): string {
    return this.isUnicode ? text : toBytes(text);
  }

  toText(units: string, source: string): string {
    return this.isUnicode ? units : fromBytes(units, source);
  }
}
