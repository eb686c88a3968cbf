// The few system calls that Bun has no API for. This is the only file that uses `bun:ffi`.
import { dlopen, ptr, read } from "bun:ffi";

export const LINUX = process.platform === "linux";
/** musl has no such file, but its loader takes the name to mean itself. */
const LIBRARY = LINUX ? "libc.so.6" : "libSystem.B.dylib";
const PIPE = LINUX ? "pipe2" : "pipe";
const O_CLOEXEC = 0o2000000;
const O_NONBLOCK = LINUX ? 0o4000 : 4;
const O_ASYNC = 0o20000;
const O_RDWR = 2;
const F_GETFD = 1;
const F_SETFL = 4;
const F_SETOWN = 8;
const F_SETSIG = 10;
const F_DUPFD_CLOEXEC = LINUX ? 1030 : 67;
const F_SETPIPE_SZ = 1031;
const SEEK_CUR = 1;
const WNOHANG = 1;
const SIGKILL = 9;
const SIG_IGN = 1n;
const POLL_EVENTS = { read: 1, write: 4, fail: 0 };

export const LARGE_PIPE_BYTES = 1 << 20;
/** A pipe that is ready for writing takes this much without blocking. */
export const PIPE_BUF = LINUX ? 4096 : 512;

function load() {
  try {
    return dlopen(LIBRARY, {
      // macOS has no `pipe2`. Its `pipe` ignores the flags, and Bun closes stray descriptors in children.
      [PIPE as "pipe2"]: { args: ["ptr", "int"], returns: "int" },
      fcntl: { args: ["int", "int", "int", "int", "int", "int", "int", "int", "int"], returns: "int" },
      open: { args: ["ptr", "int"], returns: "int" },
      read: { args: ["int", "ptr", "u64"], returns: "int" },
      close: { args: ["int"], returns: "int" },
      poll: { args: ["ptr", "u64", "int"], returns: "int" },
      lseek: { args: ["int", "i64", "int"], returns: "i64" },
      kill: { args: ["int", "int"], returns: "int" },
      getpgid: { args: ["int"], returns: "int" },
      waitpid: { args: ["int", "ptr", "int"], returns: "int" },
      sigaction: { args: ["int", "ptr", "ptr"], returns: "int" },
    }).symbols;
  } catch {
    return null;
  }
}

let symbols: ReturnType<typeof load> | undefined;
const libc = () => (symbols === undefined ? (symbols = load()) : symbols);

export const hasLibc = (): boolean => libc() !== null;

// `fcntl` is variadic, and Apple silicon reads such arguments from the stack: the ninth lands there.
const fcntl = (fd: number, command: number, n: number) => libc()!.fcntl(fd, command, n, n, n, n, n, n, n);

const outOfDescriptors = (): Error =>
  Object.assign(new Error("EMFILE: too many open files"), { code: "EMFILE" });

export function duplicate(fd: number): number {
  const copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
  if (copy < 0) throw outOfDescriptors();
  return copy;
}

export interface Pipe {
  read: number;
  write: number;
}

/** `hostEnd` names the end that this process streams; children expect theirs to block. */
export function openPipe(hostEnd?: keyof Pipe): Pipe {
  const ends = new Int32Array(2);
  if (libc()![PIPE as "pipe2"](ends, O_CLOEXEC) !== 0) throw outOfDescriptors();
  const pipe = { read: ends[0]!, write: ends[1]! };
  if (hostEnd) fcntl(pipe[hostEnd], F_SETFL, O_NONBLOCK);
  return pipe;
}

/** Large pipes count against a quota for each user, so only a busy pipe gets one. */
export const enlargePipe = (fd: number): boolean => LINUX && fcntl(fd, F_SETPIPE_SZ, LARGE_PIPE_BYTES) > 0;

/** On Linux, has the kernel kill a process group when the other end of this unused pipe is closed. */
export function killOnHangUp(fd: number, leader: number): void {
  fcntl(fd, F_SETOWN, -leader);
  fcntl(fd, F_SETSIG, SIGKILL);
  fcntl(fd, F_SETFL, O_ASYNC);
}

/** Opens /dev/null on any of 0 to 2 that is closed. Bun would take a new pipe there for a standard stream. */
export function fillStandardDescriptors(): void {
  for (let fd = 0; fd <= 2 && hasLibc(); fd++) {
    if (fcntl(fd, F_GETFD, 0) === -1) libc()!.open(Buffer.from("/dev/null\0"), O_RDWR);
  }
}

/** The count of bytes read: 0 at the end, and -1 when a non-blocking descriptor has none yet. */
export const readInto = (fd: number, buffer: Uint8Array): number => libc()!.read(fd, buffer, buffer.length);

export function close(fd: number): void {
  libc()!.close(fd);
}

const pollRequest = new Int32Array(2);

/** Whether that would return at once, or within `waitMs`. A pipe is ready to `"fail"` when its other end is closed. */
export function isReady(fd: number, to: keyof typeof POLL_EVENTS, waitMs = 0): boolean {
  pollRequest[0] = fd;
  pollRequest[1] = POLL_EVENTS[to];
  return libc()!.poll(pollRequest, 1, waitMs) > 0;
}

/** Moves a file's offset. A pipe or a terminal has none. */
export const seekBy = (fd: number, bytes: number): void => void libc()!.lseek(fd, bytes, SEEK_CUR);

/** `process.kill` can only say so with an exception, which costs as much as all the checks on a command. */
export const isGroupGone = (leader: number): boolean => libc()?.kill(-leader, 0) === -1;

export const groupOf = (pid: number): number | undefined => libc()?.getpgid(pid);

/** Collects the group's zombies that are this process's children. The leader is Bun's to collect, first. */
export function reapGroup(leader: number): void {
  while ((libc()?.waitpid(-leader, null, WNOHANG) ?? 0) > 0);
}

const action = new BigUint64Array(32);

export function isIgnored(signalNumber: number): boolean {
  libc()?.sigaction(signalNumber, null, action);
  return action[0] === SIG_IGN;
}

/** For a pointer inside a structure. Keep `view` alive for as long as the address is in use. */
export const addressOf = (view: NodeJS.TypedArray): number => ptr(view);

const loadSyscall = () =>
  dlopen(LIBRARY, {
    syscall: { args: ["i64", "i64", "i64", "i64", "i64", "i64", "i64"], returns: "i64" },
    __errno_location: { returns: "ptr" },
  }).symbols;

let linux: ReturnType<typeof loadSyscall> | undefined;

/** Any Linux system call. An array is passed by its address. A failure gives the errno, negated. */
export function syscall(number: number, ...args: (number | bigint | NodeJS.TypedArray)[]): number {
  linux ??= loadSyscall();
  const errno = linux.__errno_location()!;
  const [a = 0, b = 0, c = 0, d = 0, e = 0, f = 0] = args.map((arg) =>
    typeof arg === "object" ? ptr(arg) : arg,
  );
  const result = linux.syscall(number, a, b, c, d, e, f);
  return result === -1n ? -read.i32(errno) : Number(result);
}
