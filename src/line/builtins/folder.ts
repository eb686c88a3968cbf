import { accessSync, constants } from "node:fs";
import { resolve } from "node:path";

import { judge, realPath, statOf } from "../../policy/internal.js";
import { unsupported } from "../refusals.js";
import { write } from "../run/io.js";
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

export const cd: BuiltIn = {
  changesShell: true,
  judgesItself: true,
  validate: (args) => readOptions("cd", args),
  async run({ shell, args, streams }) {
    const { isPhysical, operands } = readOptions("cd", args);
    if (operands.length > 1) return shell.fail(streams, "cd: too many arguments");
    const variable = operands[0] === "-" ? "OLDPWD" : operands.length === 0 ? "HOME" : undefined;
    const target = variable ? shell.variables.get(variable) : operands[0];
    if (target === undefined) return shell.fail(streams, `cd: ${variable} not set`);
    if (/^\/\/(?!\/)/.test(target)) unsupported(target, "a path that starts with two slashes");

    const logical = isPhysical ? undefined : logicalPath(shell.logicalCwd, target);
    const path = logical ?? shell.pathTo(target);
    // The folder that it leaves does not matter, so a session that was let out can come back.
    const argv = ["cd", path];
    await shell.line.gate.pass(judge(shell.line.policy, argv, { cwd: undefined, isBuiltIn: true }), {
      argv,
      cwd: shell.cwd,
    });
    const cwd = realPath(path);
    if (cwd === undefined || !canEnter(path)) {
      const problem = !statOf(path)
        ? "No such file or directory"
        : statOf(path)!.isDirectory()
          ? "Permission denied"
          : "Not a directory";
      return shell.fail(streams, `cd: ${target}: ${problem}`);
    }
    shell.variables.set("OLDPWD", shell.variables.get("PWD"));
    Object.assign(shell, { cwd, logicalCwd: logical ?? cwd });
    shell.variables.set("PWD", shell.logicalCwd);
    if (variable === "OLDPWD") await write(shell.job, streams[1], `${target}\n`);
    return 0;
  },
};

export const pwd: BuiltIn = {
  validate: (args) => readOptions("pwd", args),
  async run({ shell, args, streams }) {
    const path = readOptions("pwd", args).isPhysical ? shell.cwd : shell.logicalCwd;
    return Number(!(await write(shell.job, streams[1], `${path}\n`)));
  },
};
