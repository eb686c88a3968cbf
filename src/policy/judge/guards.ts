import type { Probe, StartPlan } from "../entry.js";

/** All that the entries of one command, and of those that it wraps, ask to be done at its start. */
export class Guards {
  readonly env: Record<string, string> = {};
  readonly preparations: ((probe: Probe) => void | Promise<void>)[] = [];
  readonly cleanUps: (() => void)[] = [];
  readonly warnings: string[] = [];
  readonly #insertions = new Map<number, string[]>();
  readonly #replacements = new Map<number, string[]>();

  get editsArgv(): boolean {
    return this.#insertions.size + this.#replacements.size > 0;
  }

  /** For a command whose first word stands at `offset` of the whole argv. */
  planAt(offset: number): StartPlan {
    return {
      env: this.env,
      insert: (index, ...words) =>
        void this.#insertions.set(offset + index, (this.#insertions.get(offset + index) ?? []).concat(words)),
      replace: (index, ...words) => void this.#replacements.set(offset + index, words),
      before: (step) => void this.preparations.push(step),
      after: (cleanUp) => void this.cleanUps.push(cleanUp),
      warn: (message) => void this.warnings.push(`${message}\n`),
    };
  }

  edit(argv: readonly string[]): readonly string[] {
    if (!this.editsArgv) return argv;
    const insertedAt = (index: number): string[] => this.#insertions.get(index) ?? [];
    return argv
      .flatMap((word, index) => insertedAt(index).concat(this.#replacements.get(index) ?? word))
      .concat(insertedAt(argv.length));
  }
}
