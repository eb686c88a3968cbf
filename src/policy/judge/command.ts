import { basename } from "node:path";

import type { Role } from "../argv/notation.js";
import type { UsedOption } from "../argv/read.js";
import { readCommand } from "../catalogue/command.js";
import { quote, refusal, UNKNOWN } from "../decision.js";
import type { Entry, ParsedCommand, Review, StartPlan } from "../entry.js";
import { isHarmless } from "../environment.js";
import { Access } from "./access.js";
import { Judgement } from "./judgement.js";
import { trustedName } from "./program.js";

const DISK_FORMATTER = /^(mkfs|mke2fs$|mkdosfs$|mkswap$|newfs)/;
const MAX_WRAPPERS = 16;
const IS_MACOS = process.platform === "darwin";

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

  constructor(judgement: Judgement, argv: readonly string[], cwd: string | undefined, nesting?: Nesting) {
    super(judgement, argv[0]!, cwd);
    this.argv = argv;
    this.command = readCommand(basename(argv[0]!), argv);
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
    if (isHarmless(name, value?.includes(UNKNOWN) ? undefined : value)) return;
    const why = `is a variable that could change what ${quote(this.actor)} runs`;
    this.needExec("capability", name, why, "leave it as it was", `${name}=${value}`);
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

  wrapsUnguarded(at: number, argv: readonly string[]): { needsGuards: boolean; hasUnknownCode: boolean } {
    const apart = this.#judgementApart();
    this.wraps(at, argv, apart);
    const { findings, commands, guards, hasUnknownCode } = apart;
    for (const finding of findings) this.judgement.add(finding);
    this.judgement.commands.push(...commands);
    return { needsGuards: guards.editsArgv || guards.preparations.length > 0, hasUnknownCode };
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

    if (DISK_FORMATTER.test(command.words[0]!)) {
      this.forbid(program, "formats a disk, which is never allowed");
    }
    this.#checkUserRules();
    if (name !== undefined) return this.#judgeByCatalogue(vouch.from);

    this.#needPermitToRun(
      program,
      "is a path, not a program that the policy understands",
      this.resolve(program),
    );
    // Its name earns it nothing, but `./rm -rf /` is still not worth the risk.
    const namesake = this.#judgementApart();
    const argv = this.argv.with(0, command.words[0]!);
    new CommandReview(namesake, argv, this.cwd, this.#nesting).#judgeByCatalogue(0);
    for (const finding of namesake.findings) if (finding.key === undefined) judgement.add(finding);
  }

  #judgementApart(): Judgement {
    const { circumstances, resolver } = this.judgement;
    return new Judgement(this.bounds, { ...circumstances, resolver });
  }

  #checkUserRules(): void {
    const { rules } = this.bounds;
    if (!rules.hasLimits) return;
    const { stdin = false, learned: known } = this.judgement.circumstances;
    const learned = this.#nesting.depth === 0 ? known : undefined;
    const command = learned ? readCommand(this.command.words[0]!, this.argv, learned.options) : this.command;
    const refusal = rules.check(command, stdin, learned?.fixedWords ?? this.#vouched);
    if (refusal) this.judgement.add({ refusal, key: undefined });
  }

  #needPermitToRun(word: string, why: string, meaning = word): void {
    if (this.isVouched || this.bounds.grants("exec")) return;
    const predicate = `${why}, so it needs the "exec" capability or a commands.allow entry`;
    this.refuse("command", word, predicate, { capability: "exec", allow: word }, meaning);
  }

  /** An allow rule covers the options among its own words, which start at `vouchedFrom`. */
  #judgeByCatalogue(vouchedFrom: number): void {
    const { words, entries, options } = this.command;
    const entry = entries[words.length - 1];
    const isVouched = ({ index }: UsedOption): boolean => index >= vouchedFrom && index < this.#vouched;
    const needs = entry?.needs ?? "read";

    if (entry && this.isVouched) {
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

    for (const option of options) {
      if (entry || option.index < this.command.argumentsAt) {
        this.#checkOption(option, entry, isVouched(option));
      }
    }
    if (entry) this.#checkOperands(entry);
    for (const { check } of entries) check?.(this);
  }

  #checkOption(
    { spelling, spec, isKnown, value }: UsedOption,
    entry: Entry | undefined,
    isVouched: boolean,
  ): void {
    const isForeign = IS_MACOS && spelling.length === 2 && entry?.bsd?.includes(spelling[1]!);
    const isHelp = (spelling === "--help" || spelling === "--version") && this.command.words[0] !== "git";
    if ((!isKnown || isForeign) && !isVouched && !isHelp) {
      const isAbbreviated = spec && spelling.startsWith("--");
      const hint = entry?.hints?.[spelling] ?? (isAbbreviated ? "spell long options out in full" : undefined);
      this.needExec(
        "option",
        spelling,
        `is not an option of ${quote(this.actor)} that the policy understands`,
        hint,
      );
    }
    if (spec?.needs) this.need(spec.needs, spelling, `of ${quote(this.actor)} `);
    if (spec?.role && value !== undefined) this.path(spec.role, value);
  }

  #checkOperands({ operands = "" }: Entry): void {
    const notation = typeof operands === "string" ? operands : operands(this);
    const roles = (notation.match(/\w+/g) ?? []) as Role[];
    const repeated = notation.endsWith("...") ? roles.at(-1) : undefined;
    for (const [index, operand] of this.operands.entries()) {
      const role = roles[index] ?? repeated;
      if (role) this.path(role, operand);
      else if (!operand.startsWith(UNKNOWN)) {
        this.needExec(
          "value",
          operand,
          `is an operand of ${quote(this.actor)} that the policy does not understand`,
        );
      }
    }
  }
}
