import { hostSearchPath } from "../core/find.js";
import { environment } from "../core/safe-spawn.js";
import { assertShape, objectOf, shape } from "../core/shape.js";
import type { SpawnOptions, SpawnResult } from "../core/types.js";
import { TEXT, validate } from "../core/validate.js";
import { readCommand } from "./command.js";
import { type Capability, POLICY_SHAPE, type PolicyConfig } from "./config.js";
import { type Decision, refusal } from "./decision.js";
import { MINIMAL_NAMES } from "./environment.js";
import { expandHome, guardedPaths } from "./guarded.js";
import { judge } from "./judge.js";
import { isInside, realPath } from "./paths.js";
import { Rules } from "./rules.js";
import { spawnJudged } from "./spawn.js";

/** With no config: read-only, inside the current folder. */
export function definePolicy(config: PolicyConfig = {}): Policy {
  return new Policy(config);
}

export const POLICY = shape<Policy>(
  "a policy from definePolicy or loadPolicy",
  (value) => value instanceof Policy,
);
const CHECK_OPTIONS = objectOf<{ cwd?: string }>({ cwd: TEXT });

export class Policy {
  /** A copy of the config, with the defaults filled in and the roots resolved. */
  readonly config: Readonly<PolicyConfig & { capabilities: readonly Capability[]; roots: readonly string[] }>;
  /** @internal */
  readonly rules: Rules;
  /** @internal Commands may write files but not run them. */
  readonly distrustsFolders: boolean;
  #guarded: readonly string[] | undefined;
  #searchPath: { from: string | undefined; folders: string[] } | undefined;

  constructor(config: PolicyConfig) {
    assertShape(config, POLICY_SHAPE, "The policy");
    const {
      capabilities = ["read"],
      roots = ["."],
      ...rest
    } = JSON.parse(JSON.stringify(config)) as PolicyConfig;
    const resolved = roots.map((root) => {
      const path = realPath(expandHome(root));
      if (path === undefined) throw new TypeError(`The root ${JSON.stringify(root)} cannot be resolved`);
      return path;
    });
    this.config = { capabilities, roots: resolved, ...rest };
    this.rules = new Rules(this.config);
    this.distrustsFolders =
      !this.grants("exec") && (this.grants("write") || this.rules.allow.some(vouchesForWriting));
  }

  /** Judges an argv. It starts nothing. */
  check(argv: readonly string[], options: { cwd?: string | undefined } = {}): Decision {
    validate(options, CHECK_OPTIONS);
    if (!Array.isArray(argv) || argv.findIndex((word) => typeof word !== "string") >= 0) {
      throw new TypeError("The argv must be an array of strings");
    }
    if (!argv[0]) return refusal("command", "", "is not the name of a program");
    const broken = argv.find((word) => word.includes("\0"));
    if (broken !== undefined) return refusal("value", broken, "holds a NUL, which no argument can");
    return judge(this, argv, { cwd: options.cwd ?? process.cwd() }).decision;
  }

  /** Like `safeSpawn`, with the policy's environment. A refusal is a `PolicyError`. */
  spawn(options: SpawnOptions): Promise<SpawnResult> {
    return spawnJudged(this, options);
  }

  /** @internal */
  grants(capability: Capability): boolean {
    return this.config.capabilities.includes(capability);
  }

  /** @internal */
  reaches(path: string): boolean {
    return this.config.roots.some((root) => isInside(path, root));
  }

  /** @internal What only `exec` may write. */
  get guarded(): readonly string[] {
    return (this.#guarded ??= this.grants("exec")
      ? []
      : guardedPaths().filter(
          (path) =>
            this.reaches(path) && !this.config.roots.some((root) => root !== path && isInside(root, path)),
        ));
  }

  /** @internal Whether a command that needs no `exec` could have put a program here. */
  letsCommandsPlant(path: string): boolean {
    if (!this.distrustsFolders) return false;
    const real = realPath(path);
    const isWritable = (each: string): boolean =>
      this.reaches(each) && !this.guarded.some((guarded) => isInside(each, guarded));
    return real === undefined || isWritable(path) || isWritable(real);
  }

  /** @internal */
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

  /** @internal The variables that commands get. */
  environment(): Record<string, string> {
    const visible = this.grants("env")
      ? { ...process.env }
      : environment([...MINIMAL_NAMES, ...(this.config.env ?? [])]);
    const env = visible as Record<string, string>;
    // It would make programs read their argv differently from the catalogue.
    delete env["POSIXLY_CORRECT"];
    env["PATH"] = this.searchPath.join(":") || "/dev/null";
    return env;
  }
}

function vouchesForWriting(prefix: readonly string[]): boolean {
  const { entries, options } = readCommand(prefix[0]!, prefix);
  const writes = [entries.at(-1)?.needs, ...options.flatMap(({ spec }) => [spec?.needs, spec?.role])];
  return writes.includes("write");
}
