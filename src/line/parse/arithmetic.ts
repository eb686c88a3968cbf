import type * as Bash from "unbash";

import { checkReadable, IDENTIFIER } from "../names.js";
import { malformed, unsupported } from "../refusals.js";
import type { Context } from "./context.js";
import { type Expression, type Formula, quotedText, type Word } from "./tree.js";

const ASSIGNMENT = /^([-+*/%&|^]|<<|>>)?=$/;

export function lowerArithmetic(
  context: Context,
  expression: Bash.ArithmeticExpression | undefined,
  text: string,
  lowerPieces: (context: Context, word: Pick<Bash.Word, "text" | "parts">, quoted: boolean) => Word,
): Formula {
  const words: Word[] = [];
  const operand = (word: Word): number => words.push(word) - 1;
  const lowerParts = (parts: readonly Bash.WordPart[]): Word =>
    lowerPieces(context, { text: "", parts }, true);
  const bad = (): never => malformed(text, "bad arithmetic");
  /** The parser skips what it cannot read, so the tree is spelled out again and compared. */
  let spelled = "";

  const target = (node: Bash.ArithmeticExpression): string =>
    node.type === "ArithmeticWord" && IDENTIFIER.test(node.value) ? context.assigns(node.value) : bad();

  const lower = (node: Bash.ArithmeticExpression, before = "", after = ""): Expression => {
    spelled += before;
    const lowered = context.nested(() => lowerNode(node));
    spelled += after;
    return lowered;
  };

  const lowerNode = (node: Bash.ArithmeticExpression): Expression => {
    switch (node.type) {
      case "ArithmeticWord":
        spelled += node.value;
        if (IDENTIFIER.test(node.value)) return checkReadable(node.value);
        if (/^(0|[1-9]\d{0,17})$/.test(node.value)) return BigInt(node.value);
        if (!node.parts && /^(\d+#)?\$([a-zA-Z_]\w*|[\d?#$!])$/.test(node.value)) {
          const [base, name] = node.value.split(/\$(.+)/);
          return operand([
            quotedText(base!),
            ...lowerParts([{ ...node, type: "SimpleExpansion", text: `$${name}` }]),
          ]);
        }
        if (!node.parts && !/^[\w#@]+$/.test(node.value)) bad();
        if (node.value.includes("'")) bad();
        return operand(node.parts ? lowerParts(node.parts) : [quotedText(node.value)]);
      case "ArithmeticCommandExpansion":
        spelled += node.text;
        return operand(lowerParts([{ ...node, script: node.script, type: "CommandExpansion" }]));
      case "ArithmeticGroup":
        return { operator: "+", operands: [lower(node.expression, "(", ")")] };
      case "ArithmeticTernary":
        return {
          operator: "?",
          operands: [lower(node.test), lower(node.consequent, "?"), lower(node.alternate, ":")],
        };
      case "ArithmeticBinary": {
        const operands = [lower(node.left), lower(node.right, node.operator)];
        if (!ASSIGNMENT.test(node.operator)) return { operator: node.operator, operands };
        return { operator: node.operator.slice(0, -1) || "=", operands, target: target(node.left) };
      }
      case "ArithmeticUnary": {
        const { operator, prefix } = node;
        const inner = prefix ? lower(node.operand, operator) : lower(node.operand, "", operator);
        if (operator.length === 1) return { operator, operands: [inner] };
        const one = operator === "++" ? 1n : -1n;
        const step = { operator: "+", operands: [inner, one], target: target(node.operand) };
        return prefix ? step : { operator: "-", operands: [step, one] };
      }
    }
  };

  // bash rejects a negative power even in a branch that it does not take.
  if (text.includes("**") && /\?|&&|\|\|/.test(text)) unsupported(text, "a power inside a condition");
  const lowered = expression ? lower(expression) : 0n;
  return withoutBlanks(spelled) === withoutBlanks(text) ? { expression: lowered, words } : bad();
}

const withoutBlanks = (text: string): string => text.replace(/[ \t\n]/g, "");
