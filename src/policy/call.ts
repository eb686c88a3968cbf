import { basename } from "node:path";

import { Access } from "./access.js";
import type { Role, UsedOption } from "./argv.js";
import { type Command, readCommand } from "./command.js";
import { quote, UNKNOWN } from "./decision.js";
import { FORMATTER } from "./destructive.js";
import type { Entry } from "./entry.js";
import { isHarmless } from "./environment.js";
import { trustedName } from "./program.js";
import { Verdict } from "./verdict.js";

const MAX_WRAPPERS = 16;
const IS_MACOS = process.platform === "darwin";

/** Where a command stands inside the one that starts it. */
interface Nesting {
  offset: number;
  depth: number;
  /** Leading words that an allow rule for the wrapper covers. */
  vouched: number;
}

/** Judges one command. Catalogue entries get it to say what their fields cannot. */
export class Call extends Access {
  readonly argv: readonly string[];
  readonly command: Command;
  readonly operands: readonly string[];
  readonly #nesting: Nesting;
  #vouched = 0;

  constructor(verdict: Verdict, argv: readonly string[], cwd: string | undefined, nesting?: Nesting) {
    super(verdict, argv[0]!, cwd);
    this.argv = argv;
    this.command = readCommand(basename(argv[0]!), argv);
    this.operands = this.command.operands;
    this.actor = this.command.words.join(" ");
    this.#nesting = nesting ?? { offset: 0, depth: 0, vouched: 0 };
  }

  get isVouched(): boolean {
    return this.#vouched > 0;
  }

  get isBuiltIn(): boolean {
    return this.#nesting.depth === 0 && this.verdict.setting.isBuiltIn === true;
  }

  /** By any of the option's names. */
  has(name: string): boolean {
    return this.command.options.some(({ spec }) => spec?.names.includes(name));
  }

  values(name: string): string[] {
    return this.command.options.flatMap(({ spec, value }) =>
      spec?.names.includes(name) && value !== undefined ? [value] : [],
    );
  }

  /** Adds words before `argv[index]` of the command that runs. */
  insert(index: number, ...words: string[]): void {
    this.verdict.insertions.push([this.#nesting.offset + index, words]);
  }

  /** Whether a word that decides which code runs is known. If not, it is judged when it is. */
  knows(code: string): boolean {
    if (code.includes(UNKNOWN)) this.verdict.hasUnknownCode = true;
    return !code.includes(UNKNOWN);
  }

  sets(name: string, value: string | undefined): void {
    if (isHarmless(name, value?.includes(UNKNOWN) ? undefined : value)) return;
    this.unclear(
      "capability",
      name,
      `is a variable that could change what ${quote(this.actor)} runs`,
      "leave it as it was",
    );
  }

  /** Judges the command that this one starts, whose first word is `argv[at]`. */
  wraps(at: number, argv = this.argv.slice(at), verdict = this.verdict): void {
    if (argv.length === 0) return;
    const { offset, depth } = this.#nesting;
    if (depth >= MAX_WRAPPERS) {
      return this.refuse("limit", argv[0]!, `is inside more than ${MAX_WRAPPERS} wrappers`);
    }
    const nesting = { offset: offset + at, depth: depth + 1, vouched: Math.max(this.#vouched - at, 0) };
    new Call(verdict, argv, this.cwd, nesting).judge();
  }

  judge(): void {
    const { command, verdict } = this;
    const program = this.argv[0]!;
    verdict.commands.push(this.argv);
    if (!this.knows(program)) {
      if (verdict.setting.needsName) {
        this.#needsExec(program, "is a command whose name is not known in advance");
      }
      return;
    }
    const name = this.isBuiltIn ? program : trustedName(program, this);
    const vouch = verdict.policy.rules.vouchedWords(name ?? program, command);
    this.#vouched = Math.max(vouch.count, this.#nesting.vouched);

    if (FORMATTER.test(command.words[0]!)) this.forbid(program, "formats a disk, which is never allowed");
    this.#checkUserRules();
    if (name !== undefined) return this.#judgeByCatalogue(vouch.from);

    this.#needsExec(program, "is a path, not a program that the policy understands");
    // Its name earns it nothing, but `./rm -rf /` is still not worth the risk.
    const namesake = new Verdict(verdict.policy, verdict.setting);
    new Call(namesake, [command.words[0]!, ...this.argv.slice(1)], this.cwd, this.#nesting).#judgeByCatalogue(
      0,
    );
    if (namesake.isFinal) verdict.refuse(namesake.refusal!, true);
  }

  #checkUserRules(): void {
    const { policy, setting } = this.verdict;
    if (!policy.rules.hasLimits) return;
    const learned = this.#nesting.depth === 0 ? setting.learned : undefined;
    const command = learned ? readCommand(this.command.words[0]!, this.argv, learned.options) : this.command;
    const refusal = policy.rules.check(command, setting.stdin ?? false, learned?.fixedWords ?? this.#vouched);
    if (refusal) this.verdict.refuse(refusal, true);
  }

  #needsExec(word: string, why: string): void {
    if (this.isVouched || this.grants("exec")) return;
    const remedy = { capability: "exec", allow: word } as const;
    this.refuse(
      "command",
      word,
      `${why}, so it needs the "exec" capability or a commands.allow entry`,
      remedy,
    );
  }

  /** An allow rule covers the options among its own words, which start at `vouchedFrom`. */
  #judgeByCatalogue(vouchedFrom: number): void {
    const { words, entries, options } = this.command;
    const entry = entries[words.length - 1];
    const isVouched = ({ index }: UsedOption): boolean => index >= vouchedFrom && index < this.#vouched;
    const needs = entry?.needs ?? "read";

    if (entry && this.isVouched) {
      const own = options.filter(isVouched).flatMap(({ spec }) => [spec?.needs ?? "", spec?.role ?? ""]);
      this.waived = [needs, needs === "write" ? "read" : "", ...own];
    }
    if (!entry) {
      if (!this.isBuiltIn && this.knows(words.at(-1)!)) {
        this.#needsExec(this.actor, "is not a command that the policy understands");
      }
    } else if (needs === "exec" && !this.isBuiltIn) this.#needsExec(this.actor, "can do what no check sees");
    else if (needs !== "nothing" && needs !== "exec") this.need(needs, this.actor);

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
    if ((!isKnown || isForeign) && !isVouched && !isHelp && !this.verdict.refusal) {
      const isAbbreviated = spec && spelling.startsWith("--");
      const hint = entry?.hints?.[spelling] ?? (isAbbreviated ? "spell long options out in full" : undefined);
      this.unclear(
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
        this.unclear(
          "value",
          operand,
          `is an operand of ${quote(this.actor)} that the policy does not understand`,
        );
      }
    }
  }
}
