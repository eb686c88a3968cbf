import { expect, test } from "bun:test";

import { helpLines, readHelp } from "../../src/http/help.js";
import { readCommand } from "../../src/policy/internal.js";
import { testWith } from "../support.js";

/** `=` marks a value, and `?` an optional one. */
const summary = (help) =>
  readHelp(helpLines(help))
    .map(
      ({ spellings, placeholder, isOptional }) =>
        spellings.join("|") + (isOptional ? "?" : placeholder ? "=" : ""),
    )
    .join(" ");

test.each([
  [
    "GNU",
    "  -a, --all      all\n      --color[=WHEN]  tint, unlike\n                 --plain, which does not\n  -w, --width=COLS  wide\n  -r, -R, --deep  down",
    "-a|--all --color? -w|--width= -r|-R|--deep",
  ],
  [
    "curl",
    " -d, --data <data> Send it\n     --tls1.2 Use TLS\n -x, --proxy [scheme://]host[:port] Via this\n     --fast HTTP is quick\n -#, --bar Show a bar",
    "-d|--data= --tls1.2 -x|--proxy= --fast -#|--bar",
  ],
  [
    "clap",
    "  -e, --expr <E>...\n          Match it.\n\n          --other is related\n      --jobs [<N>]\n          Threads\n  -v, --verbose...  Louder",
    "-e|--expr= --jobs? -v|--verbose",
  ],
  [
    "cobra",
    '  -n, --name string   Its name\n      --rm            Remove it\n      --dry string[="all"]   Pretend\n      --tags strings   Tags',
    "-n|--name= --rm --dry? --tags=",
  ],
  [
    "argparse",
    "  -o OUT, --out OUT     target\n  --mode {a,b}          which\n  --level [LEVEL]       how much\n  --in F [F ...]\n                        inputs\n  -q                    hush",
    "-o|--out= --mode= --level? --in= -q",
  ],
  [
    "git",
    "usage: x [--bare] [--depth=<n>]\n\n    -q, --[no-]quiet      hush\n    -S, --sign[=<key>]\n                          sign\n    --chmod (+|-)x        mode\n    -n[<n>]               lines",
    "-q|--quiet --no-quiet -S|--sign? --chmod= -n? --bare --depth=",
  ],
  ["a synopsis", "usage: x [-46Ab] [-p port]\n         [-v | -q] host", "-4 -6 -A -b -p= -v -q"],
  ["spaces", "  -s  --quiet  --silent  Hush.\n  --null     -T reads NULs", "-s|--quiet|--silent --null"],
  ["Go", "  -name string\n    \tits name\n  -dry\n    \tpretend", "-name= -dry"],
  ["colour and CRLF", "  \x1b[1m-a\x1b[0m, --all  all\r\n  -\b-b\bb N  count\r\n", "-a|--all -b="],
])("it reads the style of %s", (_, help, expected) => expect(summary(help)).toBe(expected));

test("a wrapped description is joined", () => {
  expect(readHelp(helpLines("  -a  one\n      two\n\nOther:\n  text"))[0].description).toBe("one two");
});

// The catalogue was written from the manuals, so it is an independent account of each flag's arity.
for (const command of [
  "ls",
  "grep",
  "sort",
  "sed",
  "diff",
  "du",
  "cp",
  "tar",
  "rg",
  "curl --help all",
  "wget",
  "rsync",
  "git commit -h",
  "git grep -h",
]) {
  const [name, ...args] = command.split(" ");
  testWith(name)(`it agrees with the catalogue on ${command}`, () => {
    const { stdout, stderr } = Bun.spawnSync([name, ...(args.length > 0 ? args : ["--help"])], {
      env: { ...process.env, LC_ALL: "C" },
    });
    const help = `${stdout}${stderr}`;
    const found = new Map(
      readHelp(helpLines(help)).flatMap((flag) => flag.spellings.map((spelling) => [spelling, flag])),
    );
    const documented = [...readCommand(name, [name, ...args]).table].filter(([spelling]) =>
      new RegExp(`^ {0,8}(\\S+, +)*${RegExp.escape(spelling)}(?![\\w.-])`, "m").test(
        help.replaceAll("[no-]", ""),
      ),
    );
    const arityOf = (flag) => flag && (flag.isOptional ? "optional" : Number(flag.placeholder !== undefined));
    // Where a long option's value is optional, its letter may take none.
    const wrong = documented.filter(
      ([spelling, { arity }]) =>
        arityOf(found.get(spelling)) !== arity && !(spelling.length === 2 && found.get(spelling)?.isOptional),
    );
    expect(documented.length).toBeGreaterThan(10);
    // Some versions of wget leave this one's value out of their help.
    expect(wrong.map(([spelling]) => spelling).filter((spelling) => spelling !== "--max-redirect")).toEqual(
      [],
    );
  });
}
