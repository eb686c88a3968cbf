// Programs that start another command, and are judged by it.
import type { Call } from "../call.js";
import { UNKNOWN } from "../decision.js";
import { type Catalogue, type Entry, named } from "../entry.js";

/** Even `exec` does not excuse an unknown option here: it would hide the command from the deny rules. */
function wrap(call: Call, skipped: number, extra: readonly string[] = []): void {
  const unknown = call.command.options.find(
    ({ isKnown, spelling }) => !isKnown && !/^--(help|version)$/.test(spelling),
  );
  if (unknown) {
    call.refuse(
      "option",
      unknown.spelling,
      `hides which command "${call.command.words[0]}" would start; leave it out`,
    );
  }
  const at = call.command.operandsAt + skipped;
  if (at < call.argv.length) call.wraps(at, call.argv.slice(at).concat(extra));
}

const wrapper = (options: string, more?: Entry): Entry => ({
  needs: "nothing",
  options,
  optionsEndAt: 1,
  operands: "text...",
  check: (call) => wrap(call, 0),
  ...more,
});

/** Checks the leading `NAME=value` operands, and gives their count. */
function assignments(call: Call): number {
  let count = 0;
  for (const operand of call.operands) {
    const equals = operand.indexOf("=");
    if (equals < 0 && operand !== "-") break;
    call.sets(equals < 0 ? operand : operand.slice(0, equals), operand.slice(equals + 1));
    count++;
  }
  return count;
}

const launcher = (options: string, more?: Entry): Entry => wrapper(options, { needs: "exec", ...more });

export const WRAPPERS: Catalogue = {
  timeout: wrapper("s|signal= k|kill-after= preserve-status foreground v|verbose", {
    listedUnder: "read",
    check: (call) => wrap(call, 1),
  }),
  nice: wrapper("n|adjustment=", { digits: "n" }),
  // Without its variables, a command would lose the ones that guard it.
  env: wrapper("i|ignore-environment!exec u|unset=!exec C|chdir=chdir 0|null", {
    listedUnder: "env",
    check(call) {
      const count = assignments(call);
      if (count === call.operands.length && !call.isVouched) call.need("env", "env");
      wrap(call, count);
    },
  }),
  // The line layer has its own, which needs no `exec` because it checks each argv that it builds.
  xargs: launcher(
    `0|null d|delimiter= I= i|replace=? n|max-args= L= l|max-lines=? P|max-procs= r|no-run-if-empty t|verbose
    s|max-chars= x|exit E= a|arg-file=read`,
    {
      listedUnder: "read",
      check(call) {
        const marker =
          call.values("I").at(-1) ?? call.values("i").at(-1) ?? (call.has("i") ? "{}" : undefined);
        if (!marker) return wrap(call, 0, [UNKNOWN]);
        const { operandsAt } = call.command;
        if (call.command.options.some(({ isKnown }) => !isKnown)) wrap(call, 0);
        call.wraps(
          operandsAt,
          call.operands.map((word, index) => (index > 0 ? word.replaceAll(marker, UNKNOWN) : word)),
        );
      },
    },
  ),
  ...named(
    "sudo doas",
    launcher("u|user= g|group= n|non-interactive E|preserve-env H|set-home S|stdin i|login s|shell k l v", {
      check: (call) => wrap(call, assignments(call)),
    }),
  ),
  ...named("nohup busybox", launcher("")),
  setsid: launcher("f|fork w|wait c|ctty"),
  stdbuf: launcher("i|input= o|output= e|error="),
  ionice: launcher("c|class= n|classdata= t|ignore"),
  time: launcher("p|portability v|verbose q|quiet a|append f|format= o|output=write"),
};
