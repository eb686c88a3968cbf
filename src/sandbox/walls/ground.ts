// The ground is a user and a mount namespace in which all of one sandbox's helpers start. It holds their scratch space,
// which so outlives each of them, and whoever enters it may mount inside them. Descriptors keep it, with no process.
import { closeSync, openSync } from "node:fs";

import type { Subprocess } from "bun";

import { findProgram, hostSearchPath } from "../../core/find.js";
import { start } from "../../core/launch.js";
import { type Policy, realPath } from "../../policy/internal.js";
import { SandboxError } from "../errors.js";
import { GROUND, SCRATCH, SHELF } from "./places.js";

export type Stdio = Parameters<typeof start>[1];
export type StartExtras = NonNullable<Parameters<typeof start>[2]>;

const PACKAGES = { bwrap: "bubblewrap", nsenter: "util-linux", prlimit: "util-linux", cat: "coreutils" };

/** The folders of PATH from which a program may run outside the sandbox: not those that came with the workspace. */
export function trustedPath(policy: Policy): string[] {
  return hostSearchPath().filter(
    (folder) => /^(\/usr(\/local)?)?\/s?bin$/.test(folder) || !policy.reaches(realPath(folder) ?? folder),
  );
}

export function findTool(name: keyof typeof PACKAGES, policy: Policy): string {
  const program = findProgram(name, [
    ...(name === "bwrap" ? [] : ["/usr/bin", "/bin"]),
    ...trustedPath(policy),
  ]);
  if (program) return program;
  throw new SandboxError(
    `The sandbox needs ${PACKAGES[name]}, and ${name} is not on PATH; install it, as in: apt install ${PACKAGES[name]}`,
  );
}

export class Ground {
  readonly bwrap: string;
  readonly #nsenter: string;
  readonly #descriptors: readonly [user: number, mounts: number, files: number];

  static async lay(policy: Policy, scratchBytes: number): Promise<Ground> {
    if (process.platform !== "linux") {
      throw new SandboxError(
        `The sandbox needs Linux, and this is ${process.platform}; use a Linux VM or container`,
      );
    }
    const [program, nsenter] = [findTool("bwrap", policy), findTool("nsenter", policy)];
    const argv = [
      ...["bwrap", "--unshare-user", "--uid", "0", "--gid", "0", "--dev-bind", "/", "/", "--tmpfs", GROUND],
      ...["--dir", SHELF, "--size", String(scratchBytes), "--tmpfs", SCRATCH, "--chdir", "/"],
      // It prints its process id, and stays until its input ends.
      ...["--", findTool("cat", policy), "/proc/self/stat", "-"],
    ];
    const stdio = ["pipe", "pipe", "pipe"] as const;
    const child = start({ program, argv, cwd: "/", env: {} }, stdio) as Subprocess<"pipe", "pipe", "pipe">;
    try {
      const { value = [] } = await child.stdout.getReader().read();
      const pid = Number.parseInt(Buffer.from(value).toString());
      if (pid) return new Ground(program, nsenter, pid);
    } finally {
      void child.stdin.end();
    }
    throw new SandboxError(
      `The sandbox could not start: ${(await new Response(child.stderr).text()).trim().slice(0, 1000)}. ` +
        "It needs bubblewrap 0.8 or later, and unprivileged user namespaces: see the sysctls user.max_user_namespaces, " +
        "kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns, or the container's seccomp profile",
    );
  }

  private constructor(bwrap: string, nsenter: string, pid: number) {
    const open = (name: string): number => openSync(`/proc/${pid}/${name}`, "r");
    this.bwrap = bwrap;
    this.#nsenter = nsenter;
    this.#descriptors = [open("ns/user"), open("ns/mnt"), open(`root${GROUND}`)];
  }

  /** The host's way to a path below `GROUND`. */
  reach(path: string): string {
    return `/proc/self/fd/${this.#descriptors[2]}${path.slice(GROUND.length)}`;
  }

  /** Starts a program there. It is root of that namespace, and has no more rights than the user outside it. */
  start(argv: readonly string[], env: Record<string, string>, stdio: Stdio, extras: StartExtras): Subprocess {
    const [user, mounts] = this.#descriptors.map((fd) => `/proc/${process.pid}/fd/${fd}`);
    const entry = ["nsenter", `--user=${user}`, `--mount=${mounts}`, "--preserve-credentials", "--"];
    return start({ program: this.#nsenter, argv: [...entry, ...argv], cwd: "/", env }, stdio, extras);
  }

  close(): void {
    for (const fd of this.#descriptors) closeSync(fd);
  }
}
