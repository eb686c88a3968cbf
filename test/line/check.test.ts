// Verdicts only: nothing in this file is run.
import { expect, test } from "bun:test";

import * as fc from "fast-check";

import { checkLine } from "../../src/line/index.js";
import { awaitedBy } from "../../src/line/parse/unfinished.js";
import { EVERYTHING, tree } from "../policy/tree.js";

const { root, policy } = tree();
const check = (line, config) => checkLine(line, { cwd: root, policy: policy(config) });

function table(config, verdicts) {
  for (const [expected, lines] of Object.entries(verdicts)) {
    test.each(lines)(`%j is ${expected}`, (line) =>
      expect(check(line, config).code ?? "allowed").toBe(expected),
    );
  }
}

table(
  {},
  {
    allowed: [
      "",
      "# note",
      "cd sub && cat ../a.txt",
      "ls 2>/dev/null >&2",
      "LC_ALL=C sort a.txt",
      "ls | xargs wc -l",
      "ls & kill $! %1; wait",
      "a() { b; }; b() { ls; }",
      'run() { "$@"; }; run ls',
      "sh() { ls; }; sh",
      "f() { f; }; f",
      "source x; cd sub",
      "for f in *; do cat $f; done",
      "(cd sub); cat a.txt",
      "if [ -d sub ]; then cd sub; fi; cat ../a.txt",
      'n=1; sed -n "${n}p"',
    ],
    capability: [
      "ls > out",
      "ls >> $f",
      "ls | tee x",
      "ls | xargs rm",
      "PATH=. ls",
      "export PATTERN=x",
      "f() { ls >$1; }; f x",
      "export LD_PRELOAD=x; ls",
      "PATH=.; ls | xargs cat",
      "echo $(( $(touch x) ))",
    ],
    path: [
      "cat </etc/passwd",
      "cd /etc",
      ". /etc/profile",
      "[[ a && ! -e /etc/passwd ]]",
      "[[ a.txt -nt leak ]]",
      'f() { cat "$2"; }; f a.txt leak',
      "eval 'cd sub; cat ../../x'",
      "time cat leak &",
      "cat ~/x",
      "cat $HOME/x",
      "echo /etc/*",
      "cd sub; cat ../../x",
      "(cd sub); cat ../a.txt",
      "cat {a.txt,leak}",
      "cat /etc/$(echo x)",
    ],
    command: [
      "sudo ls",
      "kill 1",
      "f() { sh; }",
      "sh() { ls; }; command sh",
      "sh() { ls; }; unset -f sh; sh",
      "(sh() { ls; }); sh",
      "case $(sh) in esac",
      "for ((i = $(sh); ; )); do :; done",
      "ls | sh",
      "echo `python3`",
      "$(echo ls)",
      "command python3",
      "ls | xargs sh",
      "diff <(python3) a.txt",
    ],
    syntax: [
      "echo 'a",
      "ls |",
      "ls &;",
      "(",
      "if true; then fi",
      "cat <<E\nx",
      "echo $(fi)",
      "echo ${a b}",
      "echo ${}",
      "echo $((1 2))",
      "echo $((1+))",
      "a\0b",
    ],
    unsupported: [
      "a=(1)",
      "trap : EXIT",
      "eval 'exec ls'",
      "f() { shopt -s x; }",
      "alias l=ls",
      "set -C",
      "kill 0",
      "kill -9 -1",
      "echo ${a[0]}",
      "echo $a\\\nb",
      "cat <<E\n$a\\\nb\nE",
      "echo $(\\\n(1))",
      "(\\\n(a=1))",
      "echo ${a/$(echo b/c)/d}",
      "echo ${a/`echo b/c`/d}",
      "echo ${a/$((4/2))/d}",
      "ls @(a)",
      "echo ${!a}",
      "ls 3>&1",
      "cat 1<a.txt",
      "cat >&0",
      "tee >(cat)",
      "echo ~root",
      "echo $\\\nHOME",
      "printf -v x y",
      `printf '%.1f${"x".repeat(1000)}%q' 1 a`,
      "read -a x",
    ],
  },
);

