// The words of `case`.
import type { Expander } from "../expand/expander.js";
import { matches } from "../expand/parameter.js";
import type { Steps } from "../expand/steps.js";
import type { Word } from "../parse/tree.js";
import { unsupported, withinLimit } from "../refusals.js";

export const textToMatch = (expander: Expander, word: Word): Steps<string> =>
  joined(word, (part) => expander.text(part));

/** The patterns after the first that matches are not expanded. */
export function* matchesAny(expander: Expander, text: string, patterns: readonly Word[]): Steps<boolean> {
  for (const pattern of patterns) {
    if (yield* matches(expander, text, yield* joined(pattern, (part) => expander.pattern(part)))) return true;
  }
  return false;
}

/** bash 5.2 matches nothing to a word like `"${a%b}"c` when the quotes come out empty, so that is refused. */
function* joined(word: Word, expand: (part: Word) => Steps<string>): Steps<string> {
  let whole = "";
  for (const piece of word) {
    const text = yield* expand([piece]);
    const isEdited =
      piece.type === "variable" && piece.quoted && piece.operation && piece.operation.type !== "default";
    // The quotes themselves are a piece.
    if (isEdited && text === "" && word.length > 2) {
      unsupported(
        `\${${piece.name}...}`,
        "an edit that leaves part of a word of case empty",
        "assign it to a variable first",
      );
    }
    withinLimit("characters in an expansion", (whole += text).length);
  }
  return whole;
}
