import type { Role } from "../argv/notation.js";
import { type Capability, quote, refusal, type RefusalCode, type Remedy, UNKNOWN } from "../decision.js";
import { isHarmless } from "../environment.js";
import { DISK_DEVICE, isInGitFolder } from "../paths/protected.js";
import { foldCase, isInside, parentOf, statOf } from "../paths/resolve.js";
import type { Permissions } from "../permissions.js";
import type { Judgement } from "./judgement.js";

// To open a stream by name opens its file again, so an input must not be written, nor an output read.
const READABLE_STREAM = /^\/dev\/(null|zero|u?random|stdin|fd\/(?![12]$)\d+)$/;
const WRITABLE_STREAM = /^\/dev\/(null|stdout|stderr|fd\/[12])$/;
const ENVIRONMENT_FILE = /^\/proc\/(kcore|\d+\/(task\/\d+\/)?(environ|mem))$/;
const ABOVE_ENVIRONMENT_FILE = /^\/(proc(\/\d+(\/task(\/\d+)?)?)?)?$/;

/** Holds what one actor, a command or a redirect, does against the capabilities and the roots. `Review` documents it. */
export class Access {
  readonly bounds: Permissions;
  cwd: string | undefined;
  protected readonly judgement: Judgement;
  /** Named in refusals. */
  protected actor: string;
  /** Capabilities that are not asked for again: an allow rule stands in for them, or their lack is noted already. */
  protected settled: readonly (string | undefined)[] = [];

  constructor(judgement: Judgement, actor: string, cwd: string | undefined) {
    this.judgement = judgement;
    this.bounds = judgement.policy;
    this.actor = actor;
    this.cwd = cwd;
  }

  get isRefused(): boolean {
    return this.judgement.findings.length > 0;
  }

  /** `meaning` is what the word stands for, such as its resolved path. An approval holds for that alone. */
  refuse(code: RefusalCode, word: string, predicate: string, remedy?: Remedy, meaning = word): boolean {
    const key = JSON.stringify([this.actor, meaning, predicate]);
    if (this.judgement.isFull) return this.judgement.circumstances.lifted?.has(key) === true;
    return this.judgement.add({ refusal: refusal(code, word, predicate, remedy), key });
  }

  forbid(word: string, predicate: string): void {
    const forbidden = refusal("destructive", word, `${predicate}, whatever the policy grants`);
    this.judgement.add({ refusal: forbidden, key: undefined });
  }

