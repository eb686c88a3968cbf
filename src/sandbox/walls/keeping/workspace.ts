// Follows the changes in the workspace, and hands each to the part that guards such files.
import { isInside, type Policy } from "../../../policy/internal.js";
import { entryAt } from "../kernel.js";
import { AgentFiles } from "./agent-files.js";
import { BlindSpots } from "./blind-spots.js";
import { Guards } from "./guards.js";
import { Covers } from "./hidden.js";
import { Repositories } from "./repositories.js";
import { Tree, type Visitor } from "./tree.js";

export interface Brief {
  workspace: readonly string[];
  isWritable: boolean;
  /** Read-only folders, which may be vast and so are searched only once. */
  lent: readonly string[];
  /** Single files to protect, whether or not they exist. */
  protect: readonly string[];
  /** Where to find git. */
  searchPath: readonly string[];
  inotify: number | undefined;
}

/**
 * When something may change that inotify would not announce: always where there are too few watches, and while
 * processes are left if one of them could have mapped a file that has no mount, such as a new repository's config.
 */
export type Polling = "always" | "if lingering" | "never";

export class Workspace {
  readonly guards: Guards;
  readonly #tree: Tree;
  readonly #repositories: Repositories;
  readonly #agentFiles: AgentFiles;
  readonly #covers: Covers;
  readonly #blindSpots: BlindSpots;

  constructor(
    { workspace, isWritable, lent, protect, searchPath, inotify }: Brief,
    hidden: Policy["hidden"],
  ) {
    const isHidden = (path: string): boolean => hidden.has(path);
    const guards = (this.guards = new Guards(workspace));
    // Packages ship such files, and a mount on one would keep a package manager from removing it.
    const isPackaged = (path: string): boolean =>
      isWritable && path.includes("/node_modules/", guards.topOf(path)?.length);
    const visit: Visitor = (path, name, entry) => {
      guards.renew(path);
      if (isWritable) this.#repositories.notice(path, name);
      if (isWritable && entry.isDirectory()) this.#blindSpots.notice(path, name);
      if (isWritable && AgentFiles.mayBe(name) && !isPackaged(path)) {
        this.#agentFiles.notice(path, entry.isSymbolicLink());
      }
      if ((isHidden(path) || this.#covers.bare.has(path)) && !isPackaged(path)) {
        this.#covers.notice(path, entry.isSymbolicLink());
      }
    };
    const tops = workspace.filter((top) => !workspace.some((other) => other !== top && isInside(top, other)));
    this.#tree = new Tree(tops, inotify, visit);
    this.#repositories = new Repositories(guards, searchPath, this.#tree.watchFile);
    this.#agentFiles = new AgentFiles(guards, this.#tree.watchFile);
    this.#covers = new Covers(guards, isHidden, searchPath);
    this.#blindSpots = new BlindSpots(guards);
    if (isWritable) for (const path of protect) guards.reserve(path);
    // A hidden folder that is lent by name is meant to be seen.
    for (const folder of lent.filter((path) => !isHidden(path))) {
      for (const path of hidden.below(folder)) {
        this.#covers.notice(path, entryAt(path)?.isSymbolicLink() ?? false);
      }
    }
  }

  get polling(): Polling {
    if (this.#tree.needsPolling) return "always";
    return this.#repositories.hasOpenParts || this.#agentFiles.hasOpenParts ? "if lingering" : "never";
  }

  /** Takes in what has changed, which is the user's doing unless it `mayBeSandbox`. Gives what to report. */
  async sweep(mayBeSandbox: boolean): Promise<string[]> {
    this.guards.dropStale();
    do this.#tree.update();
    while (this.#blindSpots.update(mayBeSandbox));
    await this.#repositories.update(mayBeSandbox);
    this.#agentFiles.update(mayBeSandbox);
    for (const path of await this.#covers.update(mayBeSandbox)) this.#tree.watchFile(path);
    return this.guards.notices.splice(0);
  }
}
