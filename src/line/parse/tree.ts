// The subset of bash that runs here. Whatever the parser hands on is in one of these shapes.
import type { Refusal } from "../../policy/internal.js";

export type Piece =
  | { type: "text"; text: string; quoted: boolean }
  | { type: "home" }
  | { type: "variable"; name: string; operation?: Operation | undefined; quoted: boolean }
  | { type: "command"; body: Node; quoted: boolean }
  | { type: "arithmetic"; formula: Formula; quoted: boolean }
  | { type: "process"; body: Node }
  /** Double quotes around `$@`. With no parameters, they make no word unless they hold other text. */
  | { type: "spread"; pieces: Word };

export const quotedText = (text: string): Piece => ({ type: "text", text, quoted: true });
export const bareText = (text: string): Piece => ({ type: "text", text, quoted: false });

/** Braces are already expanded. */
export type Word = readonly Piece[];

export type Operation =
  | { type: "length" }
  | { type: "default"; operator: string; operand: Word }
  | { type: "remove"; operator: string; pattern: Word }
  | { type: "replace"; operator: string; pattern: Word; replacement: Word }
  | { type: "slice"; offset: Word; length: Word | undefined }
  | { type: "case"; operator: string };

/** A constant, a variable's name, the index of one of the formula's words, or an operation. */
export type Expression =
  bigint | string | number | { operator: string; operands: readonly Expression[]; target?: string };

/** Arithmetic, with the words in it that must be expanded first. */
export interface Formula {
  expression: Expression;
  words: readonly Word[];
}

/** The inside of `[[ ]]`. */
export type Test =
  { operator: string; words: readonly Word[] } | { operator: "&&" | "||" | "!"; tests: readonly Test[] };

export const filesTestedBy = (operator: string): boolean => /^-([a-hkprsuwxGLOS]|nt|ot|ef)$/.test(operator);

export type Redirect =
  | { type: "file"; fd: number; operator: "<" | ">" | ">>"; target: Word }
  | { type: "text"; fd: 0; text: Word }
  | { type: "copy"; fd: number; from: number };

export interface Assignment {
  name: string;
  value: Word;
  /** `+=` */
  appends: boolean;
}

export interface Simple {
  type: "simple";
  assignments: readonly Assignment[];
  words: readonly Word[];
  redirects: readonly Redirect[];
  /** It is the whole of `$(<file)`. */
  printsInput?: true;
}

export interface Arithmetic {
  type: "arithmetic";
  formula: Formula;
  text: string;
}

export interface CaseItem {
  patterns: readonly Word[];
  body: Node;
  terminator: ";;" | ";&" | ";;&";
}

/** A `text` is the part as it was typed. Of `for` and `case`, that is the head. */
export type Node =
  | Simple
  | Arithmetic
  | { type: "list"; items: readonly Node[] }
  | { type: "chain"; items: readonly Node[]; operators: readonly ("&&" | "||")[] }
  | { type: "pipeline"; stages: readonly Node[] }
  | { type: "not"; body: Node }
  | { type: "subshell"; body: Node }
  | { type: "redirected"; body: Node; redirects: readonly Redirect[] }
  | { type: "if"; branches: readonly { condition: Node; body: Node }[]; otherwise: Node | undefined }
  | { type: "for"; name: string; words: readonly Word[]; body: Node; text: string }
  | { type: "count"; start: Arithmetic; condition: Arithmetic; step: Arithmetic; body: Node }
  | { type: "while"; condition: Node; runsOnSuccess: boolean; body: Node }
  | { type: "case"; word: Word; items: readonly CaseItem[]; text: string }
  | { type: "test"; test: Test }
  | { type: "function"; name: string; body: Node; text: string }
  | { type: "background"; body: Node; text: string }
  | { type: "timed"; body: Node; isPosix: boolean }
  /** In a sourced file, what cannot run here is refused only if it is reached. */
  | { type: "refused"; refusal: Refusal };

export type NodeOf<Type> = Extract<Node, { type: Type }>;

/** The word's text, if it is text and nothing else. */
export const literal = (word: Word | undefined): string | undefined =>
  word?.every((piece) => piece.type === "text") ? word.map(({ text }) => text).join("") : undefined;

/** The words that must be expanded for a piece to be computed. */
export const wordsInside = (piece: Extract<Piece, { type: "variable" | "arithmetic" }>): readonly Word[] =>
  piece.type === "arithmetic"
    ? piece.formula.words
    : Object.values(piece.operation ?? {}).filter(Array.isArray);

/** What redirects give a command as input: the text of a heredoc, true for a file, and undefined for no change. */
export function redirectedInput(
  redirects: readonly Redirect[],
  operands: readonly string[][],
): string | true | undefined {
  const index = redirects.findLastIndex(({ fd }) => fd === 0);
  return index < 0 ? undefined : redirects[index]!.type === "text" ? operands[index]![0] : true;
}