  need(capability: Capability, word: string, doing = ""): boolean {
    const mayGoOn = this.#needFor(word, capability, word, doing);
    if (!this.#has(capability) && capability !== "exec") this.settled = [...this.settled, capability];
    return mayGoOn;
  }

  needExec(code: RefusalCode, word: string, why: string, hint?: string, meaning = word): boolean {
    if (this.bounds.grants("exec")) return true;
    const predicate = `${why}, so it needs the "exec" capability${hint ? `; ${hint}` : ""}`;
    return this.refuse(code, word, predicate, { capability: "exec" }, meaning);
  }

  refuseOutside(word: string, path: string, subject = "leads"): boolean {
    const roots = this.bounds.config.roots.join(", ") || "none";
    const root = !this.judgement.isFull && statOf(path)?.isDirectory() ? path : parentOf(path);
    const more = this.bounds.surroundings.confinement ? " or a readOnly folder" : "";
    const predicate = `${subject} outside the roots (${roots}); stay inside them, or add a root${more}`;
    return this.refuse("path", word, predicate, { root }, path);
  }

  resolve(word: string, followLast = true): string | undefined {
    if (word.includes(UNKNOWN) || (this.cwd === undefined && !word.startsWith("/"))) return undefined;
    return this.judgement.resolver.resolve(word, this.cwd ?? "/", followLast);
  }

  /** Judges a variable that a command would get. */
  variable(name: string, value: string | undefined, hint = "leave it as it was"): void {
    if (isHarmless(name, value?.includes(UNKNOWN) ? undefined : value)) return;
    const why = `is a variable that could change what ${this.actor === "export" ? "a later command" : quote(this.actor)} runs`;
    const known = new Set(this.judgement.findings);
    this.needExec("capability", name, why, hint, `${name}=${value}`);
    for (const finding of this.judgement.findings) if (!known.has(finding)) finding.variable = name;
  }

  mayRead(path: string): boolean {
    return this.bounds.reaches(path) || this.bounds.mountOf(path) !== undefined;
  }

  path(role: Role, word: string): string | undefined {
    const writes = role === "write" || role === "remove";
    const isStream =
      (!writes && READABLE_STREAM.test(word)) ||
      ((role === "write" || role === "stat") && WRITABLE_STREAM.test(word));
    if (role === "text" || isStream) return undefined;

    const path = this.resolve(word, role !== "remove");
    if (writes && (DISK_DEVICE.test(word) || DISK_DEVICE.test(path ?? ""))) {
      this.forbid(word, "is a disk device, which may never be written");
    }
    const mount = path === undefined ? undefined : this.bounds.mountOf(path);
    const capability = writes ? "write" : "read";
    // A path that is not known yet, such as one from `mktemp`, may turn out to lie in a sandbox's scratch space.
    const mayBeScratch =
      mount === "scratch" ||
      (word.includes(UNKNOWN) && Boolean(this.bounds.surroundings.confinement?.scratch.length));
    if (role !== "chdir" && !mayBeScratch && !this.#has(capability)) {
      const doing = `would be ${writes ? "written" : "read"} by ${quote(this.actor)}, which `;
      this.#needFor(path ?? word, capability, word, doing);
    }
    const reached = mount === "scratch" || (mount && !writes) ? path : this.#reach(word, path);
    if (role === "chdir") return (this.cwd = reached);
    if (reached === undefined) return undefined;

    if (writes) this.#checkWritable(word, reached, role === "remove");
    if (role === "read" || role === "tree") this.#checkVisible(word, reached);
    // `mv` removes its source, but between file systems it first reads all that is below it.
    const readsBelow = role === "tree" || role === "remove";
    if (ENVIRONMENT_FILE.test(reached) || (readsBelow && ABOVE_ENVIRONMENT_FILE.test(reached))) {
      this.#needFor(reached, "env", word, "holds the environment of processes, so reading it ");
    }
    return reached;
  }

  protected refuseHidden(word: string, path: string, hint = "leave it out"): void {
    const { hidden, config } = this.bounds;
    const root = config.roots.find((each) => isInside(path, each));
    const hide = `!${root && root !== "/" && root !== path ? path.slice(root.length + 1) : path}`;
    const isDefault = hidden.cause(path) === "default";
    const lift = `${isDefault ? 'grant the "env" capability, ' : ""}or add ${quote(hide)} to the policy's hide`;
    const remedy: Remedy = { ...(isDefault && { capability: "env" }), hide };
    this.refuse("path", word, `is hidden, since it may hold secrets; ${hint}, ${lift}`, remedy, path);
  }

  /** A link with a hidden name is hidden too, wherever it leads. */
  #checkVisible(word: string, path: string): void {
    const { hidden } = this.bounds;
    if (hidden.has(path)) return this.refuseHidden(word, path);
    const link = path === `${this.cwd}/${word}` ? path : this.resolve(word, false);
    if (link !== undefined && link !== path && hidden.has(link)) this.refuseHidden(word, link);
  }

  #has(capability: Capability): boolean {
    return this.bounds.grants(capability) || this.settled.includes(capability);
  }

  #needFor(meaning: string, capability: Capability, word: string, doing: string): boolean {
    if (this.#has(capability)) return true;
    return this.refuse(
      "capability",
      word,
      `${doing}needs the "${capability}" capability`,
      { capability },
      meaning,
    );
  }

  /** Gives the path if it is known and the command may reach it. */
  #reach(word: string, path: string | undefined): string | undefined {
    const { bounds } = this;
    if (path !== undefined) return bounds.reaches(path) || this.refuseOutside(word, path) ? path : undefined;
    if (word.includes(UNKNOWN)) {
      // What is known of the path may already lead away from every root.
      const folder = this.resolve(word.slice(0, word.lastIndexOf("/", word.indexOf(UNKNOWN)) + 1));
      const mayReach = (folder: string): boolean =>
        bounds.surroundings.confinement !== undefined ||
        bounds.config.roots.some((root) => isInside(folder, root) || isInside(root, folder));
      if (folder && !mayReach(folder)) this.refuseOutside(word, `${folder}/${UNKNOWN}`);
    } else if (this.cwd !== undefined || word.startsWith("/")) {
      this.refuse(
        "path",
        word,
        "cannot be followed to one file: it loops, is too long or goes through /proc",
      );
    }
    return undefined;
  }

  #checkWritable(word: string, path: string, replacesTree: boolean): void {
    if (isInGitFolder(path)) {
      this.refuse("path", word, "is part of a .git folder, which only git may change", undefined, path);
    }
    const folded = foldCase(path);
    const isProtected = (each: string): boolean =>
      isInside(folded, each) || (replacesTree && isInside(each, folded));
    if (this.bounds.protectedPaths.some(isProtected)) {
      this.needExec("path", word, "decides which programs run", undefined, path);
    }
  }
}
