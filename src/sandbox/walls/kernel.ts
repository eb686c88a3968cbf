// The Linux system calls that the keeper makes. Each works on descriptors, so a link that a command swaps in is not followed.
import { closeSync, constants, fstatSync, lstatSync, openSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";

import { AT_FDCWD, cString, demand, O_CLOEXEC, openExactly } from "../kernel.js";

const O_PATH = 0o10000000;
const [AT_EMPTY_PATH, AT_RECURSIVE] = [0x1000, 0x8000];
const [CLONE_FS, CLONE_NEWNS] = [0x200, 0x20000];
const [RENAME_NOREPLACE, OPEN_TREE_CLONE, MOUNT_ATTR_RDONLY] = [1, 1, 1n];
const MOVE_MOUNT_EMPTY_PATHS = 0x44;
const STATX_ATTR_MOUNT_ROOT = 0x2000n;
const NO_PATH = cString("");

/** The file or link itself, if it can be reached. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The file, or the sandbox, went away or changed its kind meanwhile. The next sweep sees what is there. */
const OVERTAKEN = ["ENOENT", "ENOTDIR", "EISDIR", "ELOOP", "ESRCH"];

export function unlessOvertaken(action: () => void): void {
  try {
    action();
  } catch (error) {
    if (!OVERTAKEN.includes((error as ErrnoException).code!)) throw error;
  }
}

/** Tells a file from one that was put in its place. */
export function idOf(path: string): string {
  const entry = entryAt(path);
  return entry ? `${entry.dev}:${entry.ino}:${entry.birthtimeMs}` : "";
}

export const openInotify = (): number => demand("inotify_init1", O_CLOEXEC | constants.O_NONBLOCK);

const closing = (fd: number) => ({ fd, [Symbol.dispose]: () => closeSync(fd) });

/** The file or link itself. It throws ELOOP at a link on the way there. */
const handleOf = (path: string) => closing(openExactly(path, O_PATH | constants.O_NOFOLLOW));

function isMountPoint(fd: number): boolean {
  const stats = new BigUint64Array(32);
  demand("statx", fd, NO_PATH, AT_EMPTY_PATH, 0, stats);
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
    : closing(demand("open_tree", source.fd, NO_PATH, flags | OPEN_TREE_CLONE | O_CLOEXEC));
  const attributes = BigUint64Array.of(MOUNT_ATTR_RDONLY, 0n, 0n, 0n);
  if (isReadOnly) {
    demand("mount_setattr", (copy ?? target).fd, NO_PATH, flags, attributes, attributes.byteLength);
  }
  if (copy) demand("move_mount", copy.fd, NO_PATH, target.fd, NO_PATH, MOVE_MOUNT_EMPTY_PATHS);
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
  demand("unshare", CLONE_FS);
  try {
    demand("setns", namespace, CLONE_NEWNS);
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
export const renameAnew = (from: string | Buffer, to: string): void =>
  void demand(
    "renameat2",
    AT_FDCWD,
    Buffer.concat([Buffer.from(from), cString("")]),
    AT_FDCWD,
    cString(to),
    RENAME_NOREPLACE,
  );
