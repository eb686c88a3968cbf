import type { Catalogue, Entry, Review } from "../../../entry.js";
import { guardGit } from "../guard.js";
import type { Traits } from "../visit.js";

/** An entry for a subcommand. Where `traits` is a function, it may also judge the argv. */
export function subcommand(
  options: string,
  traits: Traits | ((review: Review) => Traits) = {},
  more: Entry = {},
): Entry {
  const check = (review: Review): void => {
    const { entries, words } = review.command;
    // The check of `git remote` is called for `git remote add` too.
    if (entries[words.length - 1]?.check !== check) return;
    guardGit(review, typeof traits === "function" ? traits(review) : traits);
  };
  return { options, operands: "text...", ...more, check };
}

/** For a subcommand that writes in only some of its forms. */
export function needWrite(review: Review, word: string, doing: string): void {
  review.need("write", word, `would be ${doing} by "${review.command.words.join(" ")}", which `);
}

/** Marks entries that `exec` or an allow rule is enough for, hooks and all. */
export const coveredByExec = (entries: Catalogue): Catalogue =>
  Object.fromEntries(
    Object.entries(entries).map(([name, entry]) => [name, { ...entry, isCoveredByExec: true }]),
  );

/** A word that the catalogue must not take for an operand. */
export const NOT_UNDERSTOOD: Entry = { needs: "exec", operands: "text..." };
