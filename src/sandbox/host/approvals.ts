// What people have said yes to. The helper may be in a command's power, so only this record opens the walls.
import type { KeyedQuestion } from "../../line/internal.js";
import type { Asked } from "../../policy/internal.js";
import { type Approval, predicateOf } from "../approved.js";
import type { TaskOptions } from "./enforcer.js";

type Action = Pick<Asked, "argv" | "cwd" | "changes">;

interface Entry extends Approval {
  /** Whether an action is the one that the person was shown. */
  covers(action: Action): boolean;
  /** Until its line and that line's jobs end, the answer "line" holds for any number of runs. Otherwise a yes holds for one. */
  isReusable: boolean;
}

/** A yes to a command that stays inside the walls is never taken, so old ones are dropped. */
const MAX_ENTRIES = 10_000;
/** How a question shows text that is not known yet. */
const UNKNOWN_TEXT = "...";

export class Approvals {
  #entries: Entry[] = [];

  /** Runs a line with a stand-in for `approve`, which records each yes. */
  async during<Result>(
    options: TaskOptions,
    run: (options: TaskOptions) => Promise<Result>,
  ): Promise<Result> {
    const wholeLine: Entry[] = [];
    let jobsEnded: Promise<void> | undefined;
    const approve: TaskOptions["approve"] = async (decision, question) => {
      const { refusals, keys } = question;
      const isShown = isShownIn(structuredClone(question));
      const first = { key: keys[0]!, predicate: predicateOf(decision), covers: isShown, isReusable: false };
      const all = refusals.map(({ decision, argv }, index) => ({
        key: keys[index]!,
        predicate: predicateOf(decision),
        covers: fitsOutline(argv.join("\0")),
        isReusable: true,
      }));
      // "always" is remembered by key, and must hold only for what the person was told.
      const answer = await options.approve!(decision, { ...question, keys: [first.key + first.predicate] });
      if (answer === "line") wholeLine.push(...all);
      this.#entries.push(...(answer === "line" ? all : answer === true ? [first] : []));
      this.#entries.splice(0, this.#entries.length - MAX_ENTRIES);
      return answer;
    };
    try {
      return await run({ ...options, approve, onJobs: (ended) => void (jobsEnded = ended) });
    } finally {
      void Promise.resolve(jobsEnded).then(() => wholeLine.forEach((entry) => (entry.isReusable = false)));
    }
  }

  /** The approvals of this action, of which one for each finding is used up. */
  take(action: Action): Approval[] {
    const taken = new Map<string, Entry>();
    for (const entry of this.#entries) if (entry.covers(action)) taken.set(entry.key, entry);
    this.#entries = this.#entries.filter((entry) => entry.isReusable || taken.get(entry.key) !== entry);
    return [...taken.values()];
  }

  /** For what `take` gave, if the action did not start. */
  giveBack(taken: readonly Approval[]): void {
    this.#entries = [...new Set([...this.#entries, ...(taken as Entry[])])];
  }
}

const isShownIn =
  (question: KeyedQuestion) =>
  ({ argv, cwd, changes = {} }: Action): boolean =>
    cwd === question.cwd &&
    Bun.deepEquals(argv, question.argv) &&
    Object.entries(changes).every(([name, value]) => value === question.env[name]);

/** The known parts of the outline must all be there, in order. */
const fitsOutline =
  (outline: string) =>
  ({ argv }: Action): boolean => {
    // An unknown word may come to no word at all, so its separator is no more known than it is.
    const [start = "", ...parts] = outline.replaceAll(`\0${UNKNOWN_TEXT}`, UNKNOWN_TEXT).split(UNKNOWN_TEXT);
    const text = argv.join("\0");
    const end = parts.pop();
    if (end === undefined) return text === start;
    let position = start.length;
    for (const part of parts) {
      const found = text.indexOf(part, position);
      if (found < 0) return false;
      position = found + part.length;
    }
    return text.startsWith(start) && text.slice(position).endsWith(end);
  };
