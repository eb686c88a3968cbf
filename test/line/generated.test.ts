// Seeded lines, replayed against bash. A line may be refused, but never answered differently.
import { expect } from "bun:test";

import * as fc from "fast-check";

import { safeRun } from "../../src/line/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { testWith } from "../support.js";
import { hasBash, PERMISSIVE, replay } from "./oracle.js";

const seed = Number(process.env.SEED ?? 9);
const numRuns = Number(process.env.RUNS ?? 250);

const any = (...choices) =>
  fc.oneof(...choices.map((choice) => (typeof choice === "string" ? fc.constant(choice) : choice)));
const words = (text) => any(...text.split(" "));
const some = (part, maxLength, separator = "") =>
  fc.array(part, { minLength: 1, maxLength }).map((parts) => parts.join(separator));
const shape = (strings, ...parts) =>
  fc.tuple(...parts).map((values) => String.raw({ raw: strings }, ...values));

const VARIABLES = String.raw`HOME=/h; a='a.b a'; e=; g='*.txt'; s=' x  y '; b='\*[a]&'; n=3; `;
const name = words("a e g s b n u");
const atom = any(
  words(
    String.raw`a b . * ? [ ] ! - ~ : = , { } & \* \\ \a '' 'a*' "" "a" .txt sub/ 1 .. # % [a-c] [!a] é`.replace(
      " &",
      "",
    ),
  ),
  shape`$${name}`,
  shape`"$${name}"`,
);
const operand = any("", some(any(atom, " "), 3));
const parameter = any(
  shape`\${${name}${words(":- - :+ + := # ## % %% / // /# /%")}${operand}}`,
  shape`\${${name}${words("/ // /# /%")}${operand}/${any(operand, "&", "<&>")}}`,
  shape`\${${name}:${any("0", "1", " -2", "n", "9")}${any("", ":1", ":-1", ":0")}}`,
  shape`\${#${name}}`,
);
const word = some(any(atom, atom, parameter, shape`"${parameter}"`, shape`$(echo ${atom})`), 4);
const braces = some(words(String.raw`{ { } } , , .. a b 1 3 -1 02 \{ "," $n x`), 9);

const { expression } = fc.letrec((tie) => ({
  expression: fc.oneof(
    { maxDepth: 3 },
    words("0 1 7 n u $n 010 n++ --n"),
    shape`${tie("expression")}${any("", " ")}${words("+ - * / % ** << >> < <= == != & | ^ && || ,")}${any("", " ")}${tie("expression")}`,
    shape`${words("- + ! ~ n= n+= n*=")}${tie("expression")}`,
    shape`(${tie("expression")})`,
    shape`${tie("expression")}?${tie("expression")}:${tie("expression")}`,
  ),
}));

const redirect = any("", "", "", " >f", " >>f", " <a.txt", " <nope", " >&2", " 2>/dev/null", " <<<$n");
const { command } = fc.letrec((tie) => {
  const inner = tie("command");
  const list = some(inner, 3, "; ");
  return {
    command: fc.oneof(
      { maxDepth: 3 },
      shape`${any("echo $? $x", "echo $? $x", "true", "false", "x=1", "x=$(exit 2)", "exit 3", "set -e", "set -u", "set -o pipefail", "read x", "cd sub", "break", "continue", "echo ${u?}", "unset x", "$e", "nope")}${redirect}`,
      shape`${inner} ${words("&& ||")} ${inner}`,
      // The reader drains its input, so that no stage dies of a race with SIGPIPE.
      shape`{ ${inner}; } | { cat; ${inner}; }`,
      shape`{ ! ${inner}; }`,
      shape`( ${list} )${redirect}`,
      shape`{ ${list}; }${redirect}`,
      shape`${any("x=", "echo ")}$( ${list} )`,
      shape`if ${list}; then ${list}; ${any("", "else echo e; ")}fi`,
      shape`for x in 1 2; do ${list}; done`,
    ),
  };
});

const input = some(any("a", "b", " ", " ", "\t", ":", "\\", "\n", '"', "'"), 10).map(
  (text) => `printf %s '${text.replaceAll("'", "'\\''")}'`,
);
const format = some(
  words(String.raw`%s %d %5s %-3d %03d %.1s %.2d %x %c %b %% %*s %+d \n \101 \0 \\ \c \x4 \' a`),
  3,
);

const calls = any(
  "f",
  "f a ''",
  "x=t f",
  "f; echo $? $x",
  "f | cat",
  "time f",
  "f || echo or",
  "if f; then :; fi",
  "for i in 1 2; do f $i; done",
  "echo $(f)",
  "f & wait $!",
);
const { step } = fc.letrec((tie) => {
  const list = some(tie("step"), 3, "; ");
  return {
    step: fc.oneof(
      { maxDepth: 2 },
      any(
        ...String.raw`echo $? "${"${x-none}"}" $# $1 ${"${PIPESTATUS[@]}"};printenv x;false;x=1;x+=2;local x;local x=3;export x;unset x;shift;set -- p q`.split(
          ";",
        ),
        ...String.raw`return;return 2;exit 3;break;set -e;g;u;x=4 g;[[ $x ]];((x));false | true;! true;true & wait`.split(
          ";",
        ),
      ),
      shape`eval '${any("false", "return 4", "local x=5", "echo $?", "break", "false && true", "")}'`,
      shape`. <(echo '${any("false", "return 4", "x=6", "echo $? $1", "false && true", "shift", "")}') ${any("", "s")}`,
      shape`case $x in 1) ${list}${words(";; ;& ;;&")} *) ${any("", list)};; esac`,
      shape`for ((i = 0; i < 2 && c++ < 9; i++)); do ${list}; done`,
      shape`{ ${list}; } ${words("&& ||")} echo $?`,
      shape`( ${list} )`,
      shape`{ ${list}; } & wait $!`,
    ),
  };
});

