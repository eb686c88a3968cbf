// unbash accepts all of bash and some broken text too. This turns its tree into ours, or refuses.
import { forEachChild, parse } from "unbash";
import type * as Bash from "unbash";

import { PolicyError, refusal } from "../../policy/internal.js";
import { checkCommandName, checkVariable, IDENTIFIER } from "../names.js";
import { malformed, unsupported, withinLimit } from "../refusals.js";
import type { Context } from "./context.js";
import { lowerRedirect, STDERR_TO_STDOUT } from "./redirects.js";
import {
  type Assignment,
  literal,
  type Node,
  quotedText,
  type Redirect,
  type Simple,
  type Word,
} from "./tree.js";
import { hasBraces, lowerArgument, lowerWord } from "./words.js";

export interface ParsedLine {
  body: Node;
  /** The variables that the line may change. */
  assigned: ReadonlySet<string>;
}

const REFUSED_NODES = {
  Case: ["case", "a case statement", "use if and elif"],
  Select: ["select", "a menu"],
  Coproc: ["coproc", "a coprocess"],
  TestCommand: ["[[", "bash's extended test", "use [ ... ], or grep for patterns"],
  ArithmeticCommand: ["((", "an arithmetic command", "use $((...)) or [ ... ]"],
  ArithmeticFor: ["for ((", "an arithmetic loop", "use for i in {1..9} or $(seq 9)"],
} as const;

/** Throws a `PolicyError` for a line that is malformed, unsupported, past a limit or uses a denied operator. */
export function parseLine(line: string, deniedOperators: readonly string[] = []): ParsedLine {
  if (typeof line !== "string") throw new TypeError("The line must be a string");
  withinLimit("characters in a line", line.length);
  if (line.includes("\0")) malformed("\\0", "a line cannot hold a NUL");
  const lowering = new Lowering(line, deniedOperators);
  try {
    return { body: lowering.script(parse(line)), assigned: lowering.assigned };
  } catch (error) {
    if (error instanceof RangeError) withinLimit("levels of nesting", Infinity);
    throw error;
  }
}

class Lowering implements Context {
  readonly assigned = new Set<string>();
  readonly #denied: readonly string[];
  #source: string;
  #depth = 0;
  #words = 0;

  constructor(source: string, denied: readonly string[]) {
    this.#source = source;
    this.#denied = denied;
  }

