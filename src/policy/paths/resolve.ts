import { type Dirent, lstatSync, readdirSync, readlinkSync, type Stats, statSync } from "node:fs";

const MAX_LINKS = 40;
const MAX_PATH_LENGTH = 4096;
/** Links under a process's folder (`cwd`, `root`, `fd/3`) mean something else to each process. */
const PROCESS_FOLDER = /^\/proc\/\d+\//;
/** Stands for bytes that are not UTF-8. A name that holds it cannot be looked up again. */
export const UNDECODABLE = "\uFFFD";

export const isInside = (path: string, folder: string): boolean =>
  folder === "/" ||
  (path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/"));

/** The spelling that a name shares with every other that a file system, such as macOS's, may take for the same. */
export const foldCase = (name: string): string =>
  (/^[ -~]*$/.test(name)
    ? name
    : name
        .normalize("NFD")
        .replace(/\p{Cf}/gu, "")
        .toUpperCase()
  ).toLowerCase();

export const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/")) || "/";

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A link's target, "" for any other file, null where nothing can be reached, and undefined when unsure. */
function lookUp(path: string): string | null | undefined {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isSymbolicLink()) return stats ? "" : null;
    const target = readlinkSync(path);
    return PROCESS_FOLDER.test(path) || target.includes(UNDECODABLE) ? undefined : target;
  } catch (error) {
    // A program can go on by relative steps where a whole path has grown too long to look at.
    return (error as ErrnoException).code === "ENAMETOOLONG" ? undefined : null;
  }
}

/** The text of a link. Undefined for any other file. */
export const linkTarget = (path: string): string | undefined => lookUp(path) || undefined;

/** Resolves paths as the kernel does. It remembers folders, so it serves only while no command runs. */
export class Resolver {
  readonly #folders = new Map<string, string | null | undefined>();

  #cwd: [given: string, resolved: string | undefined] | undefined;

  workingFolder(cwd: string): string | undefined {
    if (this.#cwd?.[0] !== cwd) {
      this.#cwd = [cwd, this.resolve(`${cwd}/`, cwd.startsWith("/") ? "/" : process.cwd())];
    }
    return this.#cwd[1];
  }

  /** `from` is already resolved. A path need not exist. Undefined when it cannot be followed. */
  resolve(path: string, from: string, followLast = true): string | undefined {
    if (path.length > MAX_PATH_LENGTH) return undefined;
    const pending = path.split("/").reverse();
    let resolved = path.startsWith("/") || from === "/" ? "" : from;
    let isMissing = false;
    for (let links = 0, name; (name = pending.pop()) !== undefined;) {
      if (name === "" || name === ".") continue;
      if (name === "..") {
        resolved = resolved.slice(0, Math.max(resolved.lastIndexOf("/"), 0));
        // `mkdir -p new/../link/x` comes back to what exists.
        isMissing = false;
        continue;
      }
      const next = `${resolved}/${name}`;
      const isLast = pending.length === 0;
      const target: string | null | undefined =
        isMissing || (isLast && !followLast) ? null : isLast ? lookUp(next) : this.#folder(next);
      if (target === undefined || (target && ++links > MAX_LINKS)) return undefined;
      isMissing = target === null;
      if (!target) resolved = next;
      else pending.push(...target.split("/").reverse());
      if (target?.startsWith("/")) resolved = "";
    }
    return resolved || "/";
  }

  #folder(path: string): string | null | undefined {
    if (!this.#folders.has(path)) this.#folders.set(path, lookUp(path));
    return this.#folders.get(path);
  }
}

export const realPath = (path: string): string | undefined =>
  new Resolver().resolve(path, path.startsWith("/") ? "/" : process.cwd());

export interface Found {
  /** Its path from the folder where the walk began, such as `/a/b`. */
  suffix: string;
  entry: Dirent;
}

/** Everything below a folder. It follows no link, and asks `enters` about each folder once that has been given. */
export function* walk(folder: string, enters: (found: Found) => boolean = () => true): Generator<Found> {
  for (let pending = [""], prefix; (prefix = pending.pop()) !== undefined;) {
    for (const entry of listFolder(folder + prefix)) {
      const found = { suffix: `${prefix}/${entry.name}`, entry };
      yield found;
      if (entry.isDirectory() && enters(found)) pending.push(found.suffix);
    }
  }
}

export const joinSuffix = (folder: string, suffix: string): string => folder.replace(/\/+$/, "") + suffix;

/** Empty for a file, or for a folder that the program could not list either. */
export function listFolder(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
