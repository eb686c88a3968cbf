// Makes sure that git reads an argv as the policy did.
import { optionTable } from "../../argv/notation.js";
import type { UsedOption } from "../../argv/read.js";
import type { Review } from "../../entry.js";
import { settingFrom, type Settings } from "./repository/settings.js";
import type { Visit } from "./visit.js";

/** The values of an option that stands before the subcommand, which may have another of the same name. */
export function globalValues({ command }: Review, spelling: string): string[] {
  const own = optionTable(command.entries[0]!.options!).get(spelling);
  return command.options.flatMap(({ spec, value }) => (spec === own && value !== undefined ? [value] : []));
}

export const givenSettings = (review: Review): Settings => globalValues(review, "-c").map(settingFrom);

/** Under `exec`, a command may have a subcommand or options that the catalogue does not know. */
export const isUnderstood = ({ command }: Review): boolean =>
  command.entries.length === command.words.length && command.options.every(({ isKnown }) => isKnown);

/** Whether an option's value is the word after it. */
function isSeparate({ argv }: Review, { spelling, index, spec }: UsedOption): boolean {
  const word = argv[index]!;
  if (spec?.arity !== 1) return false;
  return spelling.startsWith("--") ? word === spelling : word.indexOf(spelling[1]!) === word.length - 1;
}

/** Where the `--` that ends the options stands, or -1. */
export function separatorAt(review: Review): number {
  const { argv, command } = review;
  const isValue = (at: number): boolean =>
    command.options.some((option) => option.index === at - 1 && isSeparate(review, option));
  return argv.findIndex((word, at) => word === "--" && at >= command.argumentsAt && !isValue(at));
}

export function checkGrammar(review: Review): void {
  const { argv, command } = review;
  const [, parent, child] = command.words;
  // `git stash -- list` is `git stash push`, and `git reflog -1 show` is about a branch named "show".
  const before = argv.slice(0, command.argumentsAt - 1).findLast((word) => !/^(-v|--verbose)$/.test(word));
  if (child !== undefined && before !== parent) {
    const why = `is not a subcommand of "git ${parent}" unless it comes right after it`;
    review.needExec("value", child, why, "put it first");
  }
}

/** Rewrites the values of options that git could read in more than one way. */
export function pinValues({ review, traits, cwd, repository }: Visit): void {
  const { argv, command, start } = review;
  if (!isUnderstood(review)) return;
  const base = traits.runsFromTop ? (repository?.top ?? cwd) : cwd;
  for (const option of command.options) {
    const { spec, spelling, index, value } = option;
    if (!value || value === "-" || index < command.argumentsAt) continue;
    const word = argv[index]!;
    if (spec?.role && !value.startsWith("/")) {
      // git takes some paths from the working folder and some from the top, and its versions differ on which.
      const path = `${base}/${value}`;
      if (base !== cwd) review.path(spec.role, path);
      if (isSeparate(review, option)) start.replace(index + 1, path);
      else start.replace(index, word.slice(0, -value.length) + path);
    } else if (value.startsWith("-") && isSeparate(review, option)) {
      // `git log` goes over its argv several times, and an early pass would take this word for an option.
      start.replace(index, `${word}${spelling.startsWith("--") ? "=" : ""}${value}`);
      start.replace(index + 1);
    }
  }
}
