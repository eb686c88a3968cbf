// Holds each option and operand of a command against what its entry says of it.
import { type Role, rolesOf } from "../argv/notation.js";
import type { UsedOption } from "../argv/read.js";
import { quote, UNKNOWN } from "../decision.js";
import type { Entry, Review } from "../entry.js";

const IS_MACOS = process.platform === "darwin";

/** `isVouched` tells the options that an allow rule spells out. */
export function checkWords(review: Review, isVouched: (option: UsedOption) => boolean): void {
  const { words, entries, options, argumentsAt } = review.command;
  const entry = entries[words.length - 1];
  const actor = (): string => quote(words.join(" "));

  for (const option of options) {
    const { spelling, spec, value, index } = option;
    // Nothing can be said of the options of a program or subcommand that has no entry.
    if (!entry && index >= argumentsAt) continue;
    if (!isUnderstood(option, entry, words[0]!) && !isVouched(option)) {
      const isAbbreviated = spec && spelling.startsWith("--");
      const hint = entry?.hints?.[spelling] ?? (isAbbreviated ? "spell long options out in full" : undefined);
      review.needExec("option", spelling, `is not an option of ${actor()} that the policy understands`, hint);
    }
    // It would take the next word that a guard adds, or that is moved behind it.
    if (lacksValue(option)) review.needExec("option", spelling, "lacks its value");
    if (spec?.needs) review.need(spec.needs, spelling, `of ${actor()} `);
    if (spec?.role && value !== undefined) checkPath(review, spec.role, value);
  }

  if (!entry) return;
  const { operands = "" } = entry;
  const roleAt = rolesOf(typeof operands === "string" ? operands : operands(review));
  for (const [index, operand] of review.operands.entries()) {
    const role = roleAt(index);
    if (role) checkPath(review, role, operand);
    else if (!operand.startsWith(UNKNOWN)) {
      review.needExec("value", operand, `is an operand of ${actor()} that the policy does not understand`);
    }
  }
}

const lacksValue = ({ spec, value }: UsedOption): boolean => Number(spec?.arity) > 0 && value === undefined;

function isUnderstood({ spelling, isKnown }: UsedOption, entry: Entry | undefined, program: string): boolean {
  if (IS_MACOS && spelling.length === 2 && entry?.bsd?.includes(spelling[1]!)) return false;
  // git answers --help by starting a manual viewer.
  return isKnown || ((spelling === "--help" || spelling === "--version") && program !== "git");
}

function checkPath(review: Review, role: Role, word: string): void {
  if (review.path(role, word) !== undefined && role === "tree") review.readsAllBelow(word);
}

/** BSD tools take all that follows the first operand for more operands, where GNU tools still read options. */
export function putOptionsFirst(review: Review, entry: Entry): void {
  const { words, options, operandsAt, dashesAt } = review.command;
  if (entry.isLeftAsTyped || entry.optionsEndAt !== undefined || words.length > 1) return;
  // After an option that we do not know, we cannot tell a value from an operand.
  if (!options.every((option) => isUnderstood(option, entry, words[0]!) && !lacksValue(option))) return;

  const late = options.filter(
    ({ index, spelling }) => index > operandsAt && !entry.positional?.includes(spelling),
  );
  for (const { index, valueAt = index } of late) {
    for (let at = index; at <= valueAt; at++) review.start.move(at, operandsAt);
  }
  if (dashesAt !== undefined && dashesAt > operandsAt) review.start.move(dashesAt, operandsAt);
}
