import { unsupported, withinLimit } from "../refusals.js";
import { bareText, type Piece } from "./tree.js";

/** An unquoted `{`, `,` or `}`, or anything else. */
type Token = "{" | "," | "}" | Piece;

const SEQUENCE = /^(?:([+-]?\d+)\.\.([+-]?\d+)|([a-z])\.\.([a-z]))(?:\.\.([+-]?\d+))?$/i;

const asPiece = (token: Token): Piece => (typeof token === "string" ? bareText(token) : token);

export function expandBraces(pieces: readonly Piece[], source: string): Piece[][] {
  const tokens = pieces.flatMap((piece): Token[] =>
    piece.type === "text" && !piece.quoted
      ? piece.text
          .match(/[{,}]|[^{,}]+/g)!
          .map((part) => (/^[{,}]$/.test(part) ? (part as Token) : bareText(part)))
      : [piece],
  );
  return expand(tokens, source, 0);
}

function expand(tokens: readonly Token[], source: string, depth: number): Piece[][] {
  withinLimit("levels of nesting", depth);
  // For each `{`, the commas at its own level and then its `}`.
  const groups = new Map<number, number[]>();
  const open: number[][] = [];
  let strayClose = -1;
  for (const [index, token] of tokens.entries()) {
    if (token === "{") open.push([index]);
    else if (typeof token === "string") open.at(-1)?.push(index);
    if (token === "}" && open.length > 0) groups.set(open.at(-1)![0]!, open.pop()!);
    else if (token === "}") strayClose = index;
  }
  const hasDots = source.includes("..");
  const hasComma = source.includes(",");

  const columns: Piece[][][] = [];
  let count = 1;
  for (let index = 0; index < tokens.length; index++) {
    const marks = groups.get(index);
    const inner = marks?.length === 2 && marks[1] === index + 2 ? asPiece(tokens[index + 1]!) : undefined;
    let choices = inner?.type === "text" && !inner.quoted ? sequence(inner.text, source) : undefined;
    if (marks && marks.length > 2) {
      let total = 0;
      choices = marks.slice(1).flatMap((end, n) => {
        const words = expand(tokens.slice(marks[n]! + 1, end), source, depth + 1);
        withinLimit("words in an expansion", (total += words.length));
        return words;
      });
    }
    // Where a group is only text, bash looks further for its `}` or its commas, by rules of its own.
    if (marks && !choices && ((strayClose > index && (hasComma || hasDots)) || (hasComma && hasDots))) {
      unsupported(source, "an ambiguous brace expression", "quote the braces that are text");
    }
    if (choices) index = marks!.at(-1)!;
    columns.push(choices ?? [[asPiece(tokens[index]!)]]);
    withinLimit("words in an expansion", (count *= choices?.length ?? 1));
  }
  withinLimit("characters in an expansion", count * columns.length * 8);
  if (columns.length === 1) return columns[0]!;
  return Array.from({ length: count }, (_, n) => {
    let stride = count;
    return columns.flatMap(
      (choices) => choices[Math.floor(n / (stride /= choices.length)) % choices.length]!,
    );
  });
}

function sequence(inner: string, source: string): Piece[][] | undefined {
  const [isSequence, from = "", to = "", fromLetter, toLetter, by = "1"] = SEQUENCE.exec(inner) ?? [];
  if (!isSequence) return undefined;
  const [first, last] = fromLetter
    ? [fromLetter.charCodeAt(0), toLetter!.charCodeAt(0)]
    : [Number(from), Number(to)];
  const step = (Math.abs(Number(by)) || 1) * (first <= last ? 1 : -1);
  const length = Math.floor((last - first) / step) + 1;
  withinLimit("words in an expansion", length);
  if (![first, last, step].every(Number.isSafeInteger) || (fromLetter && (first ^ last) & 32)) {
    unsupported(source, "a sequence of huge numbers or of mixed case");
  }
  const width = /^-?0\d/.test(from) || /^-?0\d/.test(to) ? Math.max(from.length, to.length) : 0;
  const format = (n: number): string =>
    fromLetter
      ? String.fromCharCode(n)
      : n < 0
        ? `-${`${-n}`.padStart(width - 1, "0")}`
        : `${n}`.padStart(width, "0");
  return Array.from({ length }, (_, n) => [bareText(format(first + n * step))]);
}
