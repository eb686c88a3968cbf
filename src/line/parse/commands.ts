// Pipelines and compound commands.
import { forEachChild } from "unbash";
import type * as Bash from "unbash";

import { PolicyError, refusal } from "../../policy/internal.js";
import { IDENTIFIER } from "../names.js";
import { malformed, unsupported, withinLimit } from "../refusals.js";
import { lowerArithmetic } from "./arithmetic.js";
import type { Context } from "./context.js";
import { lowerRedirect, STDERR_TO_STDOUT } from "./redirects.js";
import { lowerSimple } from "./simple.js";
import { type Arithmetic, literal, type Node, type Redirect, type Test, type Word } from "./tree.js";
import { isSplitArithmetic, lowerArgument, lowerPieces, lowerWord } from "./words.js";

const ALL_PARAMETERS: Word = [{ type: "variable", name: "@", quoted: true }];

export function lowerCommand(context: Context, node: Bash.PipelineNode | Bash.AndOr): Node {
  switch (node.type) {
    case "Command":
      return lowerSimple(context, node);
    case "AndOr":
      for (const operator of node.operators) context.uses(operator);
      return {
        type: "chain",
        items: node.commands.map((each) => context.node(each)),
        operators: node.operators,
      };
    case "Pipeline":
      return lowerPipeline(context, node);
    case "Subshell":
      context.uses("(");
      if (isSplitArithmetic(context.slice(node.pos, node.end))) {
        unsupported("((", "arithmetic that is split over two lines");
      }
      return { type: "subshell", body: context.list(node.body) };
    case "BraceGroup":
      context.uses("{");
      return { type: "list", items: [context.list(node.body)] };
    case "Redirected":
      return {
        type: "redirected",
        body: context.node(node.command),
        redirects: node.redirects.flatMap((each) => lowerRedirect(context, each)),
      };
    case "If": {
      const branches = [node, ...node.elif].map(({ clause, then }) => ({
        condition: context.list(clause),
        body: context.list(then),
      }));
      return { type: "if", branches, otherwise: node.else && context.list(node.else) };
    }
    case "While":
      return {
        type: "while",
        condition: context.list(node.clause),
        runsOnSuccess: node.kind === "while",
        body: context.list(node.body),
      };
    case "For": {
      const { name, wordlist } = node;
      if (!IDENTIFIER.test(name.text)) malformed(name.text, "it is not a variable's name");
      return {
        type: "for",
        words: wordlist?.flatMap((word) => lowerArgument(context, word)) ?? [ALL_PARAMETERS],
        // `_` is the usual name for a value that is not used.
        name: name.text === "_" ? "" : context.assigns(name.text),
        body: context.list(node.body),
        text: `for ${name.text} in ${wordlist?.map(({ text }) => text).join(" ") ?? '"$@"'}`,
      };
    }
    case "ArithmeticFor": {
      const head = /^for\s*\(\(([^;]*);([^;]*);([^;]*)\)\)/.exec(context.slice(node.pos, node.body.pos));
      const [, start, condition, step] = head ?? unsupported("for ((", "a loop without three plain parts");
      return {
        type: "count",
        start: arithmetic(context, node.initialize, start!),
        condition: /^[ \t\n]*$/.test(condition!)
          ? { type: "arithmetic", formula: { expression: 1n, words: [] }, text: "1" }
          : arithmetic(context, node.test, condition!),
        step: arithmetic(context, node.update, step!),
        body: context.list(node.body),
      };
    }
    case "ArithmeticCommand":
      return arithmetic(context, node.expression, node.body);
    case "Case":
      return {
        type: "case",
        word: lowerWord(context, node.word),
        items: node.items.map(({ pattern, body, terminator = ";;" }) => ({
          patterns: pattern.map((word) => lowerWord(context, word)),
          body: context.list(body),
          terminator,
        })),
        text: `case ${node.word.text} in`,
      };
    case "TestCommand":
      context.uses("[[");
      return { type: "test", test: lowerTest(context, node.expression) };
    case "Function":
      return lowerFunction(context, node);
    case "Select":
      return unsupported("select", "a menu");
    case "Coproc":
      return unsupported("coproc", "a coprocess");
  }
}

