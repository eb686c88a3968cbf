import { which } from "bun";

import { InvalidCommandError, SpawnError } from "./errors.js";

export const WINDOWS = process.platform === "win32";

/** Loaded only when needed: importing `node:fs` costs as much as the rest of the core. */
export const fs = () => process.getBuiltinModule("node:fs");

export const isAbsolute = (path: string): boolean =>
  WINDOWS ? /^([a-z]:[\\/]|\\\\)/i.test(path) : path.startsWith("/");

let lastPath = { text: "", folders: [] as readonly string[] };

/** A relative entry would let the current folder choose the program. */
export function hostSearchPath(): readonly string[] {
  const text = process.env["PATH"] ?? "";
  if (text !== lastPath.text) {
    lastPath = { text, folders: text.split(WINDOWS ? ";" : ":").filter(isAbsolute) };
  }
  return lastPath.folders;
}

export function findProgram(cmd: string, searchPath: readonly string[]): string | undefined {
  for (const folder of searchPath) {
    const program = which(`${folder}/${cmd}`);
    if (!program) continue;
    if (WINDOWS && /\.(bat|cmd)[. ]*$/i.test(program)) {
      throw new InvalidCommandError(cmd, "Windows runs .bat and .cmd files through a shell");
    }
    return program;
  }
  return undefined;
}

export function notFound(cmd: string, searchPath: readonly string[]): SpawnError {
  const file = searchPath.map((folder) => `${folder}/${cmd}`).find(fs().existsSync);
  if (file) return new SpawnError(cmd, "EACCES", `${file} is not an executable file`, "program");
  const hint = /\s/.test(cmd) ? "; its arguments belong in args" : "";
  return new SpawnError(cmd, "ENOENT", `the program was not found on the search path${hint}`, "program");
}

const SYSTEM_FAULTS: Readonly<Record<string, string>> = {
  E2BIG: "the arguments and environment are too long",
  EAGAIN: "the limit on processes is reached",
  EMFILE: "too many files are open",
};

const PROGRAM_FAULTS: Readonly<Record<string, string>> = {
  EACCES: "the program is not an executable file",
  ENOENT: "the program was not found",
  ENOEXEC: "the program is neither a binary for this system nor a script with a #! line",
};

/** The system gives the same errno for a missing program, interpreter and cwd, so look at each. */
export function failedStart(cmd: string, program: string, cwd: string | undefined, code: string): SpawnError {
  try {
    if (cwd !== undefined) fs().accessSync(`${cwd}/.`, fs().constants.X_OK);
  } catch (error) {
    const code = (error as ErrnoException).code!;
    const problem = { ENOENT: "does not exist", ENOTDIR: "is not a folder" }[code] ?? "cannot be entered";
    return new SpawnError(cmd, code, `the cwd ${JSON.stringify(cwd)} ${problem}`, "cwd");
  }
  if (code === "ENOENT" && fs().existsSync(isAbsolute(program) ? program : `${cwd}/${program}`)) {
    return new SpawnError(cmd, code, `the interpreter that ${program} names does not exist`, "interpreter");
  }
  if (PROGRAM_FAULTS[code]) return new SpawnError(cmd, code, PROGRAM_FAULTS[code], "program");
  return new SpawnError(cmd, code, SYSTEM_FAULTS[code] ?? "the system refused", "system");
}
