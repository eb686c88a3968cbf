// The Linux system calls that the sandbox makes, by name.
import { syscall } from "../core/libc.js";

/** The numbers on x64 and on arm64, which are the only two that Bun runs on. */
const NUMBERS = {
  openat: [257, 56],
  ioctl: [16, 29],
  lseek: [8, 62],
  sendfile: [40, 71],
  sendmsg: [46, 211],
  recvmsg: [47, 212],
  setsockopt: [54, 208],
  socketpair: [53, 199],
  prctl: [157, 167],
  memfd_create: [319, 279],
  inotify_init1: [294, 26],
  inotify_add_watch: [254, 27],
  renameat2: [316, 276],
  setns: [308, 268],
  statx: [332, 291],
  unshare: [272, 97],
  open_tree: [428, 428],
  move_mount: [429, 429],
  openat2: [437, 437],
  mount_setattr: [442, 442],
  landlock_create_ruleset: [444, 444],
  landlock_add_rule: [445, 445],
  landlock_restrict_self: [446, 446],
};
const COLUMN = process.arch === "x64" ? 0 : 1;

export const O_CLOEXEC = 0o2000000;
export const AT_FDCWD = -100;

type Name = keyof typeof NUMBERS;
type Argument = Parameters<typeof syscall>[1];

/** A failure gives the errno, negated. */
export const attempt = (name: Name, ...args: Argument[]): number => syscall(NUMBERS[name][COLUMN]!, ...args);

export function demand(name: Name, ...args: Argument[]): number {
  const result = attempt(name, ...args);
  if (result >= 0) return result;
  const [code, meaning] = process.getBuiltinModule("node:util").getSystemErrorMap().get(result) ?? [
    result,
    "unknown",
  ];
  throw Object.assign(new Error(`${code}: ${meaning}, ${name}`), { code });
}

export const cString = (text: string): Buffer => Buffer.from(`${text}\0`);

const RESOLVE_NO_SYMLINKS = 4;

/** Opens a resolved path. It fails if any part of the path has since become a link. */
export function openExactly(path: string, flags: number, mode = 0): number {
  const how = BigUint64Array.from([flags | O_CLOEXEC, mode, RESOLVE_NO_SYMLINKS], BigInt);
  return demand("openat2", AT_FDCWD, cString(path), how, how.byteLength);
}
