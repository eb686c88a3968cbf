import { checkCommandName } from "../names.js";
import { unsupported } from "../refusals.js";
import type { Definition, Place } from "../state.js";
import type { BuiltIn, BuiltInCommand } from "./built-in.js";

// Each file is loaded at its first use, since most lines have no built-in and a CLI call pays for every file.
const course = () => require("./course.js") as typeof import("./course.js");
const describe = () => require("./describe.js") as typeof import("./describe.js");
const folder = () => require("./folder.js") as typeof import("./folder.js");
const jobs = () => require("./jobs.js") as typeof import("./jobs.js");
const print = () => require("./print.js") as typeof import("./print.js");
const scripts = () => require("./scripts.js") as typeof import("./scripts.js");
const settings = () => require("./settings.js") as typeof import("./settings.js");
const test = () => require("./test.js") as typeof import("./test.js");

function giving(status: number): BuiltIn {
  const command = { isInert: true, run: () => status };
  return () => command;
}

const isBuiltInName = (name: string): boolean => LOADERS.has(name);

const LOADERS: ReadonlyMap<string, () => BuiltIn> = new Map(
  Object.entries({
    ":": () => giving(0),
    true: () => giving(0),
    false: () => giving(1),
    "[": () => test().test("["),
    test: () => test().test("test"),
    break: () => course().jump("break"),
    continue: () => course().jump("continue"),
    exit: () => course().leave("exit"),
    return: () => course().leave("return"),
    export: () => settings().declare("export"),
    local: () => settings().declare("local"),
    set: () => settings().set,
    shift: () => settings().shift,
    unset: () => settings().unset,
    cd: () => folder().cd,
    pwd: () => folder().pwd,
    alias: () => describe().noAliases("alias"),
    unalias: () => describe().noAliases("unalias"),
    builtin: () => giving(0),
    command: () => describe().describer("command", isBuiltInName),
    type: () => describe().describer("type", isBuiltInName),
    hash: () => describe().hash(isBuiltInName),
    eval: () => scripts().evaluate,
    source: () => scripts().source,
    ".": () => scripts().source,
    disown: () => jobs().disown,
    jobs: () => jobs().jobs,
    wait: () => jobs().wait,
    kill: () => (require("./kill.js") as typeof import("./kill.js")).kill,
    echo: () => print().echo,
    printf: () => print().printf,
    read: () => (require("./read.js") as typeof import("./read.js")).read,
    xargs: () => (require("./xargs.js") as typeof import("./xargs.js")).xargs,
  }),
);

const loaded = new Map<string, BuiltIn>();

export function builtInFor(argv: readonly string[]): BuiltInCommand | undefined {
  const name = argv[0]!;
  if (!loaded.has(name) && LOADERS.has(name)) loaded.set(name, LOADERS.get(name)!());
  return loaded.get(name)?.(argv.slice(1));
}

/** What some words run. With neither a function nor a built-in, that is a program. */
export interface Resolved {
  /** Without any `command` or `builtin` before it, which only serve to pass over functions. */
  argv: readonly string[];
  definition?: Definition;
  builtIn?: BuiltInCommand | undefined;
}

export function resolveCommand(typed: readonly string[], { functions }: Place): Resolved {
  const definition = functions.get(typed[0]!);
  if (definition) return { argv: typed, definition };
  let start = 0;
  while (typed[start + 1] !== undefined && (typed[start] === "command" || typed[start] === "builtin")) {
    const next = start + (typed[start + 1] === "--" && typed[start + 2] !== undefined ? 2 : 1);
    checkCommandName(typed[next]!);
    if (typed[start] === "builtin" && (!LOADERS.has(typed[next]!) || typed[next] === "xargs")) {
      unsupported(`builtin ${typed[next]}`, "not a built-in's name");
    }
    if (next === start + 1 && typed[next]!.startsWith("-")) break;
    start = next;
  }
  const argv = start === 0 ? typed : typed.slice(start);
  checkCommandName(argv[0]!);
  return { argv, builtIn: builtInFor(argv) };
}
