// What programs need in view to run at all. It names the parts of an installation, since credentials often lie beside them.
import { closeSync, openSync, readlinkSync, readSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";

import { homeFolder, isInside, listFolder, type Policy, realPath, statOf } from "../policy/internal.js";

const words = (text: string): string[] => text.trim().split(/\s+/);
const under = (folder: string, names: readonly string[]): string[] =>
  names.map((name) => `${folder}/${name}`);

const SYSTEM_FOLDERS = under("", words("usr bin sbin lib lib32 lib64 libx32 nix/store gnu/store"));
const SYSTEM_SETTINGS = under(
  "/etc",
  words(`alternatives passwd group shells hostname nsswitch.conf hosts host.conf resolv.conf gai.conf services protocols
    ld.so.cache ld.so.conf ld.so.conf.d localtime timezone locale.alias os-release lsb-release debian_version
    alpine-release mime.types magic terminfo inputrc fonts groff manpath.config sgml xml texmf ssl/certs ssl/cert.pem
    ssl/openssl.cnf ca-certificates pki/ca-trust pki/java pki/tls/certs pki/tls/cert.pem crypto-policies gnutls
    maven/m2.conf maven/logging`),
);
/** The folders of /etc in which a language keeps its own start-up files, often under a version's number. */
const LANGUAGE_SETTINGS =
  /^(java|python|pypy|perl|php|R$|mono$|dotnet$|julia$|erlang$|clang$|ImageMagick|ld-musl)/;

/** What a `bin` needs beside it. */
const PARTS = words("lib lib64 libexec include share pyvenv.cfg");
/** One of these beside a `bin` marks a folder as all one installation: Java, Go, conda, Homebrew, Flutter. */
const INSTALLATION_MARKS = words("lib/modules pkg/tool conda-meta Cellar packages/flutter");
const NOT_CODE = /^(\..*|etc|var|envs|pkgs)$/;

/** Where managers keep the toolchains that their launchers pick from, under HOME. */
const STORES = words(`.rustup .volta .tool-versions .nvm/versions .sdkman/candidates .elan/toolchains .juliaup
  .local/share/uv/python .cache/ms-playwright .cache/puppeteer`);

/** Variables that say where a toolchain or the trusted certificates are, or which version to use. */
const VARIABLES =
  words(`RUSTUP_HOME RUSTUP_TOOLCHAIN JAVA_HOME GOROOT DOTNET_ROOT VOLTA_HOME PYENV_ROOT PYENV_VERSION
  RBENV_ROOT RBENV_VERSION ASDF_DATA_DIR MISE_DATA_DIR UV_PYTHON_INSTALL_DIR PLAYWRIGHT_BROWSERS_PATH
  SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO`);

export function systemPaths(): string[] {
  const languages = listFolder("/etc").flatMap(({ name }) => (LANGUAGE_SETTINGS.test(name) ? name : []));
  return [...SYSTEM_FOLDERS, ...SYSTEM_SETTINGS, ...under("/etc", languages), "/sys/devices/system/cpu"];
}

export function toolchainVariables(): Record<string, string> {
  return Object.fromEntries(
    VARIABLES.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])),
  );
}

const isSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => isInside(path, folder));

/** Paths as they are named, links and all. Nothing in a root is followed, since a command may have put it there. */
export function toolchainsFor(policy: Policy): string[] {
  const home = realPath(homeFolder()) ?? "/";
  const secluded = [...under(home, [".local/share", ".config", ".cache"]), "/tmp", "/run", "/etc", "/var"];
  const paths = new Set<string>();

  /** Gives the resolved path, if this is the first time that it is added. */
  const add = (path: string): string | undefined => {
    const real = paths.has(path) || !statOf(path) ? undefined : realPath(path);
    if (!real || policy.reaches(path) || policy.reaches(real)) return undefined;
    if (secluded.some((folder) => isInside(folder, real))) return undefined;
    paths.add(path);
    return real;
  };

  const addPrograms = (named: string): void => {
    const folder = add(named);
    if (!folder) return;
    const isOwn = !isSystem(folder) && folder !== "/etc/alternatives";
    if (isOwn) besidePrograms(folder, home).forEach(add);
    for (const entry of listFolder(folder)) {
      const path = `${folder}/${entry.name}`;
      const next = entry.isSymbolicLink() ? linkAt(path) : isOwn && entry.isFile() && interpreterOf(path);
      if (next && (isOwn || !(isSystem(next) || isInside(next, "/etc")))) addProgram(next);
    }
  };

  /** A program that a link or a script on PATH leads to. */
  const addProgram = (path: string): void => {
    if (policy.reaches(path) || !statOf(path)?.isFile()) return;
    if (/\/s?bin$/.test(dirname(path)) && !path.includes("/node_modules/")) return addPrograms(dirname(path));
    const real = add(path);
    if (!real || isSystem(real)) return;
    if (real !== path) return addProgram(real);
    const installation = /^(.*?\/node_modules|\/opt\/[^/]+|.*\/\.local\/(share|opt|lib)\/[^/]+)\//.exec(
      real,
    )?.[1];
    if (installation) add(installation);
  };

  [...policy.searchPath, "/etc/alternatives"].forEach(addPrograms);
  const places = Object.values(toolchainVariables()).filter((value) => value.startsWith("/"));
  [...under(homeFolder(), STORES), ...places].forEach(add);
  return [...paths];
}

function besidePrograms(folder: string, home: string): string[] {
  const prefix = dirname(folder);
  if (basename(folder) === "shims") return [prefix];
  if (basename(prefix) === "node_modules") return [prefix];
  if (!/^s?bin$/.test(basename(folder)) || prefix === home) return [];
  if (!under(prefix, INSTALLATION_MARKS).some(statOf)) return under(prefix, PARTS);
  return listFolder(prefix).flatMap(({ name }) => (NOT_CODE.test(name) ? [] : `${prefix}/${name}`));
}

function linkAt(path: string): string | undefined {
  try {
    return resolve(dirname(path), readlinkSync(path));
  } catch {
    return undefined;
  }
}

function interpreterOf(script: string): string | undefined {
  const start = Buffer.alloc(256);
  try {
    const fd = openSync(script, "r");
    readSync(fd, start);
    closeSync(fd);
  } catch {
    return undefined;
  }
  return /^#! *(\/[^\s\0]+)/.exec(start.toString())?.[1];
}
