import { unsupported, withinLimit } from "../refusals.js";
import { BLANKS } from "../variables.js";

/**
 * `bare` text can match files. `expanded` text is also split by `IFS`. `quoted` text stays as it is.
 * A `gap` is the space between two of `$@`, which ends a word even inside quotes, and `none` is a `$@` of nothing.
 */
export type Quoting = "quoted" | "bare" | "expanded" | "gap" | "none";
export type Emit = (text: string, quoting: Quoting) => void;

export interface Field {
  text: string;
  /** The text as a glob, where it is one. */
  pattern: string | undefined;
}

const escapePattern = (text: string): string => text.replace(/[*?[\]\\!^.:=-]/g, "\\$&");

export function isPattern(text: string): boolean {
  const bare = text.replace(/\\[^]/g, "_");
  return /[*?]/.test(bare) || (bare.includes("[") && bare.lastIndexOf("]") > bare.indexOf("["));
}

/** Gathers expanded text into the words of a command. */
export class Fields {
  readonly all: Field[] = [];
  #parts: [text: string, isQuoted: boolean][] = [];
  #mayBePattern = false;
  #characters = 0;

  /** Blanks have just ended a word, so one other separator after them ends no further word. */
  #isAfterBlanks = false;
  readonly #separators: string;

  constructor(separators: string) {
    this.#separators = separators;
  }

  readonly emit: Emit = (text, quoting) => {
    withinLimit("characters in an expansion", (this.#characters += text.length));
    if (quoting === "gap") return this.end();
    let start = 0;
    for (let at = 0; quoting === "expanded" && at < text.length; at++) {
      const character = text[at]!;
      if (!this.#separators.includes(character)) continue;
      if ("*?[]\\".includes(character)) unsupported("IFS", "set to a character of globs");
      this.#add(text.slice(start, at), false);
      start = at + 1;
      const isBlank = BLANKS.includes(character);
      const followsWord = this.#parts.length > 0 || this.#isAfterBlanks;
      if (!isBlank && !followsWord) this.#add("", true);
      this.end();
      this.#isAfterBlanks = isBlank && followsWord;
    }
    this.#add(text.slice(start), quoting === "quoted");
  };

  /** A word of nothing, not even empty quotes, is no word. */
  end(): void {
    this.#isAfterBlanks = false;
    if (this.#parts.length === 0) return;
    const text = this.#parts.length === 1 ? this.#parts[0]![0] : this.#parts.map(([part]) => part).join("");
    const pattern =
      this.#mayBePattern &&
      this.#parts.map(([part, isQuoted]) => (isQuoted ? escapePattern(part) : part)).join("");
    withinLimit(
      "words in an expansion",
      this.all.push({ text, pattern: pattern && isPattern(pattern) ? pattern : undefined }),
    );
    this.#parts = [];
    this.#mayBePattern = false;
  }

  #add(text: string, isQuoted: boolean): void {
    if (isQuoted || text !== "") this.#parts.push([text, isQuoted]);
    this.#mayBePattern ||= !isQuoted && /[*?[]/.test(text);
  }
}

export const unescapePattern = (pattern: string): string => pattern.replace(/\\([^])/g, "$1");

/** The folder that a glob lists first. */
export function globBase(pattern: string): string {
  const components = pattern.split("/");
  const count = components.findIndex(isPattern);
  return count <= 0 ? "." : `${unescapePattern(components.slice(0, count).join("/"))}/`;
}
