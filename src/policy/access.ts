import type { Role } from "./argv.js";
import type { Capability } from "./config.js";
import { quote, refusal, type RefusalCode, type Remedy, UNKNOWN } from "./decision.js";
import { DISK_DEVICE } from "./destructive.js";
import { isInside, parentOf, statOf } from "./paths.js";
import type { Verdict } from "./verdict.js";

const READABLE_STREAM = /^\/dev\/(null|zero|u?random|stdin|stdout|stderr|fd\/\d+)$/;
/** Opening /dev/stdin for writing would reopen whatever file it was redirected from. */
const WRITABLE_STREAM = /^\/dev\/(null|stdout|stderr|fd\/[12])$/;
const ENVIRONMENT_FILE = /^\/proc\/(kcore|\d+\/(task\/\d+\/)?(environ|mem))$/;
const ABOVE_ENVIRONMENT_FILE = /^\/(proc(\/\d+(\/task(\/\d+)?)?)?)?$/;
export const GIT_FOLDER = /\/\.git(\/|$)/i;

/** Holds what one actor, a command or a redirect, does against the capabilities and the roots. */
export class Access {
  readonly verdict: Verdict;
  /** Resolved. Undefined when it is not known yet. */
  cwd: string | undefined;
  /** Named in refusals. */
  protected actor: string;
  /** The capabilities that an allow rule stands in for. */
  protected waived: readonly string[] = [];

  constructor(verdict: Verdict, actor: string, cwd: string | undefined) {
    this.verdict = verdict;
    this.actor = actor;
    this.cwd = cwd;
  }

  grants(capability: Capability): boolean {
    return this.verdict.policy.grants(capability) || this.waived.includes(capability);
  }

  refuse(code: RefusalCode, word: string, predicate: string, remedy?: Remedy): void {
    if (!this.verdict.refusal) this.verdict.refuse(refusal(code, word, predicate, remedy));
  }

  forbid(word: string, predicate: string): void {
    this.verdict.refuse(refusal("destructive", word, `${predicate}, whatever the policy grants`), true);
  }

  need(capability: Capability, word: string, doing = ""): void {
    if (this.grants(capability)) return;
    this.refuse("capability", word, `${doing}needs the "${capability}" capability`, { capability });
  }

  /** For what the policy cannot see through, and only `exec` allows. */
  unclear(code: RefusalCode, word: string, why: string, hint?: string): void {
    if (this.verdict.policy.grants("exec")) return;
    const predicate = `${why}, so it needs the "exec" capability${hint ? `; ${hint}` : ""}`;
    this.refuse(code, word, predicate, { capability: "exec" });
  }

  /** Undefined when the path is not known yet, or cannot be followed. */
  resolve(word: string, followLast = true): string | undefined {
    if (word.includes(UNKNOWN) || (this.cwd === undefined && !word.startsWith("/"))) return undefined;
    return this.verdict.resolver.resolve(word, this.cwd ?? "/", followLast);
  }

  /** Checks one use of a path, and gives the resolved path where it is known and inside the roots. */
  path(role: Role, word: string): string | undefined {
    const writes = role === "write" || role === "remove";
    if (
      role === "text" ||
      (role === "write" ? WRITABLE_STREAM.test(word) : !writes && READABLE_STREAM.test(word))
    ) {
      return undefined;
    }
    const path = this.resolve(word, role !== "remove");
    if (writes && (DISK_DEVICE.test(word) || DISK_DEVICE.test(path ?? ""))) {
      this.forbid(word, "is a disk device, which may never be written");
    }
    const capability = writes ? "write" : "read";
    if (role !== "chdir" && !this.grants(capability)) {
      this.need(capability, word, `would be ${writes ? "written" : "read"} by ${quote(this.actor)}, which `);
    }
    const inside = this.#locate(word, path);
    if (role === "chdir") return (this.cwd = inside);
    if (inside === undefined) return undefined;
    if (writes) this.#checkWritable(word, inside, role === "remove");
    // A move to another file system is a copy.
    const reachesBelow = role === "tree" || role === "remove";
    if (ENVIRONMENT_FILE.test(inside) || (reachesBelow && ABOVE_ENVIRONMENT_FILE.test(inside))) {
      this.need("env", word, "holds the environment of processes, so reading it ");
    }
    return inside;
  }

  #locate(word: string, path: string | undefined): string | undefined {
    const { policy } = this.verdict;
    if (path !== undefined) {
      if (policy.reaches(path)) return path;
      this.outside(word, path);
    } else if (word.includes(UNKNOWN)) {
      // What is known of the path may already lead away from every root.
      const known = word.slice(0, word.lastIndexOf("/", word.indexOf(UNKNOWN)) + 1);
      const folder = this.resolve(known);
      if (folder && !policy.reaches(folder) && !policy.config.roots.some((root) => isInside(root, folder))) {
        this.outside(word, folder);
      }
    } else if (this.cwd !== undefined || word.startsWith("/")) {
      this.refuse(
        "path",
        word,
        "cannot be followed to one file: it loops, is too long or goes through /proc",
      );
    }
    return undefined;
  }

  outside(word: string, path: string, subject = "leads"): void {
    if (this.verdict.refusal) return;
    const roots = this.verdict.policy.config.roots.join(", ") || "none";
    const root = statOf(path)?.isDirectory() ? path : parentOf(path);
    this.refuse("path", word, `${subject} outside the roots (${roots}); stay inside them, or add a root`, {
      root,
    });
  }

  #checkWritable(word: string, path: string, replacesTree: boolean): void {
    if (GIT_FOLDER.test(path)) {
      this.refuse("path", word, "is part of a .git folder, which only git may change");
    }
    for (const guarded of this.verdict.policy.guarded) {
      if (isInside(path, guarded) || (replacesTree && isInside(guarded, path))) {
        this.unclear("path", word, "decides which programs run");
      }
    }
  }
}
