// Toolchains, in the forms in which they run nothing. Under `exec` they are programs like any other.
import { readFileSync } from "node:fs";

import type { Entry, Review } from "../entry.js";
import { joinSuffix, parentOf, statOf, walk } from "../paths/resolve.js";

const TELLS_VERSION = new RegExp(
  `^(${[
    "(node|bun|npm|ruby|php) (-v|--version)",
    "(python3?|python3\\.\\d+|pip3?|uvx?|deno|rustc|cargo) (-V|--version)",
    "(gcc|g\\+\\+|cc|c\\+\\+|clang|make|cmake|perl|bash|zsh|docker|sqlite3) --version",
    "(java|javac) --?version",
    "go version",
  ].join("|")})$`,
);

/** A version manager obeys these files of a project. More than a plain version can name a program of its own. */
const PLAIN_VERSIONS = /^[\w\s.+#-]*$/;
const PINS: readonly (readonly [programs: RegExp, files: string, harmless?: RegExp])[] = [
  [/^(rustc|cargo)$/, "rust-toolchain rust-toolchain.toml"],
  [/^npm$/, ".npmrc"],
  [/^(python|pip)/, ".python-version", PLAIN_VERSIONS],
  [/^ruby$/, ".ruby-version", PLAIN_VERSIONS],
  [/^(node|npm)$/, ".node-version", PLAIN_VERSIONS],
  [/^java/, ".java-version", PLAIN_VERSIONS],
  [/./, ".tool-versions", PLAIN_VERSIONS],
];

/** These keep a toolchain from fetching another, and from writing logs or caches. */
const QUIET = {
  GOTOOLCHAIN: "path",
  NODE_DISABLE_COMPILE_CACHE: "1",
  npm_config_logs_max: "0",
  npm_config_update_notifier: "false",
  PYTHONDONTWRITEBYTECODE: "1",
};

function checkPins(review: Review): void {
  const pins = PINS.filter(([programs]) => programs.test(review.command.words[0]!));
  for (
    let folder = review.cwd;
    folder && review.bounds.reaches(folder);
    folder = folder === "/" ? "" : parentOf(folder)
  ) {
    for (const [, files, harmless] of pins) {
      for (const path of files.split(" ").map((name) => joinSuffix(folder!, `/${name}`))) {
        const stats = statOf(path);
        if (!stats || (stats.isFile() && stats.size < 4096 && harmless?.test(readFileSync(path, "utf8")))) {
          continue;
        }
        review.needExec("command", review.argv[0]!, `may start a program that ${path} names`);
      }
    }
  }
}

const version: Entry = {
  optionsEndAt: 0,
  operands: "text",
  check(review) {
    if (review.isVouched) return;
    checkPins(review);
    Object.assign(review.start.env, QUIET);
  },
};

const syntaxCheck: Entry = {
  options: "n",
  optionsEndAt: 1,
  operands: "read text...",
  check(review) {
    const [script] = review.operands;
    // bash looks for a bare name along PATH too.
    if (script && !script.includes("/") && !statOf(review.resolve(script) ?? "")) {
      review.start.replace(2, `./${script}`);
    }
  },
};

/** It reads each `.go` file below its operands, even through a link. */
const gofmt: Entry = {
  options: "l d e s r= w!write",
  clusters: "none",
  optionsEndAt: 1,
  operands: "read...",
  isCoveredByExec: true,
  check(review) {
    for (const word of review.operands) {
      review.start.before(() => {
        const folder = review.path("tree", word);
        const below = folder === undefined ? [] : walk(folder).map(({ suffix }) => joinSuffix(word, suffix));
        for (const path of [word, ...below.filter((path) => path.endsWith(".go"))]) {
          review.path("read", path);
          if (review.has("w")) review.path("write", path);
        }
      });
    }
  },
};

export function entryForForm(name: string, argv: readonly string[]): Entry | undefined {
  if (name === "gofmt") return gofmt;
  if (argv.length === 2 && TELLS_VERSION.test(`${name} ${argv[1]}`)) return version;
  // A later `+n` would switch running back on.
  return /^(bash|sh|dash)$/.test(name) && argv[1] === "-n" && !/^[-+\0]/.test(argv[2] ?? "")
    ? syntaxCheck
    : undefined;
}
