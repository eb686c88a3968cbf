import { accessSync, constants } from "node:fs";
import { resolve } from "node:path";

import { realPath, statOf, UNKNOWN } from "../../policy/internal.js";
import { unsupported } from "../refusals.js";
import { write } from "../shell/io.js";
import type { Place } from "../state.js";
import type { BuiltIn } from "./built-in.js";

function readOptions(
  name: string,
  args: readonly string[],
): { isPhysical: boolean; operands: readonly string[] } {
  const count = args.findIndex((arg) => !/^-[LP]+$/.test(arg));
  const [options, rest] = count < 0 ? [args, []] : [args.slice(0, count), args.slice(count)];
  if (/^-[^-\0]|^--./.test(rest[0] ?? "")) unsupported(`${name} ${rest[0]}`, "a rare option");
  return { isPhysical: options.join("").endsWith("P"), operands: rest[0] === "--" ? rest.slice(1) : rest };
}

function canEnter(path: string): boolean {
  try {
    accessSync(`${path}/.`, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** `..` undoes the last name, link or not, provided that the name is a folder. */
function logicalPath(from: string, target: string): string | undefined {
  let path = target.startsWith("/") ? "/" : from;
  for (const name of target.split("/")) {
    if (name === ".." && path !== from && !statOf(path)?.isDirectory()) return undefined;
    path = resolve(path, name);
  }
  return statOf(path)?.isDirectory() ? path : undefined;
}

/** The path that `cd` enters, which is `UNKNOWN` where the check pass cannot tell. */
function destination(
  { cwd, logicalCwd }: Place,
  target: string,
  isPhysical: boolean,
): { path: string; isLogical: boolean } {
  const isAbsolute = target.startsWith("/");
  if (target.includes(UNKNOWN) || (cwd === undefined && !isAbsolute)) {
    return { path: UNKNOWN, isLogical: false };
  }
  const logical = isPhysical ? undefined : logicalPath(logicalCwd ?? "/", target);
  return { path: logical ?? (isAbsolute ? target : `${cwd}/${target}`), isLogical: logical !== undefined };
}

export const cd: BuiltIn = (args) => {
  const { isPhysical, operands } = readOptions("cd", args);
  const variable = operands[0] === "-" ? "OLDPWD" : operands.length === 0 ? "HOME" : undefined;
  const targetIn = ({ variables }: Place): string | undefined =>
    operands.length > 1 ? undefined : variable ? variables.get(variable) : operands[0];

  const enter = (place: Place, target: string): void => {
    const { path, isLogical } = destination(place, target, isPhysical);
    place.cwd = path === UNKNOWN ? undefined : realPath(path);
    place.logicalCwd = isLogical ? path : place.cwd;
    place.variables.set("OLDPWD", place.variables.get("PWD"));
    place.variables.set("PWD", place.logicalCwd ?? UNKNOWN);
  };

  return {
    assigns: ["PWD", "OLDPWD"],
    judgedAs(place) {
      const target = args.some((arg) => arg.includes(UNKNOWN)) ? UNKNOWN : targetIn(place);
      return target === undefined ? undefined : ["cd", destination(place, target, isPhysical).path];
    },
    preview: (place) => enter(place, targetIn(place) ?? UNKNOWN),
    async run({ shell, streams }) {
      const target = targetIn(shell);
      if (target === undefined) {
        return shell.fail(streams, variable ? `cd: ${variable} not set` : "cd: too many arguments");
      }
      if (/^\/\/(?!\/)/.test(target)) unsupported(target, "a path that starts with two slashes");
      const { path } = destination(shell, target, isPhysical);
      if (realPath(path) === undefined || !canEnter(path)) {
        const stats = statOf(path);
        const problem = !stats
          ? "No such file or directory"
          : stats.isDirectory()
            ? "Permission denied"
            : "Not a directory";
        return shell.fail(streams, `cd: ${target}: ${problem}`);
      }
      enter(shell, target);
      if (variable === "OLDPWD") await write(shell.job, streams[1], `${target}\n`);
      return 0;
    },
  };
};

export const pwd: BuiltIn = (args) => {
  const { isPhysical } = readOptions("pwd", args);
  return {
    run: async ({ shell, streams }) =>
      Number(!(await write(shell.job, streams[1], `${isPhysical ? shell.cwd : shell.logicalCwd}\n`))),
  };
};
