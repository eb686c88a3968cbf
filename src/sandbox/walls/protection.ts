// Decides which files of the workspace are pinned by a mount, and disarms those that a sandbox made where none could be.
import { writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";

import { isInside, realPath } from "../../policy/internal.js";
import { routeOf } from "../links.js";
import { coversFor } from "./covers.js";
import { askGit } from "./git.js";
import { type Pin, renameAnew, withFixedFolder } from "./kernel.js";
import * as repository from "./repository.js";
import { entryAt, Tree, type Visitor } from "./tree.js";

/** Files that set an agent's own limits, or name programs for it to start. They count in any folder. */
const AGENT_FILES = [
  ..."mcp claude".split(" ").map((name) => `/.${name}.json`),
  ..."settings.json settings.local.json hooks".split(" ").map((name) => `/.claude/${name}`),
  ..."mcp.json cli.json hooks.json".split(" ").map((name) => `/.cursor/${name}`),
  ..."/.codex/config.toml /.gemini/settings.json /.vscode/mcp.json /opencode.json".split(" "),
];
const AGENT_NAMES = new Set(AGENT_FILES.flatMap((file) => file.slice(1).split("/")));
const AGENT_FOLDERS = new Set(AGENT_FILES.map((file) => basename(dirname(file))));
const SET_ASIDE = ".disarmed";

export interface Brief {
  workspace: readonly string[];
  isWritable: boolean;
  /** Single files to protect, whether or not they exist. */
  protect: readonly string[];
  /** Where to find git. */
  searchPath: readonly string[];
}

export interface Guard extends Pin {
  /** Tells the folder that held the path from one that was put in its place. */
  folderId: string;
}

function idOf(path: string): string {
  const entry = entryAt(path);
  return entry ? `${entry.dev}:${entry.ino}:${entry.birthtimeMs}` : "";
}

export class Protection {
  /** What each sandbox must have mounted. */
  readonly guards = new Map<string, Guard>();
  readonly #brief: Brief;
  readonly #tree: Tree;
  readonly #isHidden: (path: string) => boolean;
  readonly #single = new Set<string>();
  readonly #gitDirs = new Set<string>();
  /** The user's own protected files, by name and content. A copy, as in a new worktree, is as good. */
  readonly #known = new Set<string>();
  /** The configs that no mount guards, each with the text that was found harmless. */
  readonly #cleared = new Map<string, string>();
  #found = { hidden: new Set<string>(), protected: new Set<string>(), gitDirs: new Set<string>() };
  #notices: string[] = [];
  #hasOpenParts = false;

  constructor(brief: Brief, inotify: number | undefined, isHidden: (path: string) => boolean) {
    [this.#brief, this.#isHidden] = [brief, isHidden];
    const { workspace } = brief;
    const tops = workspace.filter((top) => !workspace.some((other) => other !== top && isInside(top, other)));
    this.#tree = new Tree(tops, inotify, this.#visit);
    if (brief.isWritable) for (const path of brief.protect) this.#addSingle(path);
  }

  /** Whether something may change that inotify would not announce, such as the text of a config with no mount. */
  get isRestless(): boolean {
    return this.#hasOpenParts || this.#tree.needsPolling;
  }

  /** Takes in what has changed. If nothing ran inside meanwhile, the changes are the user's. Gives what to report. */
  async sweep(mayBeSandbox: boolean): Promise<string[]> {
    for (const [path, { folderId }] of this.guards) {
      if (!entryAt(path) || idOf(dirname(path)) !== folderId) this.guards.delete(path);
    }
    this.#tree.update();
    const found = this.#found;
    for (const path of this.#single) if (!this.guards.has(path) && entryAt(path)) found.protected.add(path);

    for (const gitDir of [...found.gitDirs].filter(repository.isGitFolder)) {
      if (!mayBeSandbox && !this.#gitDirs.has(gitDir)) this.#adopt(gitDir);
      this.#gitDirs.add(gitDir);
    }
    this.#hasOpenParts = false;
    // A root's `.git` may be a file. Elsewhere it is enough that the folder which such a file names is inspected.
    for (const top of mayBeSandbox || !this.#brief.isWritable ? [] : this.#brief.workspace) {
      const path = `${top}/.git`;
      if (!this.guards.has(path) && !entryAt(path)?.isDirectory()) this.#guard(path, { isReadOnly: true });
    }
    for (const gitDir of this.#gitDirs) await this.#inspect(gitDir, mayBeSandbox);
    for (const path of found.protected) this.#admit(path, mayBeSandbox);
    for (const [path, cover] of await coversFor([...found.hidden], this.#brief.searchPath)) {
      this.#guard(path, { isReadOnly: true, cover });
      // Hidden for the folder that it is in, it would come into view if that were renamed.
      if (!this.#isHidden(`${this.#topOf(path)}/${basename(path)}`)) this.#pinFoldersAbove(path);
    }
    this.#found = { hidden: new Set(), protected: new Set(), gitDirs: new Set() };
    return this.#notices.splice(0);
  }

  readonly #visit: Visitor = (path, name, entry) => {
    const { isWritable } = this.#brief;
    if (isWritable && repository.GIT_MARKS.has(name)) this.#found.gitDirs.add(dirname(path));
    const isHidden = this.#isHidden(path);
    if (!isHidden && !(isWritable && AGENT_NAMES.has(name))) return;
    // Packages ship such files, and a mount on one would keep a package manager from removing it.
    if (isWritable && path.includes("/node_modules/", this.#topOf(path)!.length)) return;

    const isProtected =
      AGENT_FILES.some((file) => path.endsWith(file)) || (AGENT_FOLDERS.has(name) && entry.isSymbolicLink());
    if (isWritable && isProtected) this.#found.protected.add(path);
    if (!isHidden || this.#isCovered(dirname(path))) return;
    const target = entry.isSymbolicLink() ? (realPath(path) ?? "") : path;
    if (target === path || (this.#isOurs(target) && entryAt(target)?.isFile())) {
      this.#found.hidden.add(target);
    }
  };

  #isCovered(path: string): boolean {
    const isItself = this.#found.hidden.has(path) || this.guards.get(path)?.cover !== undefined;
    return isItself || (path !== "/" && this.#isCovered(dirname(path)));
  }

  #topOf = (path: string): string | undefined => this.#brief.workspace.find((top) => isInside(path, top));
  #isOurs = (path: string): boolean => this.#topOf(path) !== undefined;

  #guard(path: string, pin: Pin): void {
    if (!this.#isOurs(path) || !entryAt(path) || (this.guards.get(path)?.cover && !pin.cover)) return;
    this.guards.set(path, { ...pin, folderId: idOf(dirname(path)) });
  }

  #pinFoldersAbove(path: string): void {
    if (!this.#brief.isWritable) return;
    for (
      let folder = dirname(path);
      folder !== "/" && this.#isOurs(dirname(folder));
      folder = dirname(folder)
    ) {
      if (!this.guards.has(folder)) this.#guard(folder, { isReadOnly: false });
    }
  }

  #addSingle(path: string): void {
    const steps = [...(routeOf(path)?.links ?? []).map(([link]) => link), realPath(path) ?? path];
    for (const step of steps.filter(this.#isOurs)) this.#single.add(step);
  }

  /** A protected path has appeared, or the user has replaced it. */
  #admit(path: string, mayBeSandbox: boolean): void {
    const content = repository.contentOf(path);
    const key = content && `${basename(dirname(path)).replace(/^[^.].*/s, "")}/${basename(path)}\0${content}`;
    if (mayBeSandbox && !this.guards.has(path)) {
      if (!key || !this.#known.has(key)) return void this.#setAside(path, "is protected");
    }
    if (key) this.#known.add(key);
    this.#guard(path, { isReadOnly: true });
    if (this.#single.has(path)) this.#pinFoldersAbove(path);
    if (!entryAt(path)?.isSymbolicLink()) return;
    const through = AGENT_FILES.filter((file) => dirname(file) === `/${basename(path)}`);
    this.#admitAll(through.length > 0 ? through.map((file) => dirname(path) + file) : [path]);
  }

  /** Protects what these paths lead to. What is there now is the user's. */
  #admitAll(paths: readonly string[]): void {
    const before = new Set(this.#single);
    for (const path of paths) this.#addSingle(path);
    for (const path of this.#single.difference(before)) this.#guard(path, { isReadOnly: true });
  }

  /** Takes a repository for the user's own. */
  #adopt(gitDir: string): void {
    for (const name of [...repository.CONFIGS, "hooks"]) this.#adoptPart(`${gitDir}/${name}`);
    const top = repository.linkedTopOf(gitDir);
    if (top !== undefined && !this.#isOurs(top)) {
      // Seen from inside it is gone, and `git worktree prune` would erase its HEAD and its index.
      this.#guard(gitDir, { isReadOnly: true });
    } else if (basename(gitDir) === ".git") this.#guard(gitDir, { isReadOnly: false });
    // One inside the workspace stays free for `git worktree remove`, and is inspected instead.
    if (top !== undefined && this.#isOurs(top) && !this.#brief.workspace.includes(top)) return;
    for (const name of ["commondir", "gitdir"]) this.#adoptPart(`${gitDir}/${name}`);
  }

  #adoptPart(path: string): void {
    this.#guard(path, { isReadOnly: true });
    if (entryAt(path)?.isSymbolicLink()) this.#admitAll([path]);
    if (basename(path) === "config") this.#admitAll(repository.pathsNamedBy(dirname(path)));
  }

  /** Looks at the parts of a repository that no mount guards. */
  async #inspect(gitDir: string, mayBeSandbox: boolean): Promise<void> {
    if (!entryAt(gitDir)?.isDirectory()) return void this.#gitDirs.delete(gitDir);
    for (const name of ["commondir", ...repository.CONFIGS, "hooks"]) {
      const path = `${gitDir}/${name}`;
      if (this.guards.has(path) || !entryAt(path)) continue;
      this.#hasOpenParts = true;
      if (name === "commondir") {
        if (repository.hasSoundCommonDir(gitDir)) continue;
        const sound = repository.isLinked(gitDir) ? Buffer.from("../..\n") : undefined;
        this.#setAside(path, "would lead git to another config", sound);
      } else if (name === "hooks") {
        for (const hook of repository.activeHooks(gitDir)) {
          if (mayBeSandbox) this.#setAside(hook, "would be run by git");
          else this.#adoptPart(path);
        }
      } else await this.#clearConfig(path, mayBeSandbox);
    }
  }

  async #clearConfig(path: string, mayBeSandbox: boolean): Promise<void> {
    const stdin = repository.contentOf(path);
    if (stdin && stdin.toString("latin1") === this.#cleared.get(path)) return;
    if (!mayBeSandbox) return this.#adoptPart(path);

    const { searchPath } = this.#brief;
    const args = ["config", "--file", "-", "--no-includes", "--list", "-z"];
    const listing = stdin && (await askGit(args, { searchPath, stdin }));
    if (!listing) return void this.#setAside(path, "is a git config that cannot be read");
    const { kept = [], removed } = Object.groupBy(repository.settingsIn(listing.toString()), (setting) =>
      repository.isHarmless(setting, dirname(path), this.#isOurs) ? "kept" : "removed",
    );
    const text = removed ? Buffer.from(repository.configText(kept)) : stdin;
    this.#cleared.set(path, text.toString("latin1"));
    if (!removed) return;
    const names = [...new Set(removed.map(([name]) => name))].slice(0, 5).join(", ");
    this.#setAside(path, `sets ${names}, which git outside the sandbox would obey`, text);
  }

  /** Renames a file, and so loses nothing if it was the user's after all. */
  #setAside(path: string, why: string, replacement?: Buffer): void {
    const suffix = entryAt(path + SET_ASIDE) ? `.${crypto.randomUUID().slice(0, 8)}${SET_ASIDE}` : SET_ASIDE;
    try {
      withFixedFolder(path, (fixed) => {
        renameAnew(fixed, fixed + suffix);
        if (replacement) writeFileSync(fixed, replacement, { flag: "wx" });
      });
      const rest = replacement ? ", and a harmless one was put in its place" : "";
      this.#notices.push(`${path} ${why}, so it was renamed to ${basename(path)}${suffix}${rest}`);
    } catch (error) {
      const { code } = error as ErrnoException;
      if (code !== "ENOENT") {
        this.#notices.push(`${path} ${why}, and could not be renamed (${code}); remove it`);
      }
    }
  }
}
