// What programs need in view to run at all. It names the parts of an installation, since credentials often lie beside them.
import { closeSync, existsSync, openSync, readlinkSync, readSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";

import { homeFolder, isInside, listFolder, type Policy, realPath } from "../policy/internal.js";
import { type Route, routeOf } from "./links.js";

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
/** What the machine has: its processors, packages and fonts. */
const SYSTEM_FACTS = words("/sys/devices/system/cpu /var/lib/dpkg /var/lib/rpm /var/cache/fontconfig");
/** The folders of /etc in which a language or a browser keeps its own start-up files, often under a version's number. */
const START_UP_FILES =
  /^(java|python|pypy|perl|php|R$|mono$|dotnet$|julia$|erlang$|clang$|ImageMagick|chromium\.d$|ld-musl)/;

/** What a `bin` needs beside it. */
const PARTS = words("lib lib64 libexec include share pyvenv.cfg");
/** One of these beside a `bin` marks a folder as all one installation: Java, Go, conda, Homebrew, Flutter. */
const INSTALLATION_MARKS = words("lib/modules pkg/tool conda-meta Cellar packages/flutter");
const NOT_CODE = /^(\..*|etc|var|envs|pkgs)$/;

/** The folder of a program that has no `bin`, where its place shows that it was installed there. */
const INSTALLATION = /^(.*?\/node_modules|\/opt\/[^/]+|.*\/\.local\/(share|opt|lib)\/[^/]+)\//;

/** Where managers keep the toolchains that their launchers pick from, under HOME. */
const STORES = words(`.rustup .volta .tool-versions .nvm/versions .sdkman/candidates .elan/toolchains .juliaup
  .local/share/uv/python .cache/ms-playwright .cache/puppeteer`);

/** Variables that say where a toolchain or the trusted certificates are, or which version to use. */
const VARIABLES =
  words(`RUSTUP_HOME RUSTUP_TOOLCHAIN JAVA_HOME GOROOT DOTNET_ROOT VOLTA_HOME PYENV_ROOT PYENV_VERSION
  RBENV_ROOT RBENV_VERSION ASDF_DATA_DIR MISE_DATA_DIR UV_PYTHON_INSTALL_DIR PLAYWRIGHT_BROWSERS_PATH
  SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO`);

export function systemPaths(): string[] {
  const startUp = listFolder("/etc").flatMap(({ name }) => (START_UP_FILES.test(name) ? name : []));
  return [...SYSTEM_FOLDERS, ...SYSTEM_SETTINGS, ...under("/etc", startUp), ...SYSTEM_FACTS];
}

export function toolchainVariables(): Record<string, string> {
  return Object.fromEntries(
    VARIABLES.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])),
  );
}

const isSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => isInside(path, folder));

/** Nothing is followed through a root, where a command may have put a link. */
export function toolchainsFor(policy: Policy): Route[] {
  const home = realPath(homeFolder()) ?? "/";
  const secluded = [...under(home, [".local/share", ".config", ".cache"]), "/tmp", "/run", "/etc", "/var"];
  const routes = new Map<string, Route | undefined>();
  const isSafe = ({ end, links }: Route): boolean =>
    ![end, ...links.map(([link]) => link)].some((path) => policy.reaches(path)) &&
    !secluded.some((folder) => isInside(folder, end));

  /** Gives the resolved path, if this is the first time that it is added. */
  const add = (path: string): string | undefined => {
    if (routes.has(path)) return undefined;
    const route = routeOf(path);
    return routes.set(path, route && isSafe(route) ? route : undefined).get(path)?.end;
  };

  const addPrograms = (named: string): void => {
    const folder = add(named);
    if (folder === undefined) return;
    if (folder !== named) return addPrograms(folder);
    // The distribution's own programs need only its own folders.
    if (/^(\/usr)?\/s?bin$|^\/(nix|gnu)\/store\//.test(folder)) return;
    const isOwn = !isSystem(folder);
    if (isOwn) besidePrograms(folder, home).forEach(add);
    for (const entry of listFolder(folder)) {
      const path = `${folder}/${entry.name}`;
      const next = entry.isSymbolicLink()
        ? linkAt(path)
        : isOwn && runsAnything && entry.isFile() && interpreterOf(path);
      if (next && dirname(next) !== folder) addProgram(next);
    }
  };

  /** A program that a link or a script on PATH leads to. */
  const addProgram = (path: string): void => {
    const real = add(path);
    if (real === undefined) return;
    const installation = INSTALLATION.exec(real)?.[1];
    if (/\/s?bin$/.test(dirname(path)) && !path.includes("/node_modules/")) addPrograms(dirname(path));
    else if (installation) add(installation);
    if (real !== path) addProgram(real);
  };

  const runsAnything = policy.grants("exec") || policy.rules.allow.length > 0;
  policy.searchPath.forEach(addPrograms);
  // Links from the distribution's folders to /opt are many to look for, and lead to nothing in the catalogue.
  for (const folder of runsAnything ? ["/usr/bin", "/etc/alternatives"] : []) {
    for (const entry of listFolder(folder)) {
      const next = entry.isSymbolicLink() && linkAt(`${folder}/${entry.name}`);
      if (next && !isSystem(next) && !isInside(next, "/etc")) addProgram(next);
    }
  }
  const places = Object.values(toolchainVariables()).filter((value) => value.startsWith("/"));
  [...under(homeFolder(), STORES), ...places].forEach(add);
  return [...routes.values()].filter((route) => route !== undefined);
}

function besidePrograms(folder: string, home: string): string[] {
  const prefix = dirname(folder);
  if (basename(folder) === "shims") return [prefix];
  if (basename(prefix) === "node_modules") return [prefix];
  if (!/^s?bin$/.test(basename(folder)) || prefix === home) return [];
  if (!under(prefix, INSTALLATION_MARKS).some(existsSync)) return under(prefix, PARTS);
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
