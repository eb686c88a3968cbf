import type { Expression } from "../parse/tree.js";
import { unsupported } from "../refusals.js";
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

/** bash would read any other text as more arithmetic, which can even run commands. */
export function integerOf(text: string, expander: WordExpander): bigint {
  const name = /^[ \t\n]*([a-z_]\w*)[ \t\n]*$/i.exec(text)?.[1];
  const value = name ? expander.valueOf(name) || "0" : text;
  const [, sign, digits] =
    /^[ \t\n]*([+-]?)(0x[\da-f]{1,16}|0[0-7]{0,22}|[1-9]\d{0,18}|10#\d{1,19})[ \t\n]*$/i.exec(value) ??
    unsupported(value, "an arithmetic operand other than a whole number");
  return wrap(BigInt(digits!.replace(/^0(?=\d)/, "0o").replace("10#", "")) * (sign === "-" ? -1n : 1n));
}

/** bash fills in every `$` before it evaluates anything, so that comes first here too. */
export function* calculate(root: Expression, expander: WordExpander): Steps<bigint> {
  const texts = new Map<Expression, string>();
  for (let pending = [root], next; (next = pending.pop());) {
    if ("operands" in next) pending.push(...next.operands.toReversed());
    else texts.set(next, yield* expander.text(next.operand));
  }

  const evaluate = (expression: Expression): bigint => {
    if ("operand" in expression) return integerOf(texts.get(expression)!, expander);
    const value = wrap(BigInt(apply(expression.operator, expression.operands)));
    if (expression.target) expander.host.variables.set(expression.target, `${value}`);
    return value;
  };
  const apply = (operator: string, [a, b, c]: readonly Expression[]): bigint | boolean => {
    if (!b) return UNARY[operator]!(evaluate(a!));
    if (c) return evaluate(evaluate(a!) ? b : c);
    if (operator === "=") return evaluate(b);
    if (operator === "&&") return Boolean(evaluate(a!) && evaluate(b));
    if (operator === "||") return Boolean(evaluate(a!) || evaluate(b));
    return BINARY[operator]!(evaluate(a!), evaluate(b));
  };
  return evaluate(root);
}
