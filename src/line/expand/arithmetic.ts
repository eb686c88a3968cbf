import type { Expression, Formula } from "../parse/tree.js";
import { unsupported, withinLimit } from "../refusals.js";
import type { WordExpander } from "./host.js";
import type { Steps } from "./steps.js";

const wrap = (value: bigint): bigint => BigInt.asIntN(64, value);

function power(base: bigint, exponent: bigint): bigint {
  if (exponent < 0n) unsupported(`${base}**${exponent}`, "a negative power");
  return exponent === 0n ? 1n : wrap(power(wrap(base * base), exponent / 2n) * (exponent % 2n ? base : 1n));
}

const divisor = (value: bigint): bigint => value || unsupported("/ 0", "a division by zero");

const UNARY: Readonly<Record<string, (a: bigint) => bigint | boolean>> = {
  "+": (a) => a,
  "-": (a) => -a,
  "~": (a) => ~a,
  "!": (a) => !a,
};

const BINARY: Readonly<Record<string, (a: bigint, b: bigint) => bigint | boolean>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / divisor(b),
  "%": (a, b) => a % divisor(b),
  "**": power,
  "<<": (a, b) => a << (b & 63n),
  ">>": (a, b) => a >> (b & 63n),
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  ",": (_, b) => b,
};

const DECIMAL = /^(0|-?[1-9]\d{0,17})$/;
const NUMBER = /^[ \t\n]*([+-]?)(?:0x([\da-f]{1,64})|(0[0-7]{0,64})|([1-9]\d?#)?([\da-z]{1,64}))[ \t\n]*$/i;
/** With no `$`, quote or bracket, arithmetic can run no command. */
const PLAIN_ARITHMETIC = /^[\w \t\n#+\-*/%<>=!&|^~?:(),]{0,1000}$/;

/** Undefined for text that is not one number, in any base. */
function numberIn(text: string): bigint | undefined {
  if (DECIMAL.test(text)) return BigInt(text);
  const [, sign, hex, octal, prefix, other] = NUMBER.exec(text) ?? [];
  const base = hex ? 16 : octal ? 8 : parseInt(prefix ?? "10");
  const digits = Array.from(hex ?? octal ?? other ?? "", (digit) => parseInt(digit, base));
  if (sign === undefined || digits.some(Number.isNaN) || (!prefix && other?.startsWith("0"))) {
    return undefined;
  }
  const value = digits.reduce((sum, digit) => sum * BigInt(base) + BigInt(digit), 0n);
  return wrap(sign === "-" ? -value : value);
}

/** One calculation, with those that its variables hold. */
class Calculator {
  readonly #expander: WordExpander;
  #nested = 0;

  constructor(expander: WordExpander) {
    this.#expander = expander;
  }

  /** Text that is arithmetic by itself, as a variable's value is. */
  whole(text: string): bigint {
    const number = numberIn(text || "0");
    if (number !== undefined) return number;
    if (!PLAIN_ARITHMETIC.test(text) || /^\s*\d[\w#]*\s*$/.test(text)) {
      unsupported(text, "an arithmetic operand other than a whole number");
    }
    withinLimit("levels of nesting", ++this.#nested);
    const { expression, words } = this.#expander.host.parser.formula(text);
    return this.value(
      expression,
      words.map((word) => this.#expander.textAtOnce(word)!),
    );
  }

  value(expression: Expression, texts: readonly string[]): bigint {
    if (typeof expression === "bigint") return expression;
    if (typeof expression === "string") return this.whole(this.#expander.valueOf(expression));
    if (typeof expression === "number") return this.#operand(texts[expression]!);
    const result = this.#apply(expression.operator, expression.operands, texts);
    const value = typeof result === "boolean" ? (result ? 1n : 0n) : wrap(result);
    if (expression.target) this.#expander.host.variables.set(expression.target, `${value}`);
    return value;
  }

  /** bash pastes the text of a `$` into the expression, where an operator in it would bind to its neighbours. */
  #operand(text: string): bigint {
    const isOneTerm = /^[ \t\n]*[a-z_]\w*[ \t\n]*$/i.test(text);
    return isOneTerm
      ? this.whole(text)
      : (numberIn(text) ?? unsupported(text, "an arithmetic operand other than a whole number"));
  }

  #apply(operator: string, operands: readonly Expression[], texts: readonly string[]): bigint | boolean {
    if (operator === "=") return this.value(operands[1]!, texts);
    const a = this.value(operands[0]!, texts);
    if (operands.length === 1) return UNARY[operator]!(a);
    if (operands.length === 3) return this.value(operands[a ? 1 : 2]!, texts);
    if (operator === "&&") return a !== 0n && this.value(operands[1]!, texts) !== 0n;
    if (operator === "||") return a !== 0n || this.value(operands[1]!, texts) !== 0n;
    return BINARY[operator]!(a, this.value(operands[1]!, texts));
  }
}

export const integerOf = (text: string, expander: WordExpander): bigint =>
  new Calculator(expander).whole(text);

function evaluate({ expression }: Formula, texts: readonly string[], expander: WordExpander): bigint {
  const calculator = new Calculator(expander);
  return typeof expression === "number" ? calculator.whole(texts[0]!) : calculator.value(expression, texts);
}

/** bash fills in every `$` before it evaluates anything, so that comes first here too. */
export function* calculate(formula: Formula, expander: WordExpander): Steps<bigint> {
  const texts: string[] = [];
  for (const word of formula.words) texts.push(yield* expander.text(word));
  return evaluate(formula, texts, expander);
}

/** Undefined, with nothing done, if one of its words takes steps. */
export function calculateAtOnce(formula: Formula, expander: WordExpander): bigint | undefined {
  const texts = formula.words.map((word) => expander.textAtOnce(word));
  return texts.includes(undefined) ? undefined : evaluate(formula, texts as string[], expander);
}
