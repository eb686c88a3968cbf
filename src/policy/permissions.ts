// A config, made ready for the questions that the judge asks of it.
import { basename, resolve } from "node:path";

import { hostSearchPath } from "../core/find.js";
import { environment } from "../core/safe-spawn.js";
import { assertShape } from "../core/shape.js";
import type { OptionTable } from "./argv/notation.js";
import { readCommand } from "./catalogue/command.js";
import { entryFor, entryForForm } from "./catalogue/index.js";
import { POLICY_SHAPE, type PolicyConfig } from "./config/config.js";
import { catalogueOf } from "./config/programs.js";
import { Rules } from "./config/rules.js";
import type { Capability } from "./decision.js";
import { type Bounds, type Catalogue, lookUp, type ParsedCommand } from "./entry.js";
import { MINIMAL_NAMES, UNATTENDED } from "./environment.js";
import { Hosts } from "./hosts.js";
import type { Passage } from "./passage.js";
import { HiddenFiles } from "./paths/hidden.js";
import { expandHome } from "./paths/home.js";
import { protectedPaths } from "./paths/protected.js";
import { foldCase, isInside, realPath } from "./paths/resolve.js";

/** What a sandbox adds to the roots. The kernel bounds these places, so the check need not. */
export interface Confinement {
  readable: readonly string[];
  /** Private to the sandbox, so writing there needs no capability. The longest match of the two lists decides. */
  scratch: readonly string[];
  /** Folders within those that only stand in for the host's, such as the parent of a root. They count as outside. */
  absent?: readonly string[] | undefined;
  /** The loopback addresses are the sandbox's own. */
  hasOwnLoopback: boolean;
}

/** What is known of a policy beyond its config. */
export interface Surroundings {
  /** The resolved path of the file that it was loaded from. */
  file?: string | undefined;
  confinement?: Confinement | undefined;
  /** Set for every command, such as the address of a proxy. */
  variables?: Readonly<Record<string, string>> | undefined;
  /** Where programs keep temporary files of their own, while Landlock closes the usual folder to them. */
  temporaryFolder?: string | undefined;
  passage?: Passage | undefined;
}

export class Permissions implements Bounds {
  /** A frozen copy of the config, with the defaults filled in and the roots resolved. */
  readonly config: Readonly<PolicyConfig & { capabilities: readonly Capability[]; roots: readonly string[] }>;
  /** @internal The roots as they were given, made absolute with their links left in. */
  readonly rootNames: readonly string[];
  /** @internal */
  readonly surroundings: Readonly<Surroundings>;
  /** @internal */
  readonly rules: Rules;
  /** @internal */
  readonly hidden: HiddenFiles;
  /** @internal */
  readonly hosts: Hosts | undefined;
  /** @internal */
  readonly distrustsFolders: boolean;
  /** @internal The entries of `config.programs`. */
  readonly programs: Catalogue;
  #protectedPaths: readonly string[] | undefined;
  #searchPath: { from: string | undefined; folders: string[] } | undefined;

  constructor(config: PolicyConfig, surroundings: Surroundings = {}) {
    assertShape(config, POLICY_SHAPE, "The policy");
    const { capabilities = ["read"], roots = ["."], ...rest } = config;
    const resolved = roots.map((root) => {
      const path = realPath(expandHome(root));
      if (path === undefined) throw new TypeError(`The root ${JSON.stringify(root)} cannot be resolved`);
      return path;
    });
    this.config = frozenCopy({ capabilities, roots: resolved, ...rest });
    this.rootNames = roots.map((root) => resolve(expandHome(root)));
    this.surroundings = surroundings;
    this.rules = new Rules(this.config);
    this.hidden = new HiddenFiles(this.config.roots, !this.grants("env"), this.config.hide);
    this.hosts = this.config.hosts && new Hosts(this.config.hosts);
    this.programs = catalogueOf(this.config.programs ?? {});
    this.distrustsFolders =
      !this.grants("exec") &&
      (this.grants("write") || this.rules.allow.some((prefix) => writes(this.read(prefix))));
    Object.freeze(this);
  }

