// The Linux system calls that the keeper makes. Each works on descriptors, so a link that a command swaps in is not followed.
import { closeSync, constants, fstatSync, lstatSync, openSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { getSystemErrorName } from "node:util";

import { syscall } from "../../core/libc.js";

const NUMBERS = {
  ...(process.arch === "x64"
    ? { inotify_init1: 294, inotify_add_watch: 254, renameat2: 316, setns: 308, statx: 332, unshare: 272 }
    : { inotify_init1: 26, inotify_add_watch: 27, renameat2: 276, setns: 268, statx: 291, unshare: 97 }),
  ...{ open_tree: 428, move_mount: 429, openat2: 437, mount_setattr: 442 },
};

const [O_CLOEXEC, O_PATH] = [0o2000000, 0o10000000];
const [AT_FDCWD, AT_EMPTY_PATH, AT_RECURSIVE] = [-100, 0x1000, 0x8000];
const [CLONE_FS, CLONE_NEWNS] = [0x200, 0x20000];
const [RESOLVE_NO_SYMLINKS, RENAME_NOREPLACE, OPEN_TREE_CLONE, MOUNT_ATTR_RDONLY] = [4n, 1, 1, 1n];
const MOVE_MOUNT_EMPTY_PATHS = 0x44;
const STATX_ATTR_MOUNT_ROOT = 0x2000n;

/** A failure throws, with a `code` as in `node:fs`. */
export function kernel(name: keyof typeof NUMBERS, ...args: (number | string | NodeJS.TypedArray)[]): number {
  const result = syscall(
    NUMBERS[name],
    ...args.map((arg) => (typeof arg === "string" ? Buffer.from(`${arg}\0`) : arg)),
  );
  if (result >= 0) return result;
  const code = getSystemErrorName(result);
  throw Object.assign(new Error(`${name} failed with ${code}`), { code });
}

/** The file or link itself, if it can be reached. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export const openInotify = (): number => kernel("inotify_init1", O_CLOEXEC | constants.O_NONBLOCK);

const closing = (fd: number) => ({ fd, [Symbol.dispose]: () => closeSync(fd) });

/** The file or link itself. It throws ELOOP at a link on the way there. */
function handleOf(path: string) {
  const how = BigUint64Array.of(BigInt(O_PATH | O_CLOEXEC | constants.O_NOFOLLOW), 0n, RESOLVE_NO_SYMLINKS);
  return closing(kernel("openat2", AT_FDCWD, path, how, how.byteLength));
}

function isMountPoint(fd: number): boolean {
  const stats = new BigUint64Array(32);
  kernel("statx", fd, "", AT_EMPTY_PATH, 0, stats);
  return (stats[1]! & STATX_ATTR_MOUNT_ROOT) !== 0n;
}

/** A mount on one path. Either kind keeps it from being renamed or removed. */
export interface Pin {
  isReadOnly: boolean;
  /** The file to show in its place. */
  cover?: string;
}

/** Does nothing to a path that is pinned already. */
export function pin(path: string, { isReadOnly, cover }: Pin): void {
  using target = handleOf(path);
  using source = handleOf(cover ?? path);
  const isDone = isMountPoint(target.fd) && fstatSync(source.fd).ino === fstatSync(target.fd).ino;
  const flags = AT_EMPTY_PATH | AT_RECURSIVE;
  using copy = isDone
    ? null
    : closing(kernel("open_tree", source.fd, "", flags | OPEN_TREE_CLONE | O_CLOEXEC));
  const attributes = BigUint64Array.of(MOUNT_ATTR_RDONLY, 0n, 0n, 0n);
  if (isReadOnly) kernel("mount_setattr", (copy ?? target).fd, "", flags, attributes, attributes.byteLength);
  if (copy) kernel("move_mount", copy.fd, "", target.fd, "", MOVE_MOUNT_EMPTY_PATHS);
}

/** Runs `action` with this thread in the mount namespace of another process. */
export function amongMountsOf(pid: number, action: () => void): void {
  using own = closing(openSync("/proc/self/ns/mnt", "r"));
  using other = closing(openSync(`/proc/${pid}/ns/mnt`, "r"));
  enter(other.fd);
  try {
    action();
  } finally {
    enter(own.fd);
  }
}

/** Only a thread with a root folder of its own may change namespace. */
function enter(namespace: number, tries = 10): void {
  kernel("unshare", CLONE_FS);
  try {
    kernel("setns", namespace, CLONE_NEWNS);
  } catch (error) {
    // The engine has just started a thread, which shares the folder again.
    if ((error as ErrnoException).code !== "EINVAL" || tries === 0) throw error;
    enter(namespace, tries - 1);
  }
}

/** Runs `action` on a path to the same file whose folder cannot be swapped meanwhile. */
export function withFixedFolder<Result>(path: string, action: (fixed: string) => Result): Result {
  using folder = handleOf(dirname(path));
  return action(`/proc/self/fd/${folder.fd}/${basename(path)}`);
}

/** Throws EEXIST rather than replace a file. */
export const renameAnew = (from: string, to: string): void =>
  void kernel("renameat2", AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
