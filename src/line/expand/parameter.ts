// The `${name...}` forms.
import type { Operation, Word } from "../parse/tree.js";
import { unsupported, withinLimit } from "../refusals.js";
import { ExpansionError } from "../run/control.js";
import { integerOf } from "./arithmetic.js";
import type { Expander } from "./expander.js";
import { type Emit, escapePattern } from "./fields.js";
import { Pattern } from "./pattern.js";
import { isAscii, Units } from "./text.js";

type Of<Type> = Extract<Operation, { type: Type }>;

export async function expandParameter(
  expander: Expander,
  name: string,
  operation: Operation,
  quoted: boolean,
  emit: Emit,
): Promise<void> {
  const quoting = quoted ? "quoted" : "expanded";
  const current = expander.lookUp(name);
  if (operation.type !== "default") {
    const value = expander.valueOf(name);
    return emit(
      current === undefined && operation.type !== "length"
        ? ""
        : await transform(expander, name, value, operation),
      quoting,
    );
  }

  const { operator, operand } = operation;
  const isMissing = current === undefined || (current === "" && operator.startsWith(":"));
  if (isMissing === operator.endsWith("+")) return emit(current ?? "", quoting);
  if (operator.endsWith("?")) {
    throw new ExpansionError(`${name}: ${(await expander.text(operand)) || "parameter null or not set"}`);
  }
  if (!operator.endsWith("=")) {
    return expander.expand(operand, (text, inner) => emit(text, inner === "bare" ? "expanded" : inner));
  }
  const value = await expander.text(operand);
  expander.shell.variables.set(name, value);
  emit(value, quoting);
}

async function transform(
  expander: Expander,
  name: string,
  text: string,
  operation: Exclude<Operation, Of<"default">>,
): Promise<string> {
  const units = new Units(expander.shell.variables);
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
      const numberOf = async (word: Word): Promise<number> =>
        Number(
          integerOf((await expander.text(word)).replace(/^\s*\((.*)\)\s*$/, "$1").trim() || "0", expander),
        );
      const all = characters();
      const offset = await numberOf(operation.offset);
      const start = offset < 0 ? all.length + offset : offset;
      if (start < 0 || start > all.length) return "";
      const length = operation.length ? await numberOf(operation.length) : all.length;
      const end = length < 0 ? all.length + length : start + length;
      if (end < start) unsupported(source, "a slice that ends before it starts");
      const slice = all.slice(start, end);
      return units.toText(typeof slice === "string" ? slice : slice.join(""), source);
    }
    case "remove": {
      if (value === "") return "";
      const { operator } = operation;
      const pattern = new Pattern(units.of(await patternOf(expander, operation.pattern)), units.isUnicode);
      const count =
        pattern.atEnd(value, operator.startsWith("#") ? "start" : "end", operator.length === 2)?.length ?? 0;
      return units.toText(
        operator.startsWith("#") ? value.slice(count) : value.slice(0, value.length - count),
        source,
      );
    }
    case "replace":
      return units.toText(await replace(expander, value, operation, units), source);
  }
}

async function patternOf(expander: Expander, word: Word): Promise<string> {
  let pattern = "";
  await expander.expand(
    word,
    (text, quoting) =>
      (pattern += quoting === "quoted" ? escapePattern(text).replace(/[#%]/g, "\\$&") : text),
  );
  return pattern;
}

async function replace(
  expander: Expander,
  value: string,
  operation: Of<"replace">,
  units: Units,
): Promise<string> {
  let { operator } = operation;
  let source = await patternOf(expander, operation.pattern);
  // The anchor may come from a variable.
  if (operator === "/" && /^[#%]/.test(source)) [operator, source] = [`/${source[0]}`, source.slice(1)];

  // An unquoted `&` stands for the match, so it separates these.
  const parts = [""];
  await expander.expand(operation.replacement, (text, quoting) => {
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
