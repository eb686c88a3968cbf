import type * as Bash from "unbash";

import { checkReadable, isProvided } from "../names.js";
import { malformed, unsupported } from "../refusals.js";
import { lowerArithmetic } from "./arithmetic.js";
import { expandBraces } from "./braces.js";
import type { Context } from "./context.js";
import { bareText, type Operation, type Piece, quotedText, type Word } from "./tree.js";

type Source = Pick<Bash.Word, "text" | "parts"> & { value?: string };

/** A command's word: several, where it has braces. */
export function lowerArgument(context: Context, word: Bash.Word): Word[] {
  const pieces = lowerPieces(context, word, false);
  if (!hasBraces(pieces)) return [withTildes(pieces, "word")];
  const words = expandBraces(pieces, word.text);
  if (words.length === 1 && hasBraces(words[0]!)) return [withTildes(joinText(words[0]!), "word")];
  context.grows(words.length);
  // bash expands braces in the source text, where `$a{b,c}` becomes `$ab $ac`.
  if (/\$(\w+\{|[,}])/.test(word.text) || (/\$\w+[,}]/.test(word.text) && /\}[\w{]/.test(word.text))) {
    unsupported(word.text, "a variable name that braces could extend", "write ${name}");
  }
  return words.map((each) => withTildes(joinText(each), "start"));
}

export const hasBraces = (pieces: Word): boolean =>
  pieces.some((piece) => piece.type === "text" && !piece.quoted && piece.text.includes("{"));

/** A word that takes no brace expansion. In the value of an assignment, a tilde may also follow a colon. */
export const lowerWord = (context: Context, word: Source, tildes: "start" | "value" = "start"): Word =>
  withTildes(lowerPieces(context, word, false), tildes);

export function lowerPieces(
  context: Context,
  { text, value = text, parts }: Source,
  quoted: boolean,
): Piece[] {
  if (!parts && text.includes("$\\\n")) unsupported(text, "an expansion that is split over two lines");
  if (!parts) return quoted ? [quotedText(value)] : unescaped(text);
  return joinText(lowerParts(context, parts, quoted));
}

function lowerParts(context: Context, parts: readonly Bash.WordPart[], quoted: boolean): Piece[] {
  checkContinuations(parts);
  return parts.flatMap((part) => lowerPart(context, part, quoted));
}

/** bash joins continued lines before it reads a name or a `((`, and unbash afterwards. */
export function checkContinuations(parts: readonly Bash.WordPart[]): void {
  const split = parts.find(({ type, text }, index) =>
    type === "SimpleExpansion"
      ? /^(\\\n)+\w/.test(parts[index + 1]?.text ?? "")
      : type === "CommandExpansion" && isSplitArithmetic(text),
  );
  if (split) unsupported(split.text, "an expansion that is split over two lines");
}

