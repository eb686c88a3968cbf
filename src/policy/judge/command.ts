import type { Env } from "../../core/types.js";
import type { UsedOption } from "../argv/read.js";
import { readCommand } from "../catalogue/command.js";
import { entryFor } from "../catalogue/index.js";
import { refusal, UNKNOWN } from "../decision.js";
import type { ParsedCommand, Review, StartPlan, Trial } from "../entry.js";
import { foldCase, joinSuffix, statOf } from "../paths/resolve.js";
import { Access } from "./access.js";
import { Judgement } from "./judgement.js";
import { trustedName } from "./program.js";
import { checkWords, putOptionsFirst } from "./words.js";

const DISK_FORMATTER = /^(mkfs|mke2fs$|mkdosfs$|mkswap$|newfs)/;
const MAX_WRAPPERS = 16;

/** Where a command stands inside the one that starts it. */
interface Nesting {
  offset: number;
  depth: number;
  /** Leading words that an allow rule for the wrapper covers. */
  vouched: number;
}

/** Judges one command by the user's rules and by its catalogue entry. `Review` documents what entries call. */
export class CommandReview extends Access implements Review {
  readonly argv: readonly string[];
  readonly command: ParsedCommand;
  readonly operands: readonly string[];
  readonly #nesting: Nesting;
  #vouched = 0;

  constructor(
    judgement: Judgement,
    argv: readonly string[],
    cwd: string | undefined,
    nesting?: Nesting,
    command = judgement.policy.read(argv),
  ) {
    super(judgement, argv[0]!, cwd);
    this.argv = argv;
    this.command = command;
    this.operands = this.command.operands;
    this.actor = this.command.words.join(" ");
    this.#nesting = nesting ?? { offset: 0, depth: 0, vouched: 0 };
  }

  get isVouched(): boolean {
    return this.#vouched > 0;
  }

  get start(): StartPlan {
    return this.judgement.guards.planAt(this.#nesting.offset);
  }

  get changes(): Env {
    return { ...this.judgement.circumstances.changes, ...this.judgement.variablesSet };
  }

  get #isBuiltIn(): boolean {
    return this.#nesting.depth === 0 && this.judgement.circumstances.isBuiltIn === true;
  }

  has(name: string): boolean {
    return this.command.options.some(({ spec }) => spec?.names.includes(name));
  }

  values(name: string): string[] {
    return this.command.options.flatMap(({ spec, value }) =>
      spec?.names.includes(name) && value !== undefined ? [value] : [],
    );
  }

  isCodeKnown(word: string): boolean {
    if (word.includes(UNKNOWN)) this.judgement.hasUnknownCode = true;
    return !word.includes(UNKNOWN);
  }

  sets(name: string, value: string | undefined): void {
    this.judgement.variablesSet[name] = value;
    this.variable(name, value);
  }

