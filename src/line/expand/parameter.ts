// The `${name...}` forms.
import type { Operation, Piece, Word } from "../parse/tree.js";
import { unsupported, withinLimit } from "../refusals.js";
import { BLANKS } from "../variables.js";
import { integerOf } from "./arithmetic.js";
import { type Emit, unescapePattern } from "./fields.js";
import { ExpansionError, type ExpansionHost, type WordExpander } from "./host.js";
import { patternFor } from "./pattern.js";
import type { Steps } from "./steps.js";
import { isAscii, Units } from "./text.js";

type Of<Type> = Extract<Operation, { type: Type }>;

type Parameter = Extract<Piece, { type: "variable" }>;

/** `$@`, `$*`, or all of an array. */
export const isList = (name: string): boolean =>
  name[0]! < "A" ? name === "@" || name === "*" : /[@*]\]$/.test(name);

/** `$name`, with nothing done to it. */
export function emitValue(expander: WordExpander, parameter: Parameter, emit: Emit): void {
  if (isList(parameter.name)) emitList(expander, expander.host.list(parameter.name), parameter, emit);
  else emit(expander.valueOf(parameter.name), parameter.quoted ? "quoted" : "expanded");
}

/** What stands between the values of a list where they make one text. */
const joinerOf = (name: string, { variables }: ExpansionHost): string =>
  name.includes("*") ? variables.separators.slice(0, 1) : " ";

function emitList(
  { host }: WordExpander,
  values: readonly string[],
  { name, quoted }: Parameter,
  emit: Emit,
): void {
  const { separators } = host.variables;
  if (name.includes("*") && quoted) return emit(values.join(joinerOf(name, host)), "quoted");
  if (!quoted && values.length > 1 && /[^ \t\n]/.test(separators)) {
    unsupported(`$${name}`, "a list without quotes under an IFS that is not blank", "quote it");
  }
  if (values.length === 0) emit("", "none");
  for (const [index, value] of values.entries()) {
    if (index > 0) emit(joinerOf(name, host), "gap");
    emit(value, quoted ? "quoted" : "expanded");
  }
}

export function* expandParameter(
  expander: WordExpander,
  parameter: Parameter,
  operation: Operation,
  emit: Emit,
): Steps<void> {
  const { name, quoted } = parameter;
  const quoting = quoted ? "quoted" : "expanded";
  const parameters = isList(name) ? expander.host.list(name) : [];
  if (isList(name) && operation.type !== "default") {
    if (operation.type === "length") return emit(`${parameters.length}`, quoting);
    if (operation.type !== "slice") unsupported(`\${${name}...}`, "a change to all the parameters at once");
    const all = name.length === 1 ? [expander.valueOf("0"), ...parameters] : parameters;
    return emitList(
      expander,
      all.slice(...(yield* bounds(expander, name, operation, all.length))),
      parameter,
      emit,
    );
  }
  const current = !isList(name)
    ? expander.host.lookUp(name)
    : parameters.length > 0
      ? parameters.join(quoted ? joinerOf(name, expander.host) : " ")
      : undefined;
  if (operation.type !== "default") {
    const value = current ?? expander.valueOf(name);
    const isLeft = current === undefined && operation.type !== "length";
    return emit(isLeft ? "" : yield* transform(expander, name, value, operation), quoting);
  }

  const { operator, operand } = operation;
  if (
    parameters.length > 0 &&
    !quoted &&
    operator.startsWith(":") &&
    parameters.every((each) => each === "")
  ) {
    unsupported(`\${${name}${operator}...}`, "a test of parameters that are all empty", "quote it");
  }
  const isMissing = current === undefined || (current === "" && operator.startsWith(":"));
  if (isMissing === operator.endsWith("+")) {
    return isList(name) ? emitList(expander, parameters, parameter, emit) : emit(current ?? "", quoting);
  }
  if (operator.endsWith("?")) {
    throw new ExpansionError(`${name}: ${(yield* expander.text(operand)) || "parameter null or not set"}`);
  }
  if (!operator.endsWith("=")) {
    const hasBareList = operand.some(
      (piece) => piece.type === "variable" && !piece.quoted && isList(piece.name),
    );
    if (hasBareList && expander.host.variables.separators !== BLANKS) {
      unsupported(`\${${name}${operator}...}`, "a list without quotes under a changed IFS", "quote it");
    }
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
      const all = characters();
      const slice = all.slice(...(yield* bounds(expander, name, operation, all.length)));
      return units.toText(typeof slice === "string" ? slice : slice.join(""), source);
    }
    case "remove": {
      if (value === "") return "";
      const { operator } = operation;
      const pattern = patternFor(yield* expander.pattern(operation.pattern), units);
      const [isLongest, { host }] = [operator.length === 2, expander];
      const rest = operator.startsWith("#")
        ? value.slice(yield* pattern.endOfPrefix(value, isLongest, host))
        : value.slice(0, yield* pattern.startOfSuffix(value, isLongest, host));
      return units.toText(rest, source);
    }
    case "replace":
      return units.toText(yield* replace(expander, value, operation, units), source);
  }
}

/** Where a slice of `count` things starts and ends. */
function* bounds(
  expander: WordExpander,
  name: string,
  slice: Of<"slice">,
  count: number,
): Steps<[number, number]> {
  const numberOf = function* (word: Word): Steps<number> {
    return Number(integerOf(yield* expander.text(word), expander));
  };
  const offset = yield* numberOf(slice.offset);
  const start = offset < 0 ? count + offset : offset;
  if (start < 0 || start > count) return [0, 0];
  const length = slice.length ? yield* numberOf(slice.length) : count;
  const end = length < 0 ? count + length : start + length;
  if (end < start || (length < 0 && isList(name))) {
    unsupported(`\${${name}...}`, "a slice that ends before it starts");
  }
  return [start, end];
}

/** For `case` and `[[ ]]`. In the second, bash reads extended globs. */
export function* matches(
  { host }: WordExpander,
  text: string,
  glob: string,
  isExtended = false,
): Steps<boolean> {
  const [, starBefore, plain, starAfter] = /^(\*?)([^*?[\\(]*)(\*?)$/.exec(glob) ?? [];
  if (plain !== undefined) {
    if (starBefore) return starAfter ? text.includes(plain) : text.endsWith(plain);
    return starAfter ? text.startsWith(plain) : text === plain;
  }
  const bare = glob.replace(/\\[^]/g, "_");
  if (isExtended && /[?*+@!]\(/.test(bare)) unsupported(glob, "an extended glob", "use =~");
  if (!/[*?[\\]/.test(bare)) return text === unescapePattern(glob);
  const units = new Units(host.variables);
  return yield* patternFor(glob, units).matches(units.of(text), host);
}

function* replace(
  expander: WordExpander,
  value: string,
  operation: Of<"replace">,
  units: Units,
): Steps<string> {
  let { operator } = operation;
  let source = yield* expander.pattern(operation.pattern);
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

  const [pattern, { host }] = [patternFor(source, units), expander];
  if (operator === "/#") {
    const end = yield* pattern.endOfPrefix(value, true, host);
    return end === undefined ? value : replacement(value.slice(0, end)) + value.slice(end);
  }
  if (operator === "/%") {
    const start = yield* pattern.startOfSuffix(value, true, host);
    return start === undefined ? value : value.slice(0, start) + replacement(value.slice(start));
  }
  return source === "" ? value : yield* pattern.replace(value, operator === "//", replacement, host);
}
