import type { BuiltIn } from "./built-in.js";

/** Each is loaded at its first use, since most lines have none and a CLI call pays for every file. */
const LOADERS: ReadonlyMap<string, () => BuiltIn> = new Map(
  Object.entries({
    ":": () => ({ run: () => 0 }),
    true: () => ({ run: () => 0 }),
    false: () => ({ run: () => 1 }),
    "[": () => require("./test.js").test("["),
    test: () => require("./test.js").test("test"),
    break: () => require("./settings.js").jump("break"),
    continue: () => require("./settings.js").jump("continue"),
    exit: () => require("./settings.js").exit,
    export: () => require("./settings.js").exportVariables,
    set: () => require("./settings.js").set,
    unset: () => require("./settings.js").unset,
    cd: () => require("./folder.js").cd,
    pwd: () => require("./folder.js").pwd,
    command: () => require("./describe.js").command,
    type: () => require("./describe.js").type,
    echo: () => require("./print.js").echo,
    printf: () => require("./print.js").printf,
    read: () => require("./read.js").read,
    xargs: () => require("./xargs.js").xargs,
  }),
);

const loaded = new Map<string, BuiltIn>();

export const isBuiltInName = (name: string): boolean => LOADERS.has(name);

export function builtInFor(argv: readonly string[]): BuiltIn | undefined {
  const name = argv[0]!;
  if (isBuiltInName(name) && !loaded.has(name)) loaded.set(name, LOADERS.get(name)!());
  const builtIn = loaded.get(name);
  return builtIn?.accepts?.(argv.slice(1)) === false ? undefined : builtIn;
}

/** With no functions or aliases to skip, `command ls` is `ls`. */
export function withoutCommandPrefix(argv: string[]): string[] {
  let start = 0;
  while (argv[start] === "command" && argv[start + 1]?.startsWith("-") === false) start++;
  return start === 0 ? argv : argv.slice(start);
}