  /** @internal Reads an argv as its program would. `learned` adds options, such as those of its help text. */
  read(argv: readonly string[], learned?: OptionTable): ParsedCommand {
    const name = basename(argv[0]!);
    const entry =
      lookUp(this.programs, name) ??
      entryFor(name) ??
      (this.grants("exec") ? undefined : entryForForm(name, argv));
    return readCommand(name, argv, learned, entry);
  }

  /** @internal */
  grants(capability: Capability): boolean {
    return this.config.capabilities.includes(capability);
  }

  /** @internal */
  reaches(path: string): boolean {
    return this.config.roots.some((root) => isInside(path, root));
  }

  /** @internal */
  get hasOwnLoopback(): boolean {
    return this.surroundings.confinement?.hasOwnLoopback === true;
  }

  /** @internal */
  mountOf(path: string): "readable" | "scratch" | undefined {
    const { confinement } = this.surroundings;
    if (!confinement || this.reaches(path)) return undefined;
    const depthIn = (folders: readonly string[]): number =>
      Math.max(0, ...folders.filter((folder) => isInside(path, folder)).map(({ length }) => length));
    const [readable, scratch] = [depthIn(confinement.readable), depthIn(confinement.scratch)];
    if (depthIn(confinement.absent ?? []) > Math.max(readable, scratch)) return undefined;
    return scratch > readable ? "scratch" : readable > 0 ? "readable" : undefined;
  }

  /** @internal What only `exec` may write, with its case folded. */
  get protectedPaths(): readonly string[] {
    return (this.#protectedPaths ??= this.grants("exec")
      ? []
      : protectedPaths(this.surroundings.file)
          .filter(
            (path) =>
              this.reaches(path) && !this.config.roots.some((root) => root !== path && isInside(root, path)),
          )
          .map(foldCase));
  }

  /** @internal */
  letsCommandsPlant(path: string): boolean {
    if (!this.distrustsFolders) return false;
    const real = realPath(path);
    const isWritable = (each: string): boolean =>
      this.reaches(each) && !this.protectedPaths.some((path) => isInside(foldCase(each), path));
    return real === undefined || isWritable(path) || isWritable(real);
  }

  /** @internal The folders in which a bare name is looked up. */
  get searchPath(): readonly string[] {
    const from = process.env["PATH"];
    if (this.#searchPath?.from === from && this.#searchPath) return this.#searchPath.folders;
    const folders = hostSearchPath().filter((folder) => !this.letsCommandsPlant(folder));
    // A dependency's `ls` is not the one that the catalogue describes, so those folders go last.
    const rank = (folder: string): number => Number(folder.includes("/node_modules/"));
    if (!this.grants("exec")) folders.sort((a, b) => rank(a) - rank(b));
    this.#searchPath = { from, folders };
    return folders;
  }

  /** @internal */
  environment(): Record<string, string> {
    const visible = this.grants("env")
      ? { ...process.env }
      : environment([...MINIMAL_NAMES, ...(this.config.env ?? [])]);
    const env = visible as Record<string, string>;
    // It would make programs read their argv differently from the catalogue.
    delete env["POSIXLY_CORRECT"];
    env["PATH"] = this.searchPath.join(":") || "/dev/null";
    // The catalogue's own commands start no editor.
    if (this.grants("exec") || this.rules.allow.length > 0) {
      for (const [name, value] of Object.entries(UNATTENDED)) {
        if (!this.config.env?.includes(name)) env[name] = value;
      }
    }
    return Object.assign(env, this.surroundings.variables);
  }
}

const writes = ({ entries, options }: ParsedCommand): boolean =>
  [entries.at(-1)?.needs, ...options.flatMap(({ spec }) => [spec?.needs, spec?.role])].includes("write");

const frozenCopy = <Value>(value: Value): Value =>
  JSON.parse(JSON.stringify(value), (_, part) => Object.freeze(part));
