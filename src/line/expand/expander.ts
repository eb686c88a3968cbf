import { homeFolder, UNKNOWN } from "../../policy/internal.js";
import { checkReadable } from "../names.js";
import { type Piece, type Redirect, type Word, wordsInside } from "../parse/tree.js";
import { withinLimit } from "../refusals.js";
import { BLANKS } from "../variables.js";
import { calculate, calculateAtOnce } from "./arithmetic.js";
import { type Emit, Fields } from "./fields.js";
import { ExpansionError, type ExpansionHost, type WordExpander } from "./host.js";
import { emitValue, expandParameter, isList } from "./parameter.js";
import { type Steps, wait } from "./steps.js";

/** Without quotes, such text may vanish, be split or match files. */
const MAY_CHANGE = /^$|[ \t\n*?]|\[[^]/;

const isQuoted = (piece: Piece): boolean => "quoted" in piece && piece.quoted;

const isSplit = (piece: Piece): boolean => piece.type === "variable" && !piece.quoted;

/** Turns words as they were typed into the text that a command gets. */
export class Expander implements WordExpander {
  readonly host: ExpansionHost;

  constructor(host: ExpansionHost) {
    this.host = host;
  }

  /** The same as `words`, where each is plain and stays one word. Undefined otherwise, and then nothing was done. */
  wordsAtOnce(words: readonly Word[]): string[] | undefined {
    const isUsual = this.host.variables.get("IFS") === BLANKS;
    const texts: string[] = [];
    let characters = 0;
    for (const word of words) {
      const text = this.textAtOnce(word);
      if (
        text === undefined ||
        ((MAY_CHANGE.test(text) || (!isUsual && word.some(isSplit))) &&
          !(word.length > 0 && word.every(isQuoted)))
      ) {
        return undefined;
      }
      withinLimit("characters in an expansion", (characters += text.length));
      texts.push(text);
    }
    return texts;
  }

  textAtOnce(word: Word): string | undefined {
    let whole = "";
    for (const piece of word) {
      if (piece.type === "text") whole += piece.text;
      else if (piece.type !== "variable" || piece.operation || isList(piece.name)) return undefined;
      else withinLimit("characters in an expansion", (whole += this.valueOf(piece.name)).length);
    }
    return whole;
  }

  /** The value of an assignment, where that takes no steps. */
  valueAtOnce(word: Word): string | undefined {
    const [piece] = word;
    if (piece?.type !== "arithmetic" || word.length > 1) return this.textAtOnce(word);
    return calculateAtOnce(piece.formula, this)?.toString();
  }

  /** With splitting and globs. */
  *words(words: readonly Word[]): Steps<string[]> {
    const plain = this.wordsAtOnce(words);
    if (plain) return plain;
    const fields = new Fields(this.host.isPreview ? BLANKS : this.host.variables.separators);
    for (const word of words) {
      yield* this.expand(word, fields.emit);
      fields.end();
    }
    const expanded: string[] = [];
    for (const { text, pattern } of fields.all) {
      const matches = pattern === undefined ? undefined : yield* wait(this.host.glob(pattern));
      if (!matches?.length) expanded.push(text);
      else for (const match of matches) expanded.push(match);
      withinLimit("words in an expansion", expanded.length);
    }
    return expanded;
  }

  *text(word: Word): Steps<string> {
    let whole = this.textAtOnce(word);
    if (whole !== undefined) return whole;
    whole = "";
    yield* this.expand(word, (text) => withinLimit("characters in an expansion", (whole += text).length));
    return whole;
  }

  *pattern(word: Word): Steps<string> {
    const [piece] = word;
    if (word.length === 1 && piece!.type === "text" && !piece!.quoted) return piece!.text;
    let pattern = "";
    yield* this.expand(word, (text, quoting) => {
      pattern += quoting === "quoted" ? text.replace(/[\0-\x7f]/g, "\\$&") : text;
    });
    return pattern;
  }

  /** For each redirect its file, which is ambiguous unless it is one word, or its text. */
  *operands(redirects: readonly Redirect[]): Steps<string[][]> {
    const operands: string[][] = [];
    for (const redirect of redirects) {
      if (redirect.type === "file") operands.push(yield* this.words([redirect.target]));
      else operands.push(redirect.type === "text" ? [yield* this.text(redirect.text)] : []);
    }
    return operands;
  }

  *expand(word: Word, emit: Emit): Steps<void> {
    const { host } = this;
    for (const piece of word) {
      if (piece.type === "text") emit(piece.text, piece.quoted ? "quoted" : "bare");
      else if (piece.type === "home") emit(host.lookUp("HOME") ?? homeFolder(), "quoted");
      else if (piece.type === "process") emit(host.substituteProcess(piece.body), "quoted");
      else if (piece.type === "spread") yield* this.#spread(piece.pieces, emit);
      else {
        const quoting = piece.quoted ? "quoted" : "expanded";
        if (piece.type === "command") emit(yield* wait(host.substituteCommand(piece.body)), quoting);
        else if (piece.type === "variable" && !piece.operation) emitValue(this, piece, emit);
        else if (host.isPreview) emit(yield* this.#preview(piece), quoting);
        else if (piece.type === "arithmetic") emit(`${yield* calculate(piece.formula, this)}`, quoting);
        else yield* expandParameter(this, piece, piece.operation!, emit);
      }
    }
  }

  valueOf(name: string): string {
    const value = this.host.lookUp(name);
    if (value !== undefined) return value;
    checkReadable(name);
    if (this.host.rejectsUnset) throw new ExpansionError(`${name}: unbound variable`);
    return "";
  }

  /** Quotes around a `$@` of nothing make no word by themselves. */
  *#spread(pieces: Word, emit: Emit): Steps<void> {
    const parts: Parameters<Emit>[] = [];
    yield* this.expand(pieces, (...part) => withinLimit("words in an expansion", parts.push(part) / 2));
    const hasNone = parts.some(([, quoting]) => quoting === "none");
    for (const [text, quoting] of parts) if (text !== "" || !hasNone) emit(text, quoting);
  }

  /** Its value is left open, but the commands inside it are visited. */
  *#preview(piece: Extract<Piece, { type: "variable" | "arithmetic" }>): Steps<string> {
    for (const word of wordsInside(piece)) yield* this.text(word);
    return UNKNOWN;
  }
}
