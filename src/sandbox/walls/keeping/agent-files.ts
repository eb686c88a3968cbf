// Protects the files that set an agent's own limits, or name programs for it to start.
import { basename, dirname } from "node:path";

import { CryptoHasher } from "bun";

import { listFolder } from "../../../policy/internal.js";
import { entryAt } from "../kernel.js";
import { contentOf } from "../repository.js";
import type { Guards } from "./guards.js";

/** They count in any folder. */
const FILES =
  `.mcp.json .claude.json .claude/settings.json .claude/settings.local.json .claude/hooks .codex/config.toml
  .cursor/mcp.json .cursor/cli.json .cursor/hooks.json .gemini/settings.json .vscode/mcp.json opencode.json`.split(
    /\s+/,
  );
const NAMES = new Set(FILES.flatMap((file) => file.split("/")));

const kindOf = (path: string): string | undefined => FILES.find((file) => path.endsWith(`/${file}`));
const filesThrough = (link: string): string[] => FILES.filter((file) => dirname(file) === basename(link));

/** The same for a file or folder of the same content. Undefined where that cannot be told. */
function digestOf(path: string, beforeReading: (path: string) => void): string | undefined {
  beforeReading(path);
  const isFolder = entryAt(path)?.isDirectory();
  const names = isFolder ? listFolder(path).map(({ name }) => name) : [];
  const parts = isFolder
    ? names.sort().flatMap((name) => [name, digestOf(`${path}/${name}`, beforeReading)])
    : [contentOf(path)];
  return parts.includes(undefined) ? undefined : CryptoHasher.hash("sha256", JSON.stringify(parts), "hex");
}

export class AgentFiles {
  readonly #guards: Guards;
  readonly #watchFile: (path: string) => void;
  readonly #found = new Set<string>();
  /** The user's own, by kind and content. */
  readonly #originals = new Set<string>();
  /** What commands copied from those, as into a new worktree. A mount would keep them from removing it. */
  readonly #copies = new Set<string>();

  constructor(guards: Guards, watchFile: (path: string) => void) {
    [this.#guards, this.#watchFile] = [guards, watchFile];
  }

  get hasOpenParts(): boolean {
    return this.#copies.size > 0;
  }

  static mayBe(name: string): boolean {
    return NAMES.has(name);
  }

  notice(path: string, isLink: boolean): void {
    if (kindOf(path) || (isLink && filesThrough(path).length > 0)) this.#found.add(path);
  }

  update(mayBeSandbox: boolean): void {
    const guards = this.#guards;
    const reserved = [...guards.reserved].filter((path) => !guards.has(path));
    const paths = new Set([...this.#found, ...this.#copies, ...reserved]);
    this.#found.clear();
    for (const path of paths) {
      const wasCopy = this.#copies.delete(path);
      if (!entryAt(path)) continue;
      const digest = kindOf(path) && digestOf(path, this.#watchFile);
      const key = digest && `${kindOf(path)} ${digest}`;
      const isCopy = key && this.#originals.has(key);
      if (guards.wasReadOnly(path) || (!mayBeSandbox && !(wasCopy && isCopy))) {
        if (key) this.#originals.add(key);
        this.#adopt(path);
      } else if (isCopy) this.#copies.add(path);
      else guards.setAside(path, "is protected");
    }
  }

  #adopt(path: string): void {
    this.#guards.add(path);
    this.#guards.ignore(path);
    if (this.#guards.reserved.has(path)) this.#guards.pinFoldersAbove(path);
    if (!entryAt(path)?.isSymbolicLink()) return;
    const ends = kindOf(path) ? [path] : filesThrough(path).map((file) => `${dirname(path)}/${file}`);
    for (const end of ends) this.#guards.reserve(end);
  }
}
