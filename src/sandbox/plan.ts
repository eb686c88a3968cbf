// What a sandbox may touch, as plain data. It is made from the policy, and bubblewrap or Landlock enforces it.
import { resolve } from "node:path";

import {
  configFolder,
  expandHome,
  homeFolder,
  pointsBack,
  type Policy,
  realPath,
  repositoriesAt,
  settingsOf,
  statOf,
} from "../policy/internal.js";
import { SandboxError } from "./errors.js";
import { hasHelper, helperCommand } from "./helper-command.js";
import { DEFAULT_SCRATCH_BYTES, type SandboxLimits } from "./limits.js";
import { routeOf } from "./links.js";
import { systemPaths, toolchainsFor } from "./toolchains.js";

export interface PlanOptions {
  /** More files and folders to read. They are not roots. */
  readOnly?: readonly string[] | undefined;
  /** Ports of servers inside, to be reached on the host's loopback. They need `network-in`. */
  ports?: readonly number[] | undefined;
  limits?: SandboxLimits | undefined;
}

export interface Plan {
  files: Files;
  network: Network;
  limits: SandboxLimits & { scratchBytes: number };
}

/** Every path is resolved. Where one lies inside another, the inner one decides. */
export interface Files {
  /** The roots, and the data of a linked worktree or a submodule whose top is one. */
  workspace: string[];
  isWritable: boolean;
  /** The system, toolchains, this package and the `readOnly` option. */
  readOnly: string[];
  /** Those of the option alone, in which hidden files are looked for. */
  lent: string[];
  /** Private, writable folders that stand in for the host's: /tmp and HOME, unless they lie in a root. */
  scratch: string[];
  /** The links through which those places were named, each with its text. */
  links: Record<string, string>;
  /** Besides the usual ones: the policy's file, this package, and the user's settings where HOME is in a root. */
  protect: string[];
}

export interface Network {
  /** "shared" is the host's own. The others have a private loopback, and "proxied" reaches `hosts` as well. */
  kind: "private" | "proxied" | "shared";
  hosts: readonly string[];
  ports: readonly number[];
}

/** It looks at the files, so make it before any command has had a chance to change them. */
export function planFor(policy: Policy, { readOnly = [], ports = [], limits }: PlanOptions = {}): Plan {
  return {
    files: filesFor(policy, readOnly),
    network: networkFor(policy, ports),
    limits: { ...limits, scratchBytes: limits?.scratchBytes ?? DEFAULT_SCRATCH_BYTES },
  };
}

function filesFor(policy: Policy, readOnly: readonly string[]): Files {
  const { roots } = policy.config;
  const asked = readOnly.map((path) => resolve(expandHome(path)));
  for (const path of [...roots, ...asked]) {
    const kind = roots.includes(path) ? "root" : "readOnly path";
    if (!statOf(path)) throw new SandboxError(`The ${kind} ${path} does not exist, so it cannot be mounted`);
  }
  const own = hasHelper() ? helperCommand().files : [];
  const shown = [...systemPaths(), ...own, ...asked].flatMap((path) => routeOf(path) ?? []);
  shown.push(...toolchainsFor(policy));
  const scratch = ["/tmp", homeFolder()];
  const others = [...scratch, ...rootNames(policy)].flatMap((path) => routeOf(path) ?? []);
  return {
    workspace: [...new Set([...roots, ...roots.flatMap((root) => gitDataOf(root, policy))])],
    isWritable: policy.grants("write"),
    readOnly: [...new Set(shown.map(({ end }) => end))],
    lent: asked.flatMap((path) => realPath(path) ?? []),
    scratch: [...new Set(scratch.map((path) => realPath(path) ?? "/"))].filter(
      (path) => path !== "/" && !policy.reaches(path),
    ),
    links: Object.fromEntries([...shown, ...others].flatMap(({ links }) => links)),
    protect: [...own, ...settingsFiles(policy)],
  };
}

/** The shell's name for the current folder may be another way to a root. */
function rootNames(policy: Policy): string[] {
  const current = resolve(process.env["PWD"] ?? "/");
  return [...policy.rootNames, ...(policy.reaches(realPath(current) ?? "") ? [current] : [])];
}

function settingsFiles(policy: Policy): string[] {
  const { file } = policy.surroundings;
  const settings = [
    `${homeFolder()}/.gitconfig`,
    `${configFolder()}/git/config`,
    `${configFolder()}/safespawn`,
  ];
  return file === undefined ? settings : [file, ...settings];
}

/** A forged `.git` file could name any folder, so the folder must name the root in turn. */
const gitDataOf = (root: string, policy: Policy): string[] =>
  repositoriesAt(root)
    .filter((repository) => !policy.reaches(repository.commonDir))
    .filter((repository) => pointsBack(repository, settingsOf(repository)))
    .map(({ commonDir }) => commonDir);

function networkFor(policy: Policy, ports: readonly number[]): Network {
  if (ports.length > 0 && !policy.grants("network-in")) {
    throw new TypeError('Option "ports" needs the "network-in" capability');
  }
  const { hosts } = policy.config;
  if (!policy.grants("network-out")) return { kind: "private", hosts: [], ports };
  return { kind: hosts ? "proxied" : "shared", hosts: hosts ?? [], ports };
}
