// Keeps commands from making the user's git run a program. The user's repositories get mounts. Those that commands
// make stay free to change and remove, and are inspected after each call.
import { basename, dirname } from "node:path";

import { askGit } from "../git.js";
import { entryAt } from "../kernel.js";
import * as repository from "../repository.js";
import type { Guards } from "./guards.js";

const CONFIGS = ["config", "config.worktree"];
/** A folder can become git's when one of these appears in it. */
const MARKS = new Set(["HEAD", "objects", "refs", "commondir"]);

/** `git init` keeps the hooks and the config of a `.git` that is not yet complete. */
const counts = (folder: string): boolean =>
  entryAt(folder)?.isDirectory() === true && (basename(folder) === ".git" || repository.isGitFolder(folder));

export class Repositories {
  /** Whether any of them has a part with no mount. */
  hasOpenParts = false;
  readonly #guards: Guards;
  readonly #searchPath: readonly string[];
  readonly #watchFile: (path: string) => void;
  readonly #known = new Set<string>();
  readonly #candidates = new Set<string>();
  readonly #replacedConfigs = new Set<string>();
  /** The configs with no mount, each with the text that was found harmless. */
  readonly #cleared = new Map<string, string>();

  constructor(guards: Guards, searchPath: readonly string[], watchFile: (path: string) => void) {
    [this.#guards, this.#searchPath, this.#watchFile] = [guards, searchPath, watchFile];
  }

  notice(path: string, name: string): void {
    if (name === ".git") this.#candidates.add(path);
    else if (MARKS.has(name)) this.#candidates.add(dirname(path));
    else if (name === "config" && this.#guards.has(path)) this.#replacedConfigs.add(path);
  }

  async update(mayBeSandbox: boolean): Promise<void> {
    for (const path of this.#candidates) {
      // Any other `.git` file may change, since the folder that it names is inspected for itself.
      const isRootPointer = this.#guards.workspace.includes(dirname(path)) && basename(path) === ".git";
      if (counts(path)) {
        if (!mayBeSandbox && !this.#known.has(path)) this.#adopt(path);
        this.#known.add(path);
      } else if (isRootPointer && !mayBeSandbox) this.#guards.add(path);
    }
    for (const path of this.#replacedConfigs) this.#adoptPart(path);
    this.#candidates.clear();
    this.#replacedConfigs.clear();

    this.hasOpenParts = false;
    for (const gitDir of this.#known) {
      if (counts(gitDir)) await this.#inspect(gitDir, mayBeSandbox);
      else this.#known.delete(gitDir);
    }
  }

  /** Takes a repository for the user's own. */
  #adopt(gitDir: string): void {
    const guards = this.#guards;
    for (const name of [...CONFIGS, "hooks"]) this.#adoptPart(`${gitDir}/${name}`);
    const top = repository.linkedTopOf(gitDir);
    // Seen from inside such a worktree is gone, and `git worktree prune` would erase its HEAD and its index.
    if (top !== undefined && !guards.isOurs(top)) guards.add(gitDir);
    else if (basename(gitDir) === ".git") guards.add(gitDir, { isReadOnly: false });
    // One that lies inside a root stays free for `git worktree remove`.
    if (top !== undefined && guards.isOurs(top) && !guards.workspace.includes(top)) return;
    for (const name of ["commondir", "gitdir"]) this.#adoptPart(`${gitDir}/${name}`);
  }

  #adoptPart(path: string): void {
    this.#guards.add(path);
    if (entryAt(path)?.isSymbolicLink()) this.#guards.reserve(path);
    if (basename(path) !== "config") return;
    for (const named of repository.pathsNamedBy(dirname(path))) this.#guards.reserve(named);
  }

  async #inspect(gitDir: string, mayBeSandbox: boolean): Promise<void> {
    for (const name of ["commondir", ...CONFIGS, "hooks"]) {
      const path = `${gitDir}/${name}`;
      if (this.#guards.has(path) || !entryAt(path)) continue;
      if (name !== "commondir" && this.#guards.wasReadOnly(path)) {
        this.#adoptPart(path);
        continue;
      }
      this.hasOpenParts = true;
      this.#watchFile(path);
      if (name === "commondir") this.#inspectCommonDir(gitDir);
      else if (name === "hooks") this.#inspectHooks(gitDir, mayBeSandbox);
      else await this.#inspectConfig(path, mayBeSandbox);
    }
  }

  #inspectCommonDir(gitDir: string): void {
    if (repository.hasSoundCommonDir(gitDir)) return;
    const sound = repository.isLinked(gitDir) ? Buffer.from("../..\n") : undefined;
    this.#guards.setAside(`${gitDir}/commondir`, "would lead git to another config", sound);
  }

  #inspectHooks(gitDir: string, mayBeSandbox: boolean): void {
    for (const hook of repository.activeHooks(gitDir)) {
      if (mayBeSandbox) this.#guards.setAside(hook, "would be run by git");
      else this.#adoptPart(`${gitDir}/hooks`);
    }
  }

  async #inspectConfig(path: string, mayBeSandbox: boolean): Promise<void> {
    const stdin = repository.contentOf(path);
    if (stdin && stdin.toString("latin1") === this.#cleared.get(path)) return;
    if (!mayBeSandbox) return this.#adoptPart(path);

    const args = ["config", "--file", "-", "--no-includes", "--list", "-z"];
    const listing = stdin && (await askGit(args, { searchPath: this.#searchPath, stdin }));
    if (!listing) return this.#guards.setAside(path, "is a git config that cannot be read");
    const { kept = [], removed } = Object.groupBy(repository.settingsIn(listing.toString()), (setting) =>
      repository.isHarmless(setting, dirname(path), this.#guards.isOurs) ? "kept" : "removed",
    );
    const text = removed ? Buffer.from(repository.configText(kept)) : stdin;
    this.#cleared.set(path, text.toString("latin1"));
    if (!removed) return;
    const names = [...new Set(removed.map(([name]) => name))].slice(0, 5).join(", ");
    this.#guards.setAside(path, `sets ${names}, which git outside the sandbox would obey`, text);
  }
}
