import type { Probe, StartPlan } from "../entry.js";

/** All that the entries of one command, and of those that it wraps, ask to be done at its start. */
export class Guards {
  readonly env: Record<string, string> = {};
  readonly preparations: ((probe: Probe) => void | Promise<void>)[] = [];
  readonly cleanUps: (() => void)[] = [];
  readonly warnings: string[] = [];
  /** A preparation may still refuse the command. */
  hasChecks = false;
  readonly #insertions = new Map<number, string[]>();
  readonly #replacements = new Map<number, string[]>();
  readonly #moves = new Map<number, number>();

  /** For a command whose first word stands at `offset` of the whole argv. */
  planAt(offset: number): StartPlan {
    return {
      env: this.env,
      insert: (index, ...words) =>
        void this.#insertions.set(offset + index, (this.#insertions.get(offset + index) ?? []).concat(words)),
      replace: (index, ...words) => void this.#replacements.set(offset + index, words),
      move: (index, before) => void this.#moves.set(offset + index, offset + before),
      before: (step) => {
        this.hasChecks = true;
        this.preparations.push(step);
      },
      adjust: (step) => void this.preparations.push(step),
      after: (cleanUp) => void this.cleanUps.push(cleanUp),
      warn: (message) => void this.warnings.push(`${message}\n`),
    };
  }

  /** Before each word come those that were moved there, and then those that were inserted. */
  edit(argv: readonly string[]): readonly string[] {
    if (this.#insertions.size + this.#replacements.size + this.#moves.size === 0) return argv;
    const wordsAt = (index: number): string[] =>
      this.#replacements.get(index) ?? argv.slice(index, index + 1);
    const moved = Map.groupBy(this.#moves.keys(), (index) => this.#moves.get(index));
    return Array.from({ length: argv.length + 1 }, (_, index) => [
      moved.get(index)?.flatMap(wordsAt) ?? [],
      this.#insertions.get(index) ?? [],
      this.#moves.has(index) ? [] : wordsAt(index),
    ]).flat(2);
  }
}