  uses(...spellings: string[]): void {
    if (!spellings.some((spelling) => this.#denied.includes(spelling))) return;
    throw new PolicyError(refusal("operator", spellings[0]!, "is forbidden by the policy's operators.deny"));
  }

  assigns(name: string): string {
    this.assigned.add(checkVariable(name));
    return name;
  }

  grows(words: number): void {
    withinLimit("words in an expansion", (this.#words += words));
  }

  nested<Result>(lower: () => Result): Result {
    withinLimit("levels of nesting", ++this.#depth);
    const result = lower();
    this.#depth--;
    return result;
  }

  script(script: Bash.ParsedScript): Node {
    const outer = this.#source;
    this.#source = script.source ?? outer;
    const [error] = script.errors ?? [];
    if (error && /nest/.test(error.message)) withinLimit("levels of nesting", Infinity);
    if (error) {
      malformed(
        this.#source.slice(error.pos).split("\n", 1)[0] || this.#source.trimEnd().slice(-30),
        error.message,
      );
    }
    const body = this.#list(script);
    this.#source = outer;
    return body;
  }

  #list({ commands }: { commands: readonly Bash.Statement[] }): Node {
    if (commands.length > 1) this.uses(";");
    const items = this.nested(() =>
      commands.map(({ command, background, end }) => {
        const node = this.#node(command);
        if (!background) return node;
        if (/^&?[ \t]*;/.test(this.#source.slice(end - 1, end + 80))) malformed("&;", "unexpected token ';'");
        this.uses("&");
        return unsupported("&", "a background job", "run the commands one after another");
      }),
    );
    return items.length === 1 ? items[0]! : { type: "list", items };
  }

  #node(node: Bash.PipelineNode | Bash.AndOr): Node {
    switch (node.type) {
      case "Command":
        return this.#simple(node);
      case "AndOr":
        for (const operator of node.operators) this.uses(operator);
        return {
          type: "chain",
          items: node.commands.map((each) => this.#node(each)),
          operators: node.operators,
        };
      case "Pipeline":
        return this.#pipeline(node);
      case "Subshell":
        this.uses("(");
        return { type: "subshell", body: this.#list(node.body) };
      case "BraceGroup":
        this.uses("{");
        return { type: "list", items: [this.#list(node.body)] };
      case "Redirected":
        return {
          type: "redirected",
          body: this.#node(node.command),
          redirects: node.redirects.flatMap((each) => lowerRedirect(this, each)),
        };
      case "If": {
        const branches = [node, ...node.elif].map(({ clause, then }) => ({
          condition: this.#list(clause),
          body: this.#list(then),
        }));
        return { type: "if", branches, otherwise: node.else && this.#list(node.else) };
      }
      case "While":
        return {
          type: "while",
          condition: this.#list(node.clause),
          runsOnSuccess: node.kind === "while",
          body: this.#list(node.body),
        };
      case "For": {
        const {
          name,
          wordlist = unsupported("for", "a loop over the positional parameters", "add: in words"),
        } = node;
        if (!IDENTIFIER.test(name.text)) malformed(name.text, "it is not a variable's name");
        const words = wordlist.flatMap((word) => lowerArgument(this, word));
        // `_` is the usual name for a value that is not used.
        return {
          type: "for",
          name: name.text === "_" ? "" : this.assigns(name.text),
          words,
          body: this.#list(node.body),
        };
      }
      case "Function":
        if (forksItself(node.body, node.name.value, false)) {
          throw new PolicyError(
            refusal("destructive", node.name.text, "is a fork bomb, which is never allowed"),
          );
        }
        return unsupported(node.name.text, "a function", "write its commands in place");
      default:
        return unsupported(...(REFUSED_NODES[node.type] as readonly [string, string]));
    }
  }

  #pipeline({ prefixes, commands, operators }: Bash.Pipeline): Node {
    if (prefixes.some(({ type }) => type === "Time")) {
      unsupported("time", "bash's timing keyword", "leave it out");
    }
    if (commands.length === 0 || prefixes.length > 1) {
      unsupported("!", "a negation of nothing, or a double one");
    }
    withinLimit("commands running at once", commands.length);
    for (const operator of operators) this.uses(operator, "|");
    const stages = commands.map((command, index): Node => {
      const stage = this.#node(command);
      if (operators[index] !== "|&") return stage;
      if (stage.type !== "simple" && stage.type !== "redirected") {
        return { type: "redirected", body: stage, redirects: [STDERR_TO_STDOUT] };
      }
      return { ...stage, redirects: [...stage.redirects, STDERR_TO_STDOUT] };
    });
    const body: Node = stages.length === 1 ? stages[0]! : { type: "pipeline", stages };
    if (prefixes.length === 0) return body;
    this.uses("!");
    // If that redirect fails, bash forgets to negate.
    const mayFail = (redirect: Redirect): boolean =>
      redirect.type === "file" && literal(redirect.target) !== "/dev/null";
    if (body.type === "redirected" && body.redirects.some(mayFail)) {
      unsupported("!", "a negation of a redirected group", "put the group and its redirects in braces");
    }
    return { type: "not", body };
  }

  #simple({ name, prefix, args, redirects }: Bash.Command): Simple {
    const words = name ? lowerArgument(this, name) : [];
    const command = literal(words[0]) ?? "";
    checkCommandName(command);
    for (const arg of args) {
      if (arg.type === "Assignment") words.push(this.#declaration(arg));
      else for (const word of lowerArgument(this, arg)) words.push(word);
    }
    if (/^(read|export|unset|command)$/.test(command)) {
      for (const word of words.slice(1)) this.assigned.add(/^\w*/.exec(literal(word.slice(0, 1)) ?? "")![0]);
      this.assigned.add("REPLY");
    }
    const assignments = prefix.flatMap((each) =>
      each.type === "Assignment" ? [this.#assignment(each, command)] : [],
    );
    return {
      type: "simple",
      assignments,
      words,
      redirects: redirects.flatMap((each) => lowerRedirect(this, each)),
    };
  }

  #assignment({ text, name, value, index, append }: Bash.Assignment, command: string): Assignment {
    if (index || value.type === "ArrayValue") {
      return unsupported(text, "an array", "use a for loop over words");
    }
    if (name !== "IFS" || command !== "read" || append) this.assigns(name);
    const lowered = lowerWord(this, value, "value");
    return {
      name,
      value: append
        ? [
            {
              type: "variable",
              name,
              operation: { type: "default", operator: "-", operand: [] },
              quoted: true,
            },
            ...lowered,
          ]
        : lowered,
    };
  }

  /** An argument of `export` is one word, neither split nor matched against files. */
  #declaration(declaration: Bash.Assignment): Word {
    const { name, value } = this.#assignment(declaration, "");
    if (hasBraces(value)) unsupported(declaration.text, "an export with unquoted braces", "quote the value");
    return [
      quotedText(`${name}=`),
      ...value.map((piece) => ("quoted" in piece ? { ...piece, quoted: true } : piece)),
    ];
  }
}

function forksItself(node: Bash.SyntaxNode, name: string, isForked: boolean): boolean {
  let found = isForked && node.type === "Command" && node.name?.value === name;
  const forks =
    isForked || node.type === "Pipeline" || (node.type === "Statement" && node.background === true);
  forEachChild(node, (child) => void (found ||= forksItself(child, name, forks)));
  return found;
}