  wraps(at: number, argv: readonly string[] = this.argv.slice(at), judgement = this.judgement): void {
    if (argv.length === 0) return;
    const { offset, depth } = this.#nesting;
    if (depth >= MAX_WRAPPERS) {
      const tooDeep = refusal("limit", argv[0]!, `is inside more than ${MAX_WRAPPERS} wrappers`);
      return void judgement.add({ refusal: tooDeep, key: undefined });
    }
    const nesting = { offset: offset + at, depth: depth + 1, vouched: Math.max(this.#vouched - at, 0) };
    new CommandReview(judgement, argv, this.cwd, nesting).judge();
  }

  tries(at: number, argv: readonly string[]): Trial {
    const apart = this.#judgementApart();
    this.wraps(at, argv, apart);
    const { findings, commands, guards, hasUnknownCode } = apart;
    const padding = Array<string>(this.#nesting.offset + at).fill("");
    return {
      isRefused: findings.length > 0,
      hasUnknownCode,
      needsGuards: guards.hasChecks || Object.keys(guards.env).length > 0,
      edited: () => guards.edit(padding.concat(argv)).slice(padding.length),
      async adjust(probe) {
        for (const step of guards.preparations) {
          if (!guards.hasChecks && findings.length === 0) await step(probe);
        }
      },
      report: () => {
        for (const finding of findings) this.judgement.add(finding);
        this.judgement.commands.push(...commands);
      },
    };
  }

  readsAllBelow(
    word: string,
    isSpared?: (hiddenPath: string, suffix: string) => boolean,
    hint?: string,
  ): void {
    const folder = this.resolve(word);
    if (folder === undefined || this.bounds.hidden.isEmpty || !statOf(folder)?.isDirectory()) return;
    this.start.before(() => {
      for (const path of this.bounds.hidden.below(folder)) {
        const suffix = folder === "/" ? path : path.slice(folder.length);
        if (!isSpared?.(path, suffix)) this.refuseHidden(joinSuffix(word, suffix), path, hint);
      }
    });
  }

  judge(): void {
    const { command, judgement } = this;
    const program = this.argv[0]!;
    judgement.commands.push(this.argv);
    if (!this.isCodeKnown(program)) {
      if (judgement.circumstances.needsName) {
        this.#needPermitToRun(program, "is a command whose name is not known in advance");
      }
      return;
    }
    const name = this.#isBuiltIn ? program : trustedName(program, this, this.bounds.searchPath);
    const vouch = this.bounds.rules.vouchedWords(name ?? program, command);
    this.#vouched = Math.max(vouch.count, this.#nesting.vouched);

    const usualName = foldCase(command.words[0]!);
    if (DISK_FORMATTER.test(usualName)) this.forbid(program, "formats a disk, which is never allowed");
    this.#checkUserRules();
    if (name !== undefined) this.#judgeByEntry(vouch.from);
    else {
      const why = "is a path, not a program that the policy understands";
      this.#needPermitToRun(program, why, this.resolve(program));
    }
    // `./rm`, `RM` where case is ignored, and a user's own entry for rm must not get round what is never allowed.
    const usual = entryFor(usualName);
    if (usual && (name === undefined || usual !== command.entries[0])) this.#judgeAsNamesake(usualName);
  }

  #judgeAsNamesake(name: string): void {
    const apart = this.#judgementApart();
    const argv = this.argv.with(0, name);
    const namesake = new CommandReview(apart, argv, this.cwd, this.#nesting, readCommand(name, argv));
    namesake.#checkUserRules();
    namesake.#judgeByEntry(0);
    for (const finding of apart.findings) if (finding.key === undefined) this.judgement.add(finding);
    this.judgement.commands.push(...apart.commands);
  }

  #judgementApart(): Judgement {
    const { circumstances, resolver } = this.judgement;
    return new Judgement(this.bounds, { ...circumstances, changes: this.changes, resolver });
  }

  #checkUserRules(): void {
    const { rules } = this.bounds;
    if (!rules.hasLimits) return;
    const { stdin = false, learned: known } = this.judgement.circumstances;
    const learned = this.#nesting.depth === 0 ? known : undefined;
    const command = learned ? this.bounds.read(this.argv, learned.options) : this.command;
    const refusal = rules.check(command, stdin, learned?.fixedWords ?? this.#vouched);
    if (refusal) this.judgement.add({ refusal, key: undefined });
  }

  #needPermitToRun(word: string, why: string, meaning = word): void {
    if (this.isVouched || this.bounds.grants("exec")) return;
    const predicate = `${why}, so it needs the "exec" capability or a commands.allow entry`;
    this.refuse("command", word, predicate, { capability: "exec", allow: word }, meaning);
  }

  /** An allow rule covers the options among its own words, which start at `vouchedFrom`. */
  #judgeByEntry(vouchedFrom: number): void {
    const { words, entries, options } = this.command;
    const entry = entries[words.length - 1];
    const isVouched = ({ index }: UsedOption): boolean => index >= vouchedFrom && index < this.#vouched;
    const needs = entry?.needs ?? "read";

    if (entry?.isCoveredByExec && (this.isVouched || this.bounds.grants("exec"))) {
      this.settled = ["read", "write", "network-out"];
    } else if (entry && this.isVouched) {
      const own = options.filter(isVouched).flatMap(({ spec }) => [spec?.needs, spec?.role]);
      this.settled = [needs, needs === "write" ? "read" : undefined, ...own];
    }
    if (!entry) {
      if (!this.#isBuiltIn && this.isCodeKnown(words.at(-1)!)) {
        this.#needPermitToRun(this.actor, "is not a command that the policy understands");
      }
    } else if (needs === "exec" && !this.#isBuiltIn) {
      this.#needPermitToRun(this.actor, "can do what no check sees");
    } else if (needs !== "nothing" && needs !== "exec") this.need(needs, this.actor);

    checkWords(this, isVouched);
    if (entry && !this.#isBuiltIn) putOptionsFirst(this, entry);
    for (const { check } of entries) check?.(this);
  }
}
