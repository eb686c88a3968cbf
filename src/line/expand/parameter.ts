// The `${name...}` forms.
import type { Operation, Word } from "../parse/tree.js";
import { unsupported, withinLimit } from "../refusals.js";
import { integerOf } from "./arithmetic.js";
import { type Emit, escapePattern } from "./fields.js";
import { ExpansionError, type WordExpander } from "./host.js";
import { Pattern } from "./pattern.js";
import type { Steps } from "./steps.js";
import { isAscii, Units } from "./text.js";

type Of<Type> = Extract<Operation, { type: Type }>;

export function* expandParameter(
  expander: WordExpander,
  name: string,
  operation: Operation,
  quoted: boolean,
  emit: Emit,
): Steps<void> {
  const quoting = quoted ? "quoted" : "expanded";
  const current = expander.host.lookUp(name);
  if (operation.type !== "default") {
    const value = expander.valueOf(name);
    return emit(
      current === undefined && operation.type !== "length"
        ? ""
        : yield* transform(expander, name, value, operation),
      quoting,
    );
  }

  const { operator, operand } = operation;
  const isMissing = current === undefined || (current === "" && operator.startsWith(":"));
  if (isMissing === operator.endsWith("+")) return emit(current ?? "", quoting);
  if (operator.endsWith("?")) {
    throw new ExpansionError(`${name}: ${(yield* expander.text(operand)) || "parameter null or not set"}`);
  }
  if (!operator.endsWith("=")) {
    return yield* expander.expand(operand, (text, inner) =>
      emit(text, inner === "bare" ? "expanded" : inner),
    );
  }
  const value = yield* expander.text(operand);
  expander.host.variables.set(name, value);
  emit(value, quoting);
}

function* transform(
  expander: WordExpander,
  name: string,
  text: string,
  operation: Exclude<Operation, Of<"default">>,
): Steps<string> {
  const units = new Units(expander.host.variables);
  const value = units.of(text);
  const characters = (): string | string[] => (/[\uD800-\uDFFF]/.test(value) ? [...value] : value);
  const source = `\${${name}...}`;

  switch (operation.type) {
    case "length":
      return `${characters().length}`;
    case "case": {
      if (!isAscii(text)) unsupported(source, "a change of case beyond ASCII", "use tr or sed");
      const count = operation.operator.length === 1 ? 1 : Infinity;
      const head = text.slice(0, count);
      return (
        (operation.operator.startsWith("^") ? head.toUpperCase() : head.toLowerCase()) + text.slice(count)
      );
    }
    case "slice": {
      const numberOf = function* (word: Word): Steps<number> {
        const text = (yield* expander.text(word)).replace(/^\s*\((.*)\)\s*$/, "$1");
        return Number(integerOf(text.trim() || "0", expander));
      };
      const all = characters();
      const offset = yield* numberOf(operation.offset);
      const start = offset < 0 ? all.length + offset : offset;
      if (start < 0 || start > all.length) return "";
      const length = operation.length ? yield* numberOf(operation.length) : all.length;
      const end = length < 0 ? all.length + length : start + length;
      if (end < start) unsupported(source, "a slice that ends before it starts");
      const slice = all.slice(start, end);
      return units.toText(typeof slice === "string" ? slice : slice.join(""), source);
    }
    case "remove": {
      if (value === "") return "";
      const { operator } = operation;
      const pattern = new Pattern(units.of(yield* patternOf(expander, operation.pattern)), units.isUnicode);
      const count =
        pattern.atEnd(value, operator.startsWith("#") ? "start" : "end", operator.length === 2)?.length ?? 0;
      return units.toText(
        operator.startsWith("#") ? value.slice(count) : value.slice(0, value.length - count),
        source,
      );
    }
    case "replace":
      return units.toText(yield* replace(expander, value, operation, units), source);
  }
}

function* patternOf(expander: WordExpander, word: Word): Steps<string> {
  let pattern = "";
  yield* expander.expand(
    word,
    (text, quoting) =>
      (pattern += quoting === "quoted" ? escapePattern(text).replace(/[#%]/g, "\\$&") : text),
  );
  return pattern;
}

function* replace(
  expander: WordExpander,
  value: string,
  operation: Of<"replace">,
  units: Units,
): Steps<string> {
  let { operator } = operation;
  let source = yield* patternOf(expander, operation.pattern);
  // The anchor may come from a variable.
  if (operator === "/" && /^[#%]/.test(source)) [operator, source] = [`/${source[0]}`, source.slice(1)];

  // An unquoted `&` stands for the match, so it separates these.
  const parts = [""];
  yield* expander.expand(operation.replacement, (text, quoting) => {
    if (quoting !== "quoted" && text.includes("\\")) {
      unsupported(text, "a replacement with an unquoted backslash", "quote it");
    }
    const [first, ...rest] = quoting === "quoted" ? [units.of(text)] : units.of(text).split("&");
    parts[parts.length - 1] += first!;
    for (const part of rest) parts.push(part);
  });
  let length = 0;
  const replacement = (match: string): string => {
    withinLimit(
      "characters in an expansion",
      (length += parts.reduce((sum, part) => sum + part.length + match.length, -match.length)),
    );
    return parts.join(match);
  };

  const pattern = new Pattern(units.of(source), units.isUnicode);
  if (operator === "/" || operator === "//") {
    return source === "" ? value : pattern.replace(value, operator === "//", replacement);
  }
  const match = pattern.atEnd(value, operator === "/#" ? "start" : "end", true);
  if (match === undefined) return value;
  return operator === "/#"
    ? replacement(match) + value.slice(match.length)
    : value.slice(0, value.length - match.length) + replacement(match);
}
