import type { BuiltIn, BuiltInCommand } from "./built-in.js";

// Each file is loaded at its first use, since most lines have no built-in and a CLI call pays for every file.
const describe = () => require("./describe.js") as typeof import("./describe.js");
const folder = () => require("./folder.js") as typeof import("./folder.js");
const print = () => require("./print.js") as typeof import("./print.js");
const settings = () => require("./settings.js") as typeof import("./settings.js");
const test = () => require("./test.js") as typeof import("./test.js");

const giving =
  (status: number): BuiltIn =>
  () => ({ run: () => status });

const LOADERS: ReadonlyMap<string, () => BuiltIn> = new Map(
  Object.entries({
    ":": () => giving(0),
    true: () => giving(0),
    false: () => giving(1),
    "[": () => test().test("["),
    test: () => test().test("test"),
    break: () => settings().jump("break"),
    continue: () => settings().jump("continue"),
    exit: () => settings().exit,
    export: () => settings().exportVariables,
    set: () => settings().set,
    unset: () => settings().unset,
    cd: () => folder().cd,
    pwd: () => folder().pwd,
    command: () => describe().describer("command", (name) => LOADERS.has(name)),
    type: () => describe().describer("type", (name) => LOADERS.has(name)),
    echo: () => print().echo,
    printf: () => print().printf,
    read: () => (require("./read.js") as typeof import("./read.js")).read,
    xargs: () => (require("./xargs.js") as typeof import("./xargs.js")).xargs,
  }),
);

const loaded = new Map<string, BuiltIn>();

export function builtInFor(argv: readonly string[]): BuiltInCommand | undefined {
  const name = argv[0]!;
  if (LOADERS.has(name) && !loaded.has(name)) loaded.set(name, LOADERS.get(name)!());
  return loaded.get(name)?.(argv.slice(1));
}

/** With no functions or aliases to skip, `command ls` is `ls`. */
export function withoutCommandPrefix(argv: string[]): string[] {
  let start = 0;
  while (argv[start] === "command" && argv[start + 1]?.startsWith("-") === false) start++;
  return start === 0 ? argv : argv.slice(start);
}
