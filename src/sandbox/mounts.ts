// What the sandbox can see. It is worked out once, before any command has had a chance to change the files.
import { mkdirSync } from "node:fs";
import { basename, dirname } from "node:path";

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

export interface Mount {
  kind: "--ro-bind" | "--bind" | "--tmpfs" | "--proc" | "--dev";
  /** Resolved. Undefined for what is made anew. */
  source?: string;
  target: string;
}

const SYSTEM = [
  ..."usr bin sbin lib lib32 lib64 libx32 nix/store".split(" "),
  ...`alternatives passwd group nsswitch.conf hosts host.conf resolv.conf gai.conf services protocols ld.so.cache
    ld.so.conf ld.so.conf.d localtime timezone os-release mime.types magic terminfo fonts ssl/certs ssl/cert.pem
    ssl/openssl.cnf ca-certificates pki/ca-trust pki/tls/certs crypto-policies`
    .split(/\s+/)
    .map((name) => `etc/${name}`),
].map((path) => `/${path}`);

export function mountsFor(policy: Policy, readOnly: readonly string[]): Mount[] {
  const home = realPath(homeFolder()) ?? "/";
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

  const exposesPrivate = (path: string): boolean =>
    [home, "/tmp", "/run", "/etc", "/var"].some((each) => isInside(each, path));
  for (const folder of new Set(policy.searchPath.flatMap(toolchainOf))) {
    const real = realPath(folder) ?? "/";
    const isInView = policy.reaches(folder) || SYSTEM.some((path) => isInside(folder, path));
    if (!isInView && !policy.reaches(real) && !exposesPrivate(real)) bind("--ro-bind", folder);
  }
  for (const path of readOnly) {
    if (!statOf(path)) throw new SandboxError(`The readOnly folder ${path} does not exist`);
    bind("--ro-bind", path);
  }
  for (const path of ownFiles()) bind("--ro-bind", path);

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

/** A folder on PATH is of little use without the libraries beside it, or a version manager's shims without the rest. */
function toolchainOf(folder: string): string[] {
  const prefix = dirname(folder);
  if (basename(folder) === "shims") return [prefix];
  return basename(folder) === "bin" && prefix !== homeFolder()
    ? [folder, `${prefix}/lib`, `${prefix}/libexec`]
    : [folder];
}

/** Bun, this package, and its dependency at the place where an import looks for it. */
function ownFiles(): string[] {
  const source = dirname(import.meta.dir);
  let folder = dirname(source);
  while (folder !== "/" && !statOf(`${folder}/node_modules/unbash`)) folder = dirname(folder);
  // A checkout holds more than the package, and may itself be the workspace.
  const own = source.includes("/node_modules/")
    ? [dirname(source)]
    : [source, `${dirname(source)}/package.json`];
  return [process.execPath, ...own, `${folder}/node_modules/unbash`];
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
