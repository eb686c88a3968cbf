import type { Job } from "../../core/job.js";
import { type Decision, PolicyError, type Refusal, type Verdict } from "../../policy/internal.js";
import type { Finding } from "../inspector.js";
import type { RunOptions, Subject } from "../options.js";

/** Where every verdict of a line ends up: logged, put to `approve` if need be, and enforced. */
export class Gate {
  readonly #job: Job;
  readonly #hooks: RunOptions;
  /** Approvals given before the line started, each good for one run of its command. */
  readonly #approvals: string[] = [];

  constructor(job: Job, hooks: RunOptions) {
    this.#job = job;
    this.#hooks = hooks;
  }

  /** Settles what is refused in advance. A command with unknown words is asked about once they are known. */
  async settle(findings: readonly Finding[]): Promise<void> {
    for (const { refusal, isFinal, subject, isExact } of findings) {
      if (!isFinal && !isExact && this.#hooks.approve) continue;
      await this.#enforce(refusal, isFinal, subject);
      this.#approvals.push(keyOf(refusal, subject));
    }
  }

  /** Throws unless the verdict allows, or is overruled. True if it was overruled. */
  async pass({ refusal, isFinal }: Verdict, subject: Subject): Promise<boolean> {
    if (refusal) {
      const index = this.#approvals.indexOf(keyOf(refusal, subject));
      if (index >= 0) this.#approvals.splice(index, 1);
      else await this.#enforce(refusal, isFinal, subject);
    }
    if (this.#hooks.onDecision) {
      await this.#log({ allowed: true }, refusal ? { ...subject, approved: true } : subject);
    }
    return refusal !== undefined;
  }

  async #enforce(refusal: Refusal, isFinal: boolean, subject: Subject): Promise<void> {
    await this.#log(refusal, subject);
    const { approve } = this.#hooks;
    const isApproved =
      !isFinal && approve && (await this.#job.wait(approve({ ...refusal }, copyOf(subject)))) === true;
    if (!isApproved) throw new PolicyError(refusal);
    this.#job.throwIfStopped();
  }

  #log(decision: Decision, subject: Subject): Promise<unknown> {
    return this.#job.wait(this.#hooks.onDecision?.({ ...decision }, copyOf(subject)));
  }
}

const keyOf = ({ reason }: Refusal, { argv, cwd }: Subject): string => JSON.stringify([reason, argv, cwd]);

/** A hook must not be able to change what runs. */
const copyOf = (subject: Subject): Subject => ({ ...subject, argv: [...subject.argv] });
