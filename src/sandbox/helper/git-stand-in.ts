// A stand-in for a repository's data folder, for git to take as GIT_COMMON_DIR. Its config is a copy that git may
// write, and every other entry is a link to the real one.
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, resolve } from "node:path";

import { expandHome, listFolder, type Repository, settingsOf, statOf } from "../../policy/internal.js";

/** A hook that uses git in another repository must not be led to this one. */
const hookFor = (real: string): string =>
  `#!/bin/sh\nunset GIT_COMMON_DIR\nexec '${real.replaceAll("'", String.raw`'\''`)}' "$@"\n`;

const textAt = (path: string): string => (statOf(path)?.isFile() ? readFileSync(path, "utf8") : "");

export class StandIn implements Disposable {
  readonly folder = mkdtempSync(`${process.env["TMPDIR"]}/git-`);
  /** In Latin-1, which keeps every byte as it is. */
  readonly configBefore: string;
  readonly #repository: Repository;
  readonly #real: string;
  readonly #own = `${this.folder}/safespawn`;
  readonly #linked = new Set<string>();
  /** What the copy has beyond the real config. */
  #addition = "";

  constructor(repository: Repository) {
    [this.#repository, this.#real] = [repository, repository.commonDir];
    this.configBefore = readFileSync(`${this.#real}/config`, "latin1");
  }

  /** Throws if scratch space is full. */
  fill(runsHooks: boolean): void {
    const real = this.#real;
    if (runsHooks) this.#wrapHooks(this.#repository);
    writeFileSync(`${this.folder}/config`, this.configBefore + this.#addition, "latin1");
    for (const name of readdirSync(real)) {
      if (name === "config" || name === "safespawn") continue;
      symlinkSync(`${real}/${name}`, `${this.folder}/${name}`);
      this.#linked.add(name);
    }
  }

  get config(): string {
    return readFileSync(`${this.folder}/config`, "latin1").replace(this.#addition, "");
  }

  /** Does to the real folder what git did here: it makes entries, and replaces or removes links such as HEAD. */
  [Symbol.dispose](): void {
    rmSync(this.#own, { recursive: true, force: true });
    const entries = listFolder(this.folder);
    for (const entry of entries) {
      const { name } = entry;
      if (entry.isSymbolicLink() || name.startsWith("config")) continue;
      const real = `${this.#real}/${name}`;
      // Not by way of git's own `.lock`, which another git may hold by now.
      const copy = this.#linked.has(name) ? `${real}.${basename(this.folder)}` : real;
      cpSync(`${this.folder}/${name}`, copy, { recursive: true, force: false });
      if (copy !== real) renameSync(copy, real);
    }
    // `--unshallow` removes this one. No other is taken for removed, since a command may have emptied scratch space.
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    if (this.#linked.has("shallow") && !has("shallow") && has("config")) {
      rmSync(`${this.#real}/shallow`, { force: true });
    }
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** A new work tree's `.git` file says where its data is, by way of this folder. */
  redirectWorktrees(): void {
    for (const { name } of listFolder(`${this.#real}/worktrees`)) {
      const pointer = resolve(
        this.#real,
        "worktrees",
        name,
        textAt(`${this.#real}/worktrees/${name}/gitdir`).trim(),
      );
      if (!textAt(pointer).startsWith(`gitdir: ${this.folder}/`)) continue;
      writeFileSync(pointer, `gitdir: ${this.#real}/worktrees/${name}\n`);
    }
  }

  #wrapHooks(repository: Repository): void {
    const setting = settingsOf(repository)?.findLast(({ name }) => name === "core.hookspath");
    const hooks = setting ? resolve(repository.top, expandHome(setting.value)) : `${this.#real}/hooks`;
    const names = listFolder(hooks).flatMap(({ name }) =>
      !name.includes(".") && (statOf(`${hooks}/${name}`)?.mode ?? 0) & 0o111 ? name : [],
    );
    if (names.length === 0) return;
    mkdirSync(this.#own);
    for (const name of names) {
      writeFileSync(`${this.#own}/${name}`, hookFor(`${hooks}/${name}`), { mode: 0o755 });
    }
    // In a section of its own, to which git adds nothing.
    writeFileSync(`${this.#own}/.config`, `[core]\n\thooksPath = ${this.#own}\n`);
    this.#addition = `\n[include]\n\tpath = ${this.#own}/.config\n`;
  }
}