export const isSplitArithmetic = (text: string): boolean =>
  /^\$?(\\\n)*\((\\\n)*\(/.test(text) && text.includes("\\\n");

function unescaped(text: string): Piece[] {
  if (!text.includes("\\")) return text === "" ? [] : [bareText(text)];
  const parts = text.match(/\\[^]?|[^\\]+/gu)!.filter((part) => part !== "\\\n");
  return joinText(
    parts.map((part) => (part.startsWith("\\") ? quotedText(part.slice(1) || "\\") : bareText(part))),
  );
}

function joinText(pieces: Piece[]): Piece[] {
  if (pieces.length < 2) return pieces;
  const joined: Piece[] = [];
  for (const piece of pieces) {
    const last = joined.at(-1);
    if (piece.type !== "text" || last?.type !== "text" || last.quoted !== piece.quoted) joined.push(piece);
    else joined[joined.length - 1] = { ...last, text: last.text + piece.text };
  }
  return joined;
}

export function lowerPart(context: Context, part: Bash.WordPart, quoted: boolean): Piece[] {
  switch (part.type) {
    case "Literal":
      return lowerPieces(context, { text: part.text, value: part.value }, quoted);
    case "SingleQuoted":
      return [quotedText(part.value)];
    case "AnsiCQuoted":
      // These depend on the locale, or give bytes that a string cannot hold.
      if (/\\([uU]|x[89a-fA-F][\da-fA-F]|x\{|[2-7][0-7]{2})/.test(part.text.replaceAll("\\\\", ""))) {
        unsupported(part.text, "an escape for a character beyond ASCII", "write the character itself");
      }
      return [quotedText(part.value)];
    case "DoubleQuoted":
    case "LocaleString": {
      const pieces = [quotedText(""), ...lowerParts(context, part.parts, true)];
      const spreads = pieces.some((piece) => piece.type === "variable" && piece.name.includes("@"));
      const lists = part.text.match(/\$\{?[*@]:?/g) ?? [];
      if (lists.length > 1 && part.text.includes("@") && /\*|@:/.test(lists.join())) {
        unsupported(part.text, "$@ in one pair of quotes with $* or a slice");
      }
      return spreads ? [{ type: "spread", pieces }] : pieces;
    }
    case "Glob":
    case "BraceExpansion":
      if (!part.parts) return lowerPieces(context, { text: part.text }, quoted);
      return [
        ...lowerPieces(context, { text: part.text[0]! }, quoted),
        ...lowerPieces(context, { text: "", parts: part.parts }, quoted),
        ...lowerPieces(context, { text: part.text.at(-1)! }, quoted),
      ];
    case "SimpleExpansion":
      context.uses("$");
      return [{ type: "variable", name: checkReadable(part.text.slice(1).replaceAll("\\\n", "")), quoted }];
    case "ParameterExpansion": {
      context.uses("${", "$");
      const operation = context.nested(() => lowerOperation(context, part, quoted));
      return [{ type: "variable", name: nameOf(part), operation, quoted }];
    }
    case "CommandExpansion": {
      if (part.text.startsWith("${")) {
        unsupported(part.text, "a substitution in the current shell", "use $(...)");
      }
      context.uses(part.text.startsWith("`") ? "`" : "$(", "$(");
      const body = context.script(part.script ?? malformed(part.text, "it is nested too deeply"));
      if (body.type !== "simple" || body.words.length > 0 || body.redirects.length === 0) {
        return [{ type: "command", body, quoted }];
      }
      const [redirect, other] = body.redirects;
      if (other || body.assignments.length > 0 || redirect!.type !== "file" || redirect!.fd !== 0) {
        unsupported(part.text, "a substitution with only redirects");
      }
      return [{ type: "command", body: { ...body, printsInput: true }, quoted }];
    }
    case "ArithmeticExpansion": {
      context.uses("$((");
      const text = part.text.startsWith("$[") ? part.text.slice(2, -1) : part.text.slice(3, -2);
      return [
        {
          type: "arithmetic",
          formula: lowerArithmetic(context, part.expression, text, lowerPieces),
          quoted,
        },
      ];
    }
    case "ProcessSubstitution":
      context.uses(`${part.operator}(`);
      if (part.operator === ">") unsupported(part.text, "an output process substitution", "use a pipe");
      return [
        {
          type: "process",
          body: context.script(part.script ?? malformed(part.text, "it is nested too deeply")),
        },
      ];
    case "ExtendedGlob":
      return unsupported(part.text, "an extended glob", "use find, or quote the parentheses");
  }
}

/** The shell's own arrays can be read, by a plain index. */
function nameOf({ parameter, index, text }: Bash.ParameterExpansionPart): string {
  const name = index ? `${parameter}[${index.text}]` : parameter;
  // Scripts find their own file this way.
  if (name === "BASH_SOURCE[0]") return parameter;
  return index && !isProvided(name) ? unsupported(text, "an array") : checkReadable(name);
}

function lowerOperation(
  context: Context,
  part: Bash.ParameterExpansionPart,
  quoted: boolean,
): Operation | undefined {
  const { operation, prefix, text } = part;
  if (prefix === "!") unsupported(text, "an indirect expansion");
  if (
    !/^([a-zA-Z_]\w*|\d+|[?#@*$!-])$/.test(part.parameter) ||
    operation?.type === "Unknown" ||
    (prefix && operation)
  ) {
    malformed(text, "bad substitution");
  }
  const word = (source: Bash.Word): Word => lowerWord(context, source);
  switch (operation?.type) {
    case undefined:
      return prefix && { type: "length" };
    case "Default": {
      const { operator, operand } = operation;
      if (operator.endsWith("=")) context.assigns(part.parameter);
      // Inside double quotes, bash reads these by rules that depend on what surrounds them.
      if (quoted && /\$['"]|\$\w+"+\w|<\(|\\[^$`"\\]|'[^]*[}"]/.test(operand.text)) {
        unsupported(text, "a default with quotes or escapes inside double quotes");
      }
      if (/:~/.test(operand.text)) unsupported(text, "a tilde after a colon in a default");
      return {
        type: "default",
        operator,
        operand: quoted ? lowerPieces(context, operand, true) : word(operand),
      };
    }
    case "Remove":
      return { type: "remove", operator: operation.operator, pattern: word(operation.operand) };
    case "Replace": {
      const { operator, pattern, replacement } = operation;
      // unbash ends the pattern at a slash inside a substitution.
      if (endsInSubstitution(pattern.text)) {
        unsupported(text, "a pattern with a slash inside a substitution", "put that in double quotes");
      }
      return { type: "replace", operator, pattern: word(pattern), replacement: word(replacement) };
    }
    case "Slice":
      if (operation.offset.text === "" && !operation.length) malformed(text, "bad substitution");
      return {
        type: "slice",
        offset: word(operation.offset),
        length: operation.length && word(operation.length),
      };
    case "CaseModification":
      if (!operation.operand?.text) return { type: "case", operator: operation.operator };
  }
  return unsupported(text, "a rare form of parameter expansion");
}

function endsInSubstitution(text: string): boolean {
  const bare = text.replace(/\\[^]|'[^']*'|"(?:\\[^]|[^"\\])*"/g, "");
  const count = (character: string): number => bare.split(character).length - 1;
  return count("`") % 2 === 1 || (bare.includes("$(") && count("(") > count(")"));
}

/** A word that looks like an assignment gets the tildes of one. */
function withTildes(pieces: Piece[], where: "word" | "start" | "value"): Word {
  if (!pieces.some((piece) => piece.type === "text" && !piece.quoted && piece.text.includes("~"))) {
    return pieces;
  }
  const [first] = pieces;
  const name =
    where === "word" && first?.type === "text" && !first.quoted
      ? /^[a-z_]\w*\+?=/i.exec(first.text)?.[0]
      : undefined;
  return pieces.flatMap((piece, index) => {
    if (piece.type !== "text" || piece.quoted) return [piece];
    const result: Piece[] = [];
    let end = 0;
    for (const { 0: prefix, index: at } of piece.text.matchAll(/~[^/:]*/g)) {
      const isAtStart = index === 0 && at === (name?.length ?? 0);
      const followsColon = (name !== undefined || where === "value") && piece.text[at - 1] === ":";
      const isCutShort = at + prefix.length === piece.text.length && index < pieces.length - 1;
      if (!(isAtStart || followsColon) || isCutShort) continue;
      if (/^~[\w.+-]+$|^~=/.test(prefix)) {
        unsupported(prefix, "a tilde with a name", "write the path, or quote the tilde");
      }
      if (prefix !== "~") continue;
      result.push(bareText(piece.text.slice(end, at)), { type: "home" });
      end = at + 1;
    }
    return [...result, bareText(piece.text.slice(end))];
  });
}