function arithmetic(context: Context, tree: Bash.ArithmeticExpression | undefined, text: string): Arithmetic {
  context.uses("((", "$((");
  return { type: "arithmetic", formula: lowerArithmetic(context, tree, text, lowerPieces), text };
}

function lowerPipeline(context: Context, { prefixes, commands, operators }: Bash.Pipeline): Node {
  const [negation, another] = prefixes.filter(({ type }) => type === "Negation");
  const [time, again] = prefixes.filter((prefix) => prefix.type === "Time");
  if (another || again || (negation && commands.length === 0)) {
    unsupported(again ? "time" : "!", "a prefix of nothing, or a double one");
  }
  withinLimit("commands running at once", commands.length);
  for (const operator of operators) context.uses(operator, "|");
  const stages = commands.map((command, index): Node => {
    const stage = context.node(command);
    if (operators[index] !== "|&") return stage;
    if (stage.type !== "simple" && stage.type !== "redirected") {
      return { type: "redirected", body: stage, redirects: [STDERR_TO_STDOUT] };
    }
    return { ...stage, redirects: [...stage.redirects, STDERR_TO_STDOUT] };
  });
  let body: Node =
    stages.length > 1 ? { type: "pipeline", stages } : (stages[0] ?? { type: "list", items: [] });
  if (negation) {
    context.uses("!");
    // If that redirect fails, bash forgets to negate.
    const mayFail = (redirect: Redirect): boolean =>
      redirect.type === "file" && literal(redirect.target) !== "/dev/null";
    if (body.type === "redirected" && body.redirects.some(mayFail)) {
      unsupported("!", "a negation of a redirected group", "put the group and its redirects in braces");
    }
    body = { type: "not", body };
  }
  return time ? { type: "timed", body, isPosix: (time.posix ?? time.endOfOptions) !== undefined } : body;
}

function lowerTest(context: Context, node: Bash.TestExpression): Test {
  const inner = (each: Bash.TestExpression): Test => context.nested(() => lowerTest(context, each));
  switch (node.type) {
    case "TestGroup":
      return inner(node.expression);
    case "TestNot":
      return node.negations.length % 2
        ? { operator: "!", tests: [inner(node.operand)] }
        : inner(node.operand);
    case "TestLogical":
      return { operator: node.operator, tests: node.operands.map(inner) };
    case "TestUnary":
      if (/^-[oNRt]$/.test(node.operator)) unsupported(`[[ ${node.operator}`, "a rare test");
      return { operator: node.operator, words: [lowerWord(context, node.operand)] };
    case "TestBinary":
      if (node.right.text.startsWith("#")) malformed(node.right.text, "it starts a comment");
      return {
        operator: node.operator,
        words: [node.left, node.right].map((word) => lowerWord(context, word)),
      };
  }
}

function lowerFunction(context: Context, { name, body, pos, end }: Bash.Function): Node {
  const isCall = (node: Bash.SyntaxNode): boolean =>
    node.type === "Command" && node.name?.value === name.value;
  const forks = (node: Bash.SyntaxNode): boolean =>
    (node.type === "Pipeline" && node.commands.length > 1) ||
    (node.type === "Statement" && !!node.background);
  if (holds(body, (node) => forks(node) && holds(node, isCall))) {
    throw new PolicyError(refusal("destructive", name.text, "is a fork bomb, which is never allowed"));
  }
  if (body.type === "CompoundList") return malformed(name.text, "a function needs a body");
  if (!/^[\w.:@+-]+$/.test(name.text) || name.text === "command_not_found_handle") {
    unsupported(name.text, "a function with a rare or special name");
  }
  // A session keeps a function as its text.
  if (holds(body, (node) => node.type === "HereDoc" && node.body.end > end)) {
    unsupported(name.text, "a function that ends before its heredoc does", "put its } after the heredoc");
  }
  return { type: "function", name: name.text, body: context.node(body), text: context.slice(pos, end) };
}

function holds(node: Bash.SyntaxNode, test: (node: Bash.SyntaxNode) => boolean): boolean {
  let found = test(node);
  forEachChild(node, (child) => void (found ||= holds(child, test)));
  return found;
}
