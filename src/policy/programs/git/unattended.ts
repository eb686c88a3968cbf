// There is no terminal, so git must never wait for a pager, an editor or a password.
import type { Review } from "../../entry.js";
import { givenSettings } from "./arguments.js";
import { valuesOf } from "./repository/settings.js";

/** git takes this for an editor that leaves the text as it is, and starts nothing. */
const NO_EDITOR = ":";

/** One that the command itself names is a script, such as `sed -i`, and is judged as a variable or a setting. */
export const givenEditor = (review: Review): string | undefined =>
  review.changes["GIT_EDITOR"] ?? valuesOf(givenSettings(review), "core.editor").at(-1);

export function runUnattended(review: Review): void {
  const { bounds, start, changes } = review;
  const isPassedOn = bounds.config.env?.includes("GIT_EDITOR") && bounds.grants("exec");
  start.insert(1, "--no-pager");
  start.env["GIT_TERMINAL_PROMPT"] = "0";
  const editor = givenEditor(review) ?? (isPassedOn ? undefined : NO_EDITOR);
  if (editor !== undefined) start.env["GIT_EDITOR"] = editor;

  // The list of `rebase -i` can have an editor of its own.
  const chosen =
    changes["GIT_SEQUENCE_EDITOR"] ?? valuesOf(givenSettings(review), "sequence.editor").at(-1) ?? editor;
  if (chosen !== undefined) start.env["GIT_SEQUENCE_EDITOR"] = chosen;
}
