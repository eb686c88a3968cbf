// What the sandbox can see. It is worked out once, before any command has had a chance to change the files.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";

import {
  homeFolder,
  isInside,
  listFolder,
  pointsBack,
  type Policy,
  realPath,
  repositoriesAt,
  settingsOf,
  statOf,
} from "../policy/internal.js";
import { SandboxError } from "./errors.js";
import { helperCommand } from "./helper-command.js";
import { systemPaths, toolchainsFor } from "./toolchains.js";

export interface Mount {
  kind: "--ro-bind" | "--bind" | "--tmpfs" | "--proc" | "--dev";
  /** Resolved. Undefined for what is made anew. */
  source?: string;
  target: string;
}

export function mountsFor(policy: Policy, readOnly: readonly string[]): Mount[] {
  const home = realPath(homeFolder()) ?? "/";
  const SYSTEM = systemPaths();
  const mounts: Mount[] = [
    { kind: "--proc", target: "/proc" },
    { kind: "--dev", target: "/dev" },
  ];
  const bind = (kind: "--ro-bind" | "--bind", target: string): void => {
    const source = realPath(target);
    if (source === undefined || !statOf(source)) return;
    // A mount cannot be put on a link, and a link that is already in view finds its target.
    const isInView = mounts.some((mount) => mount.source !== undefined && isInside(target, mount.target));
    mounts.push({ kind, source, target: isInView ? source : target });
  };

  for (const target of new Set(["/tmp", home])) {
    if (!policy.reaches(target) && target !== "/") mounts.push({ kind: "--tmpfs", target });
  }
  if (policy.reaches("/")) mounts.push({ kind: "--tmpfs", target: "/run" });

  const access = policy.grants("write") ? "--bind" : "--ro-bind";
  for (const root of policy.config.roots) {
    if (!statOf(root)) throw new SandboxError(`The root ${root} does not exist, so it cannot be mounted`);
    if (!/^\/(proc|dev)$/.test(root)) bind(access, root);
  }
  for (const path of SYSTEM) bind("--ro-bind", path);

  for (const folder of new Set(toolchainsFor(policy).map(({ end }) => end))) {
    if (!SYSTEM.some((path) => isInside(folder, path))) bind("--ro-bind", folder);
  }
  for (const path of readOnly) {
    if (!statOf(path)) throw new SandboxError(`The readOnly folder ${path} does not exist`);
    bind("--ro-bind", path);
  }
  for (const path of helperCommand().files) bind("--ro-bind", path);

  for (const repository of policy.config.roots.flatMap(repositoriesAt)) {
    const { top, gitDir, commonDir } = repository;
    if (!policy.reaches(commonDir) && !pointsBack(repository, settingsOf(repository))) continue;
    bind(access, commonDir);
    if (access === "--bind") protectRepository(commonDir, bind);
    if (gitDir !== `${top}/.git` && statOf(`${top}/.git`)?.isFile()) bind("--ro-bind", `${top}/.git`);
  }
  // A later mount hides an earlier one, so folders go before what they hold.
  return mounts.sort((a, b) => a.target.length - b.target.length);
}

/** What git would run later, outside the sandbox, stays read-only. A mount point cannot be renamed away. */
function protectRepository(gitDir: string, bind: (kind: "--ro-bind" | "--bind", path: string) => void): void {
  const [config, hooks] = [`${gitDir}/config`, `${gitDir}/hooks`];
  const canBePinned =
    statOf(config) !== undefined && [config, hooks].every((path) => realPath(path) === path);
  if (canBePinned) mkdirSync(hooks, { recursive: true });
  else bind("--ro-bind", gitDir);

  const worktrees = listFolder(`${gitDir}/worktrees`).map(({ name }) => `${gitDir}/worktrees/${name}`);
  for (const folder of [`${gitDir}/worktrees`, ...worktrees]) if (canBePinned) bind("--bind", folder);
  const pointers = worktrees.flatMap((folder) =>
    ["commondir", "gitdir", "config.worktree"].map((name) => `${folder}/${name}`),
  );
  // Each submodule's data holds another config and more hooks.
  for (const path of [config, `${config}.worktree`, `${gitDir}/modules`, ...pointers]) {
    if (realPath(path) === path) bind("--ro-bind", path);
  }
  if (isInside(realPath(hooks) ?? "/", dirname(gitDir))) bind("--ro-bind", hooks);
}
