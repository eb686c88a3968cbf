import type * as Bash from "unbash";

import type { Node } from "./tree.js";

/** What the parts of the parser share while they work on one line. */
export interface Context {
  /** Refuses an operator that the policy denies under any of these spellings. */
  uses(...spellings: string[]): void;
  /** Notes a variable that the line may change, and refuses a special one. */
  assigns(name: string): string;
  /** Counts the words that braces add. */
  grows(words: number): void;
  nested<Result>(lower: () => Result): Result;
  script(script: Bash.ParsedScript): Node;
  list(list: Bash.CompoundList): Node;
  node(node: Bash.PipelineNode | Bash.AndOr): Node;
  /** The text between two of unbash's positions. */
  slice(from: number, to: number): string;
}
