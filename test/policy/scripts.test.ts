import { expect, test } from "bun:test";

import * as fc from "fast-check";

import { unsafeInAwk } from "../../src/policy/programs/awk.js";
import { unsafeInSed } from "../../src/policy/programs/sed.js";
import { scratch, testWith } from "../support.js";

const lines = (text) =>
  text
    .trim()
    .split(/\n\s*/)
    .map((line) => line.replaceAll("⏎", "\n"));

test.each(
  lines(String.raw`
  1,20p;40,$ p
  /^def /,/^$/{p;q}
  s|/usr/w|e|2g; y/abc/wer/
  s/[/]\/w/\n&/I
  \,w x,!d
  :a;N;$!ba;s/\n/ /g
  0~2{h;d};/x/I,+3 { G }
  1i\⏎w text\⏎e more⏎p
  $a w text
  s/[[:space:]]*$// # w note`),
)("sed may run %j", (script) => expect(unsafeInSed(script)).toBeUndefined());

test.each(
  lines(String.raw`
  w x
  1 ! W x
  p;e id
  /a/{r /etc/passwd⏎}
  s/a/b/gw x
  s/a/b/ e
  s/[/]/x/w y/
  b a w x
  a text⏎w x
  s/a/b`),
)("sed may not run %j", (script) => expect(unsafeInSed(script)).toBeString());

test.each(
  lines(String.raw`
  $3 > 5 {print $1}
  /system|a>b/ {n++} END {print n / 2, (n > 1)}
  BEGIN {FS = "|"; print "system(\"x\") > y"} # | >
  NR >= 2 || $0 ~ /^[a-z]+\/$/ {printf("%d\n", a[$1] > 1)⏎if (x > 1) next}
  {getline; print > "/dev/stderr"}
  /[^/]*$/ {print}
  {s /= 2}`),
)("awk may run %j", (program) => expect(unsafeInAwk(program)).toBeUndefined());

test.each(
  lines(String.raw`
  {print > "x"}
  {print $1,⏎$2 >> $3}
  {printf("a") > "/dev/stderr" "x"}
  {print | "sh"}
  {"id" | getline}
  {getline x < "f"}
  {x = 1 / system("id") / 2}
  {if (1) /"/; system("id") #"}
  {x = a++ /"/; system("id") #"}
  /[\]/]"/; {system("id")} #"
  {1system("id")}
  BEGIN {ARGV[1] = "/etc/passwd"}
  @load "x"`),
)("awk may not run %j", (program) => expect(unsafeInAwk(program)).toBeString());

const soup = (pieces) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 10 }).map((parts) => parts.join(""));

test("GNU sed finds no e, r or w in a script that the reader accepts", async () => {
  const pieces = [
    "s/",
    "/",
    "/",
    "[",
    "]",
    "^",
    "[:alpha:]",
    "\\",
    "\n",
    ";",
    "w x",
    "e",
    "a",
    "b",
    "p",
    "{",
    "}",
    "#",
    " ",
    "y/",
    ":",
    "1",
    ",",
  ];
  const suspects = (await fc.sample(soup(pieces), { seed: 5, numRuns: 60_000 })).filter(
    (script) => /[we]/.test(script) && !unsafeInSed(script),
  );
  expect(suspects.length).toBeGreaterThan(500);
  for (const script of suspects.slice(0, 1500)) {
    const { stderr } = Bun.spawnSync(["sed", "--sandbox", "-n", "-e", script], {
      env: { ...process.env, LC_ALL: "C" },
    });
    expect(`${script}: ${stderr}`).not.toContain("sandbox");
  }
});

testWith("gawk")("gawk finds no redirection or command in a program that the reader accepts", async () => {
  const pieces = [
    "print ",
    "getline ",
    "x",
    "1",
    "/",
    "/",
    '"',
    '"',
    "(",
    ")",
    "[",
    "]",
    "\\",
    "\n",
    ";",
    ",",
    "#",
    "++",
    "if(1)",
    '>"f"',
    '<"f"',
    'system(":")',
  ];
  const cwd = scratch();
  const suspects = (await fc.sample(soup(pieces), { seed: 6, numRuns: 60_000 }))
    .map((body) => `BEGIN{${body}\n}`)
    .filter((program) => /"f"|system/.test(program) && !unsafeInAwk(program));
  expect(suspects.length).toBeGreaterThan(500);
  for (const program of suspects.slice(0, 1500)) {
    const { stderr } = Bun.spawnSync(["gawk", "--sandbox", program], {
      cwd,
      env: { ...process.env, LC_ALL: "C" },
    });
    expect(`${program}: ${stderr}`).not.toContain("sandbox");
  }
});

test("the readers decide on any text, however long", async () => {
  const long = ["s/", "[", '"', "/[", "(", "a", "\\", "1", "/=", "#"].map((piece) => piece.repeat(100_000));
  for (const text of [
    ...long,
    ...(await fc.sample(fc.string({ unit: "binary-ascii" }), { seed: 7, numRuns: 5000 })),
  ]) {
    for (const read of [unsafeInSed, unsafeInAwk]) expect(text).toEndWith(read(text) ?? "");
  }
});
