// unbash accepts all of bash and some broken text too. This turns its tree into ours, or refuses.
import type * as Bash from "unbash";

import { PolicyError, refusal } from "../../policy/internal.js";
import { checkVariable } from "../names.js";
import { malformed, unsupported, withinLimit } from "../refusals.js";
import { lowerCommand } from "./commands.js";
import type { Context } from "./context.js";
import { parseWithinLimit } from "./size.js";
import type { Formula, Node } from "./tree.js";

/** A loop that evaluates ever new text must not fill the memory. */
const REMEMBERED = { texts: 64, characters: 100_000 };

/** Parses a line and the scripts that it runs. The same text gives the same nodes, by which approvals are known. */
export class Parser {
  /** The variables that the syntax parsed so far may change. */
  readonly assigned = new Set<string>();
  readonly #denied: readonly string[];
  readonly #remembered = new Map<string, Node>();

  constructor(deniedOperators: readonly string[] = []) {
    this.#denied = deniedOperators;
  }

  /**
   * Throws a `PolicyError` for text that is malformed, unsupported, past a limit or uses a denied operator.
   * A file may have branches for other shells, so with `isFile` an unsupported command is refused when it is reached.
   */
  parse(text: string, isFile = false): Node {
    withinLimit("characters in a line", text.length);
    const key = `${Number(isFile)}${text}`;
    const script =
      this.#remembered.get(key) ?? new Lowering(text, this.#denied, this.assigned, isFile).whole();
    if (this.#remembered.size < REMEMBERED.texts && text.length < REMEMBERED.characters) {
      this.#remembered.set(key, script);
    }
    return script;
  }

  /** Arithmetic that turns up as the line runs, as in a variable. */
  formula(text: string): Formula {
    const node = this.parse(`((${text}))`);
    // The text could close the brackets itself.
    return node.type === "arithmetic" && node.text === text
      ? node.formula
      : malformed(text, "bad arithmetic");
  }
}

class Lowering implements Context {
  readonly #assigned: Set<string>;
  readonly #denied: readonly string[];
  readonly #isFile: boolean;
  #source: string;
  #depth = 0;
  #words = 0;

  constructor(source: string, denied: readonly string[], assigned: Set<string>, isFile: boolean) {
    this.#assigned = assigned;
    this.#source = source;
    this.#denied = denied;
    this.#isFile = isFile;
  }

  whole(): Node {
    if (this.#source.includes("\0")) malformed("\\0", "a line cannot hold a NUL");
    try {
      return this.script(parseWithinLimit(this.#source));
    } catch (error) {
      if (error instanceof RangeError) withinLimit("levels of nesting", Infinity);
      throw error;
    }
  }

  uses(...spellings: string[]): void {
    if (!spellings.some((spelling) => this.#denied.includes(spelling))) return;
    throw new PolicyError(refusal("operator", spellings[0]!, "is forbidden by the policy's operators.deny"));
  }

  assigns(name: string): string {
    this.#assigned.add(checkVariable(name));
    return name;
  }

  grows(words: number): void {
    withinLimit("words in an expansion", (this.#words += words));
  }

  nested<Result>(lower: () => Result): Result {
    try {
      withinLimit("levels of nesting", ++this.#depth);
      return lower();
    } finally {
      this.#depth--;
    }
  }

  slice(from: number, to: number): string {
    return this.#source.slice(from, to);
  }

  script(script: Bash.ParsedScript): Node {
    const outer = this.#source;
    const source = (this.#source = script.source ?? outer);
    try {
      const [error] = script.errors ?? [];
      if (!error) return this.list(script);
      // unbash gives its errors no code.
      if (/nest/.test(error.message)) withinLimit("levels of nesting", Infinity);
      return malformed(
        source.slice(error.pos).split("\n", 1)[0] || source.trimEnd().slice(-30),
        error.message,
      );
    } finally {
      this.#source = outer;
    }
  }

  list({ commands }: { commands: readonly Bash.Statement[] }): Node {
    if (commands.length > 1) this.uses(";");
    const items = this.nested(() =>
      commands.map(({ command, background }): Node => {
        const body = this.node(command);
        if (!background) return body;
        if (/^[ \t]*&[ \t]*;(?![;&])/.test(this.slice(command.end, command.end + 80))) {
          malformed("&;", "unexpected token ';'");
        }
        this.uses("&");
        // bash negates some jobs and not others.
        if (body.type === "not") unsupported("!", "a negation of a job", "put it in braces");
        return { type: "background", body, text: this.slice(command.pos, command.end) };
      }),
    );
    return items.length === 1 ? items[0]! : { type: "list", items };
  }

  node(node: Bash.PipelineNode | Bash.AndOr): Node {
    try {
      return lowerCommand(this, node);
    } catch (error) {
      const canWait =
        error instanceof PolicyError && (error.code === "unsupported" || error.code === "syntax");
      if (!this.#isFile || !canWait) throw error;
      return { type: "refused", refusal: error.decision };
    }
  }
}