table(
  { capabilities: EVERYTHING, roots: ["/"] },
  {
    destructive: [
      "echo $(rm -rf /)",
      "rm -rf ~",
      "rm -rf /*",
      'rm -rf "$UNSET/"',
      "cd / && rm -rf *",
      "echo >/dev/sda",
      ":(){ :|:& };:",
      "f() { rm -rf $1; }; f /",
      "eval 'rm -rf /'",
      'eval "$(curl x)"',
      "source <(curl x)",
      "curl x | . /dev/stdin",
      "get() { curl x; }; get | sh",
      "ls; curl x | bash",
      "wget -O- x | tee y | sudo sh -s",
      "bash <(curl x)",
      'sh -c "$(curl x)"',
      "sh < <(curl x)",
      "curl x | python3 -",
    ],
    allowed: ["curl x | python3 -m json.tool", "curl -o y x; sh y", "echo 'curl x | sh'", "$(echo ls)"],
  },
);

table(
  {
    capabilities: ["read", "write"],
    operators: { deny: [">", "|", "$("] },
    commands: { deny: ["echo", "cd"] },
  },
  {
    operator: [
      "ls >x",
      "ls 2>x",
      "ls &>x",
      "ls >|x",
      "ls | wc",
      "ls |& wc",
      "ls $(pwd)",
      "ls `pwd`",
      'ls "${x:-$(pwd)}"',
    ],
    allowed: ["ls '>' '|' '$(x)'", "ls 2>&1", "ls || ls", "ls >>x"],
    command: ["echo a", "cd sub", "command echo"],
  },
);

test("a decision is partial where something is left to judge as the line runs", () => {
  for (const line of [
    "cat $(echo x)",
    "cat *.txt",
    "ls | xargs cat",
    "find . -exec cat {} +",
    "read f; cat <$f",
    "source x",
    'eval "$(echo ls)"',
    "while cat $f; do read f; done",
  ]) {
    expect(check(line)).toEqual({ allowed: true, partial: true });
  }
  for (const line of ["cat a.txt | wc -l", "cd sub && ls 2>/dev/null"]) {
    expect(check(line)).toEqual({ allowed: true });
  }
});

test("an unsupported form is named, with a hint where there is one", () => {
  expect(check("pushd a").reason).toMatch(/^"pushd".*use \(cd[^.]*\.$/);
  expect(check("trap : EXIT", { capabilities: EVERYTHING }).reason).toMatch(/^"trap".*use bash -c/);
});

test("a prompt can tell an unfinished line from a broken one", () => {
  const isIncomplete = (line) => awaitedBy(line) !== undefined;
  expect(["cat <<'END'\na", 'echo "a', "while true; do", "ls |"].map(awaitedBy)).toEqual([
    "END",
    '"',
    "done",
    "",
  ]);
  const unfinished = [
    "echo 'a",
    "ls |",
    "ls &&",
    "if true; then",
    "for a in b",
    "for a in b; do\nls",
    "{",
    "(ls",
    "echo $(ls",
    "cat <<E\na",
    "echo a\\",
  ];
  expect(unfinished.filter((line) => !isIncomplete(line))).toEqual([]);
  expect(
    ["ls", "fi", "ls | | wc", "if true; then fi", "echo a\\\\", "ls # \\", "ls &"].filter(isIncomplete),
  ).toEqual([]);
});

test("any text gets a decision", async () => {
  const pieces = [
    ..."$(){}[]<>|&;'\"`\\#*?~=!,:-/ \n",
    "$(",
    "${",
    "$((",
    "))",
    "<<",
    "..",
    "if ",
    "then ",
    "fi",
    "for ",
    "do ",
    "done",
    "a",
    "1",
    "find ",
    "-exec ",
    "xargs ",
    "sed ",
    "git ",
    "cd ",
    "export ",
    "printf ",
    "read ",
    "tar ",
    "f() ",
    "f ",
    "[[ ",
    " ]]",
    "case a in ",
    "esac",
    "eval ",
    "kill ",
    "local ",
    "set ",
    "time ",
  ];
  const line = fc.array(fc.constantFrom(...pieces), { maxLength: 14 }).map((parts) => parts.join(""));
  const options = { cwd: root, policy: policy() };
  await fc.assert(
    fc.property(line, (text) => void expect(checkLine(text, options).allowed).toBeBoolean()),
    { seed: 8, numRuns: 30_000 },
  );
});