const parameters = any("", "''", "a", "'a b' c", "'' ''", "' a:' '' :b", "a: b");
const list = any(
  words(
    "$@ $* $# $1 ${2} $e x '' ${#@} ${@:2} ${*:1:2} ${@:-d} ${*:+p} ${@-d} ${u:-$@} ${u:-$*} ${1+$@} ${1:+y}",
  ),
  "${@: -1}",
);
const separators = any("IFS=:", "IFS=", "IFS=': '", "IFS=' '", "IFS=:x", "unset IFS", "IFS=$'\\n'");
const separated = some(any("a", "b", ":", ":", " ", " ", "x", "\n"), 6);

const { regex } = fc.letrec((tie) => ({
  regex: some(
    shape`${fc.oneof({ maxDepth: 2 }, words(String.raw`a a b b . [ab] [^a] \. [[:alpha:]]`), shape`(${tie("regex")})`, shape`(${tie("regex")}|${tie("regex")})`)}${any("", "", "", words("* + ? {2} {1,2}"))}`,
    3,
  ),
}));
const { condition } = fc.letrec((tie) => ({
  condition: fc.oneof(
    { maxDepth: 2 },
    shape`${any("", words("-n -z -f -d -e -L -x -s -v"))} ${words("a.txt sub link bin/tool nope '' $e $s a $g")}`,
    shape`${words("$a $s $b $e a.txt 10 B")} ${words("== != = < > =~")} ${some(atom, 2)}`,
    shape`${words("1 n $n $e 010 n+1")} ${words("-eq -ne -lt -le -gt -ge")} ${words("3 4 8 u")}`,
    shape`${tie("condition")} ${words("&& ||")} ${tie("condition")}`,
    shape`! ( ${tie("condition")} )`,
  ),
}));

const GENERATORS = {
  functions: shape`x=0; g() { echo "g$x"; }; u() { unset x; }; f() { ${some(step, 4, "; ")}; }; ${calls}; echo $? $x`,
  parameters: shape`set -- ${parameters}; ${any(":", separators)}; printf '<%s>' . ${some(any(list, shape`"${some(list, 2)}"`), 2)}; x=${list}; echo "$x"`,
  splitting: shape`x='${separated}'; y='${separated}'; ${separators}; printf '<%s>' . ${some(words('$x $y "$y" : "" ${u-a:b} $(echo)'), 3)}`,
  conditions: shape`[[ ${condition} ]]`,
  case: shape`case ${word} in ${some(atom, 3)}) echo 1;;& ${word}|*b*) echo 2;; esac`,
  regexes: shape`r='${any("", "^")}${regex}${any("", "$")}'; [[ ${some(words("a a b ."), 6)} =~ $r ]]; echo $?; printf '<%s>' "\${BASH_REMATCH[@]}"`,
  traces: shape`{ set -x; : ${word}; x=${word} eval : '$x'; export y=${atom}; [[ $a == ${atom} ]]; } 2>&1`,
  assignments: shape`((${expression})); echo $? $n; x='${expression}'; echo $((x)) \${a:n-2:n}`,
  words: shape`printf '<%s>' ${word} ${word}; x=${word}; echo "$x" "$u$e"`,
  heredocs: shape`cat <<<${word}; cat <<E\n${word}\nE`,
  braces: shape`printf '<%s>' ${braces}`,
  arithmetic: shape`echo $((${expression})) $n`,
  control: some(command, 4, "; "),
  read: shape`${input} | { ${any("", "IFS= ", "IFS=: ", "IFS=': ' ")}read ${any("", "-r", "-d:", "-n3")} ${any("", "x", "x y", "x y z")}; echo "$?[$x][$y][$z][$REPLY]"; cat; }`,
  xargs: shape`${input} | xargs ${any("", "-n1", "-n2", "-L1", "-L2", "-I%", "-d:", "-r", "-0")} printf '<%s>|' %`,
  printf: shape`printf "${format}" ${some(words(String.raw`a 1 -2 '' 0x1F 09 '\t\0101' 'a\c' 3x`), 4, " ")}; echo ${words("-e -n -E -ne")} "${format}"`,
  test: shape`[ ${some(words("! a '' = != -n -z -f -d a.txt 1 -eq -lt -a -o '(' ')'"), 5, " ")} ]`,
};

for (const [topic, generator] of Object.entries(GENERATORS)) {
  testWith("bash 5.2", hasBash)(`generated lines agree with bash: ${topic}`, async () => {
    const policy = definePolicy(PERMISSIVE);
    const run = (line, options) => safeRun(line, { ...options, policy });
    let answered = 0;
    await fc.assert(
      fc.property(generator, async (line) => void ((await replay(run, VARIABLES + line)) ?? answered++)),
      { seed, numRuns },
    );
    expect(answered).toBeGreaterThan(numRuns / 3);
  });
}
