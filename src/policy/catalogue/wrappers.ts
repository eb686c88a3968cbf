// Programs that start another command, and are judged by it.
import { UNKNOWN } from "../decision.js";
import { type Catalogue, type Entry, named, type Review } from "../entry.js";

/** Even `exec` does not excuse an unknown option here: it would hide the command from the deny rules. */
function wrap(review: Review, skipped: number, extra: readonly string[] = []): void {
  const unknown = review.command.options.find(
    ({ isKnown, spelling }) => !isKnown && !/^--(help|version)$/.test(spelling),
  );
  if (unknown) {
    review.refuse(
      "option",
      unknown.spelling,
      `hides which command "${review.command.words[0]}" would start; leave it out`,
    );
  }
  const at = review.command.operandsAt + skipped;
  if (at < review.argv.length) review.wraps(at, review.argv.slice(at).concat(extra));
}

const wrapper = (options: string, more?: Entry): Entry => ({
  needs: "nothing",
  options,
  optionsEndAt: 1,
  operands: "text...",
  check: (review) => wrap(review, 0),
  ...more,
});

/** Checks the leading `NAME=value` operands, and gives their count. */
function assignments(review: Review): number {
  let count = 0;
  for (const operand of review.operands) {
    const equals = operand.indexOf("=");
    if (equals < 0 && operand !== "-") break;
    review.sets(equals < 0 ? operand : operand.slice(0, equals), operand.slice(equals + 1));
    count++;
  }
  return count;
}

const launcher = (options: string, more?: Entry): Entry => wrapper(options, { needs: "exec", ...more });

export const WRAPPERS: Catalogue = {
  timeout: wrapper("s|signal= k|kill-after= preserve-status foreground v|verbose", {
    listedUnder: "read",
    check: (review) => wrap(review, 1),
  }),
  nice: wrapper("n|adjustment=", { digits: "n" }),
  // Without its variables, a command would lose the ones that guard it.
  env: wrapper("i|ignore-environment!exec u|unset=!exec C|chdir=chdir 0|null", {
    listedUnder: "read",
    check: (review) => wrap(review, assignments(review)),
  }),
  // The line layer has its own, which needs no `exec` because it checks each argv that it builds.
  xargs: launcher(
    `0|null d|delimiter= I= i|replace=? n|max-args= L= l|max-lines=? P|max-procs= r|no-run-if-empty t|verbose
    s|max-chars= x|exit E= a|arg-file=read`,
    {
      listedUnder: "read",
      check(review) {
        const marker =
          review.values("I").at(-1) ?? review.values("i").at(-1) ?? (review.has("i") ? "{}" : undefined);
        if (!marker) return wrap(review, 0, [UNKNOWN]);
        const { operandsAt } = review.command;
        if (review.command.options.some(({ isKnown }) => !isKnown)) wrap(review, 0);
        review.wraps(
          operandsAt,
          review.operands.map((word, index) => (index > 0 ? word.replaceAll(marker, UNKNOWN) : word)),
        );
      },
    },
  ),
  ...named(
    "sudo doas",
    launcher("u|user= g|group= n|non-interactive E|preserve-env H|set-home S|stdin i|login s|shell k l v", {
      check: (review) => wrap(review, assignments(review)),
    }),
  ),
  ...named("nohup busybox", launcher("")),
  setsid: launcher("f|fork w|wait c|ctty"),
  stdbuf: launcher("i|input= o|output= e|error="),
  ionice: launcher("c|class= n|classdata= t|ignore"),
  time: launcher("p|portability v|verbose q|quiet a|append f|format= o|output=write"),
};
