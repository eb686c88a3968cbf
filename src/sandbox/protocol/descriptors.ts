// Hands open descriptors from one process to another, over a unix socket. Bun has no API for it.
import { addressOf, LARGE_PIPE_BYTES } from "../../core/libc.js";
import { attempt, cString, demand, O_CLOEXEC } from "../kernel.js";

/** As many as one command of a line can have. */
export const MAX_DESCRIPTORS = 64;

const AF_UNIX = 1;
const SOCKET_TYPES = { stream: 1, datagram: 2 };
const SOCK_NONBLOCK = 0o4000;
const SOL_SOCKET = 1;
const SO_SNDBUF = 7;
const SCM_RIGHTS = 1;
const MSG_DONTWAIT = 0x40;
const MSG_NOSIGNAL = 0x4000;
const MSG_CMSG_CLOEXEC = 0x40000000;
const MFD_CLOEXEC = 1;
/** A `cmsghdr` as 32-bit words: its length in two, a level and a type. The descriptors follow. */
const HEADER_WORDS = 4;

export function socketPair(type: keyof typeof SOCKET_TYPES): [number, number] {
  const ends = new Int32Array(2);
  demand("socketpair", AF_UNIX, SOCKET_TYPES[type] | SOCK_NONBLOCK | O_CLOEXEC, 0, ends);
  // Room for a whole chunk of output, if the system allows it, so that neither side waits in the middle of one.
  for (const end of ends) {
    attempt("setsockopt", end, SOL_SOCKET, SO_SNDBUF, Int32Array.of(LARGE_PIPE_BYTES), 4);
  }
  return [ends[0]!, ends[1]!];
}

/** A file with no name, which lives in memory for as long as it is open. */
export const memoryFile = (): number => demand("memfd_create", cString("safespawn"), MFD_CLOEXEC);

/** It lasts as long as the module, since the kernel is given its bare address. */
const control = new Int32Array(HEADER_WORDS + MAX_DESCRIPTORS);

/** A `msghdr` with no name and no data. */
const headerFor = (controlBytes: number): BigUint64Array =>
  BigUint64Array.of(0n, 0n, 0n, 0n, BigInt(addressOf(control)), BigInt(controlBytes), 0n);

/** False if the socket has no room for them yet. */
export function sendDescriptors(socket: number, descriptors: readonly number[]): boolean {
  const bytes = 4 * (HEADER_WORDS + descriptors.length);
  control.set([bytes, 0, SOL_SOCKET, SCM_RIGHTS, ...descriptors]);
  return attempt("sendmsg", socket, headerFor(bytes), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

/** Those of the oldest `sendDescriptors` that has not been received, if there is one. */
export function receiveDescriptors(socket: number): number[] {
  control.fill(0);
  attempt("recvmsg", socket, headerFor(control.byteLength), MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const [bytes, , level, type] = control;
  return level === SOL_SOCKET && type === SCM_RIGHTS ? [...control.subarray(HEADER_WORDS, bytes! / 4)] : [];
}

/** Puts each descriptor that came with a message where the message says. */
export function byPosition(positions: readonly number[], descriptors: readonly number[]): number[] {
  const placed: number[] = [];
  for (const [index, position] of positions.entries()) placed[position] = descriptors[index]!;
  return placed;
}
