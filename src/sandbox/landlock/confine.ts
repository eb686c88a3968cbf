// Landlock lets a process give up rights, for itself and all that it starts, with no privilege and nothing to install.
import { fstatSync } from "node:fs";
import { dirname } from "node:path";

import { close, hasLibc } from "../../core/libc.js";
import { AT_FDCWD, attempt, cString, demand, O_CLOEXEC } from "../kernel.js";
import { removeScratch } from "./scratch.js";

/** What stays allowed. A rule covers all that lies below its path, and one whose path is missing is left out. */
export interface Ruleset {
  readable: readonly string[];
  /** Folders whose names may be listed, and whose files may not be read. */
  listable: readonly string[];
  writable: readonly string[];
  /** A writable folder that is removed when the process exits. */
  scratch: string | undefined;
}

// Rights to files, from linux/landlock.h.
const EXECUTE = 1;
const WRITE_FILE = 1 << 1;
const READ_FILE = 1 << 2;
const READ_DIR = 1 << 3;
const REMOVE_DIR = 1 << 4;
const MAKE_CHAR = 1 << 6;
const MAKE_BLOCK = 1 << 11;
const TRUNCATE = 1 << 14;
const IOCTL_DEV = 1 << 15;
/** A rule on anything but a folder may name only these. */
const FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV;
/** How many rights to files each version of the interface knows, from version 1 to 5. */
const RIGHTS_KNOWN = [13, 14, 15, 15, 16];

const READING = EXECUTE | READ_FILE | READ_DIR;
const WRITING = ~(MAKE_CHAR | MAKE_BLOCK);

const TCP = { since: 4, bindAndConnect: 3 };
const SCOPES = { since: 6, abstractSockets: 1, signals: 2 };
/** Before this fix, scoped signals could not pass between the threads of one process, as Bun's must. */
const THREAD_SIGNALS_ERRATUM = 2;

const ASK_VERSION = 1;
const ASK_ERRATA = 2;
const RULE_PATH_BENEATH = 1;
const PR_SET_NO_NEW_PRIVS = 38;
const O_PATH = 0o10000000;

/** The version of the kernel's interface, or 0 where there is none. */
export const landlockVersion = (): number =>
  process.platform === "linux" && hasLibc()
    ? Math.max(attempt("landlock_create_ruleset", 0, 0, ASK_VERSION), 0)
    : 0;

/** Confines the calling thread for good: to these files, with no TCP and no way to reach other processes. */
export function confineTo({ readable, listable, writable, scratch }: Ruleset): void {
  const version = landlockVersion();
  const known = 2 ** (RIGHTS_KNOWN[version - 1] ?? RIGHTS_KNOWN.at(-1)!) - 1;
  const errata = Math.max(attempt("landlock_create_ruleset", 0, 0, ASK_ERRATA), 0);
  const scopes = SCOPES.abstractSockets | (errata & THREAD_SIGNALS_ERRATUM ? SCOPES.signals : 0);
  const ruleset = createRuleset(
    known,
    version >= TCP.since ? TCP.bindAndConnect : 0,
    version >= SCOPES.since ? scopes : 0,
  );
  for (const path of readable) allow(ruleset, path, READING);
  for (const path of listable) allow(ruleset, path, READ_DIR);
  for (const path of writable) allow(ruleset, path, WRITING & known);
  if (scratch) {
    allow(ruleset, scratch, WRITING & known);
    allow(ruleset, dirname(scratch), REMOVE_DIR);
    process.on("exit", () => removeScratch(scratch));
  }
  enforce(ruleset);
}

/** Abstract sockets belong to a network, so sharing the host's would expose them. Older kernels cannot stop that. */
export function shutOutAbstractSockets(): void {
  if (landlockVersion() >= SCOPES.since) enforce(createRuleset(0, 0, SCOPES.abstractSockets));
}

/** Each argument is a set of rights that are denied unless a rule allows them. */
function createRuleset(files: number, network: number, scopes: number): number {
  const attributes = BigUint64Array.from([files, network, scopes], BigInt);
  return demand("landlock_create_ruleset", attributes, attributes.byteLength, 0);
}

function allow(ruleset: number, path: string, rights: number): void {
  const fd = attempt("openat", AT_FDCWD, cString(path), O_PATH | O_CLOEXEC);
  if (fd < 0) return;
  const granted = fstatSync(fd).isDirectory() ? rights : rights & FILE_RIGHTS;
  // A rule that the kernel turns down only leaves less allowed.
  attempt("landlock_add_rule", ruleset, RULE_PATH_BENEATH, Int32Array.of(granted, 0, fd), 0);
  close(fd);
}

function enforce(ruleset: number): void {
  demand("prctl", PR_SET_NO_NEW_PRIVS, 1);
  demand("landlock_restrict_self", ruleset, 0);
  close(ruleset);
}
