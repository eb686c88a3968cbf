// What `test` and `[[ ]]` have in common.
import { accessSync, constants, lstatSync, type Stats } from "node:fs";

import { statOf } from "../policy/internal.js";
import { unsupported } from "./refusals.js";

interface Folder {
  pathTo(name: string): string;
}

function succeeds(action: () => unknown): boolean {
  try {
    return action() !== false;
  } catch {
    return false;
  }
}

const permits = (mode: number) => (_: Stats, path: string) => succeeds(() => accessSync(path, mode));
const hasBit = (bit: number) => (stats: Stats) => (stats.mode & bit) !== 0;

const FILE_TESTS: Readonly<Record<string, (stats: Stats, path: string) => boolean>> = {
  "-a": () => true,
  "-e": () => true,
  "-f": (stats) => stats.isFile(),
  "-d": (stats) => stats.isDirectory(),
  "-b": (stats) => stats.isBlockDevice(),
  "-c": (stats) => stats.isCharacterDevice(),
  "-p": (stats) => stats.isFIFO(),
  "-S": (stats) => stats.isSocket(),
  "-s": (stats) => stats.size > 0,
  "-r": permits(constants.R_OK),
  "-w": permits(constants.W_OK),
  "-x": permits(constants.X_OK),
  "-u": hasBit(0o4000),
  "-g": hasBit(0o2000),
  "-k": hasBit(0o1000),
  "-O": (stats) => stats.uid === process.geteuid!(),
  "-G": (stats) => stats.gid === process.getegid!(),
};

/** In this process, these names would mean the host's own descriptors. */
export const namesDescriptor = (name: string): boolean =>
  /^\/(dev\/(std(in|out|err)$|fd\/)|proc\/self\/)/.test(name);

function pathOf(name: string, folder: Folder): string {
  if (namesDescriptor(name)) unsupported(name, "a descriptor in [[ ]]", "use [ ]");
  return name && folder.pathTo(name);
}

export function testFile(operator: string, name: string, folder: Folder): boolean {
  const path = pathOf(name, folder);
  if (operator === "-L" || operator === "-h") return succeeds(() => lstatSync(path).isSymbolicLink());
  const stats = statOf(path);
  return stats !== undefined && FILE_TESTS[operator]!(stats, path);
}

export function compareFiles(operator: string, left: string, right: string, folder: Folder): boolean {
  const [a, b] = [left, right].map((name) => statOf(pathOf(name, folder)));
  if (operator === "-ef") return a !== undefined && a.ino === b?.ino && a.dev === b.dev;
  const [newer, older] = operator === "-nt" ? [a, b] : [b, a];
  return newer !== undefined && (older === undefined || newer.mtimeMs > older.mtimeMs);
}

export const INTEGER_OPERATOR = /^-(eq|ne|lt|le|gt|ge)$/;

export function compareIntegers<N extends number | bigint>(operator: string, a: N, b: N): boolean {
  if (a === b) return operator === "-eq" || operator === "-le" || operator === "-ge";
  return operator === "-ne" || operator[1] === (a < b ? "l" : "g");
}
