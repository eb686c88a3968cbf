import { withinLimit } from "../refusals.js";

/**
 * `bare` text can match files. `expanded` text is also split at blanks. `quoted` text stays as it is.
 * A `gap` is the space between two of `$@`, which ends a word even inside quotes, and `none` is a `$@` of nothing.
 */
export type Quoting = "quoted" | "bare" | "expanded" | "gap" | "none";
export type Emit = (text: string, quoting: Quoting) => void;

export interface Field {
  text: string;
  /** The text as a glob, where it is one. */
  pattern: string | undefined;
}

export const escapePattern = (text: string): string => text.replace(/[*?[\]\\!^.:=-]/g, "\\$&");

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

  readonly emit: Emit = (text, quoting) => {
    withinLimit("characters in an expansion", (this.#characters += text.length));
    if (quoting === "gap") return this.end();
    if (quoting !== "expanded" || !/[ \t\n]/.test(text)) return this.#add(text, quoting === "quoted");
    for (const [part] of text.matchAll(/[ \t\n]+|[^ \t\n]+/g)) {
      if (" \t\n".includes(part[0]!)) this.end();
      else this.#add(part, false);
    }
  };

  /** A word of nothing, not even empty quotes, is no word. */
  end(): void {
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
