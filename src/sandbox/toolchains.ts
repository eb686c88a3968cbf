// What programs need in view to run at all.
import { basename, dirname } from "node:path";

import { homeFolder, isInside, type Policy, realPath, statOf } from "../policy/internal.js";

export const SYSTEM = [
  ..."usr bin sbin lib lib32 lib64 libx32 nix/store".split(" "),
  ...`alternatives passwd group nsswitch.conf hosts host.conf resolv.conf gai.conf services protocols ld.so.cache
    ld.so.conf ld.so.conf.d localtime timezone os-release mime.types magic terminfo fonts ssl/certs ssl/cert.pem
    ssl/openssl.cnf ca-certificates pki/ca-trust pki/tls/certs crypto-policies`
    .split(/\s+/)
    .map((name) => `etc/${name}`),
].map((path) => `/${path}`);

export function toolchainsFor(policy: Policy): string[] {
  const secluded = [realPath(homeFolder()) ?? "/", "/tmp", "/run", "/etc", "/var"];
  return policy.searchPath.flatMap(toolchainOf).filter((folder) => {
    const real = realPath(folder) ?? "/";
    return !policy.reaches(folder) && !policy.reaches(real) && !secluded.some((each) => isInside(each, real));
  });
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
export function ownFiles(): string[] {
  const source = dirname(import.meta.dir);
  let folder = dirname(source);
  while (folder !== "/" && !statOf(`${folder}/node_modules/unbash`)) folder = dirname(folder);
  // A checkout holds more than the package, and may itself be the workspace.
  const own = source.includes("/node_modules/")
    ? [dirname(source)]
    : [source, `${dirname(source)}/package.json`];
  return [process.execPath, ...own, `${folder}/node_modules/unbash`];
}
