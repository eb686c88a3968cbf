// Starts the helper inside bubblewrap, which does all of the isolating.
import type { Subprocess } from "bun";

import { findProgram, hostSearchPath } from "../core/find.js";
import { start } from "../core/launch.js";
import { close, openPipe, readInto } from "../core/libc.js";
import { type Policy, realPath } from "../policy/internal.js";
import { SandboxError } from "./errors.js";
import type { Mount } from "./mounts.js";

export interface Confined {
  child: Subprocess<"pipe", "pipe", "pipe">;
  /** Settles when every process inside is gone. */
  end(): Promise<void>;
}

/** Bun would otherwise load a preload script, variables or import paths from the files around it. */
const BUN_FLAGS = ["--no-env-file", "--config=/dev/null", "--tsconfig-override=/dev/null", "--no-install"];

export function findBubblewrap(policy: Policy): string {
  if (process.platform !== "linux") {
    throw new SandboxError(
      `The sandbox needs Linux, and this is ${process.platform}; use a Linux VM or container`,
    );
  }
  // One that came with the workspace would run outside the sandbox.
  const isForeign = (folder: string): boolean =>
    !/^(\/usr(\/local)?)?\/s?bin$/.test(folder) && policy.reaches(realPath(folder) ?? folder);
  const program = findProgram(
    "bwrap",
    hostSearchPath().filter((folder) => !isForeign(folder)),
  );
  if (!program) {
    throw new SandboxError(
      "The sandbox needs bubblewrap, and bwrap is not on PATH; install it, as in: apt install bubblewrap",
    );
  }
  return program;
}

export function confine(program: string, policy: Policy, mounts: readonly Mount[]): Confined {
  const moved = mounts.find(({ source }) => source !== undefined && realPath(source) !== source);
  if (moved) throw new SandboxError(`${moved.source} has become a link since the sandbox was made`);
  const argv = [
    "bwrap",
    ...[
      "--unshare-all",
      "--unshare-user",
      "--cap-drop",
      "ALL",
      "--die-with-parent",
      "--new-session",
      "--info-fd",
      "3",
    ],
    ...(policy.grants("network-out") || policy.grants("network-in") ? ["--share-net"] : []),
    ...mounts.flatMap(({ kind, source, target }) => (source ? [kind, source, target] : [kind, target])),
    ...(policy.reaches("/") ? [] : ["--remount-ro", "/"]),
    ...["--chdir", "/", "--", process.execPath, ...BUN_FLAGS, `${import.meta.dir}/helper.ts`],
  ];
  const info = openPipe("read");
  let child: Confined["child"];
  try {
    const env = { BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0" };
    child = start({ program, argv, cwd: "/", env }, [
      "pipe",
      "pipe",
      "pipe",
      info.write,
    ]) as Confined["child"];
  } catch (error) {
    close(info.read);
    throw new SandboxError(`Cannot start bubblewrap: ${(error as Error).message}`);
  } finally {
    close(info.write);
  }

  // This reaches its streams only if nothing reads them yet.
  child.unref();

  const end = async (): Promise<void> => {
    const buffer = Buffer.alloc(4096);
    readInto(info.read, buffer);
    close(info.read);
    // When the first process of a PID namespace dies, the kernel ends all the others before it tells bubblewrap.
    const init = Number(/"child-pid": *(\d+)/.exec(buffer.toString())?.[1]);
    try {
      if (child.exitCode === null && child.signalCode === null) process.kill(init || child.pid, "SIGKILL");
      child.kill("SIGCONT");
    } catch {
      // It ended by itself.
    }
    child.ref();
    await child.exited;
  };
  return { child, end };
}
