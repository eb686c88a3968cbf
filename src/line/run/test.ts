// `[[ ... ]]`
import { isUtf8 } from "node:buffer";

import { compareFiles, compareIntegers, testFile } from "../conditions.js";
import { integerOf } from "../expand/arithmetic.js";
import type { Expander } from "../expand/expander.js";
import { sorted } from "../expand/glob.js";
import { matches } from "../expand/parameter.js";
import { QUOTED, search } from "../expand/regex.js";
import { type Steps, wait } from "../expand/steps.js";
import { Units } from "../expand/text.js";
import { checkReadable } from "../names.js";
import { filesTestedBy, type Test, type Word } from "../parse/tree.js";
import type { Streams } from "../shell/io.js";
import { valueIn } from "../shell/parameters.js";
import { permitBuiltIn } from "../shell/permits.js";
import type { Shell } from "../shell/shell.js";
import { globHostOf } from "./expansion.js";

export function* evaluate(
  shell: Shell,
  test: Test,
  expander: Expander,
  streams: Streams,
  not = "",
): Steps<boolean> {
  const { operator } = test;
  if ("tests" in test) {
    if (operator === "!") return !(yield* evaluate(shell, test.tests[0]!, expander, streams, "! "));
    const deciding = operator === "||";
    for (const each of test.tests) {
      if ((yield* evaluate(shell, each, expander, streams)) === deciding) return deciding;
    }
    return !deciding;
  }

  const [first, second] = test.words;
  const left = yield* expander.text(first!);
  const isGlob = /^(==?|!=)$/.test(operator);
  const right = !second
    ? undefined
    : yield* isGlob
        ? expander.pattern(second)
        : operator === "=~"
          ? regexOf(expander, second)
          : expander.text(second);
  if (shell.options.xtrace) {
    const shown = right === undefined ? [operator, left || "''"] : [left || "''", operator, right || "''"];
    yield shell.trace(streams, `[[ ${not}${shown.join(" ").replaceAll(QUOTED, "")} ]]`);
  }

  if (filesTestedBy(operator)) {
    yield* wait(
      permitBuiltIn(shell, ["test", ...(right === undefined ? [operator, left] : [left, operator, right])]),
    );
    return right === undefined ? testFile(operator, left, shell) : compareFiles(operator, left, right, shell);
  }
  if (right === undefined) {
    return operator === "-v"
      ? valueIn(shell, checkReadable(left)) !== undefined
      : (left === "") === (operator === "-z");
  }
  if (isGlob) return (yield* matches(expander, left, right, true)) !== (operator === "!=");
  if (operator === "=~") {
    const units = new Units(shell.variables);
    const match = yield* search(units.of(right), units.of(left), units.isUnicode, expander.host);
    // Without a UTF-8 locale, a group may end inside a character.
    const groups = match ? match.groups : [];
    const isText = units.isUnicode || groups?.every((group) => isUtf8(Buffer.from(group, "latin1")));
    shell.matches = groups && isText ? groups.map((group) => units.toText(group, "=~")) : null;
    return match !== undefined;
  }
  if (operator === "<" || operator === ">") {
    return (
      left !== right &&
      (yield* wait(sorted(globHostOf(shell), [left, right])))[operator === "<" ? 0 : 1] === left
    );
  }
  return compareIntegers(operator, integerOf(left, expander), integerOf(right, expander));
}

function* regexOf(expander: Expander, word: Word): Steps<string> {
  let source = "";
  yield* expander.expand(word, (text, quoting) => {
    source += quoting === "quoted" ? text.replace(/[ -~]/g, `${QUOTED}$&`) : text;
  });
  return source;
}
