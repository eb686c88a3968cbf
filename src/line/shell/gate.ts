import type { Job } from "../../core/job.js";
import { isRecord } from "../../core/shape.js";
import type { Env } from "../../core/types.js";
import { type Decision, type Finding, type Judgement, PolicyError, UNKNOWN } from "../../policy/internal.js";
import type { KeyedQuestion, Subject } from "../approval.js";
import type { Eventually } from "../expand/steps.js";
import type { Node } from "../parse/tree.js";
import type { LineOptions } from "../session.js";

/** One command, redirect or glob, as a person would be shown it. */
export interface Action {
  argv: readonly string[];
  cwd: string | undefined;
  changes?: Env | undefined;
  stdin?: string | boolean | undefined;
  /** The part of the line that it comes from. */
  origin: Node | undefined;
}

/** A refusal that is known before the line starts. */
export interface Foreseen extends Finding {
  action: Action;
  /** Whether the action will be exactly this when its turn comes. */
  isExact: boolean;
}

/** What a person has said in one line. The jobs that the line starts share it. */
interface Answers {
  foreseen: readonly Foreseen[];
  isLineApproved: boolean;
  /** Approvals given before the line started, each good for one run of its action. */
  approvals: string[];
  /** Stages and jobs run at once, and a person answers one question at a time. */
  lastQuestion: Promise<unknown>;
}

/** Where every judgement of a line ends up: logged, put to `approve` if need be, and enforced. */
export class Gate {
  readonly #job: Job;
  readonly #line: string;
  readonly #hooks: LineOptions;
  readonly #answers: Answers;
  readonly #parent: Gate | undefined;

  /** A background job has a gate of its own, whose `parent` is that of the line that started it. */
  constructor(job: Job, line: string, hooks: LineOptions, parent?: Gate) {
    this.#job = job;
    this.#line = line;
    this.#hooks = hooks;
    this.#parent = parent;
    this.#answers = parent
      ? parent.#answers
      : { foreseen: [], isLineApproved: false, approvals: [], lastQuestion: Promise.resolve() };
  }

  /** Whether anyone hears of the commands that pass. */
  get isLogged(): boolean {
    return this.#hooks.onDecision !== undefined;
  }

  forJob(job: Job): Gate {
    return new Gate(job, this.#line, this.#hooks, this.#parent ?? this);
  }

  /** An action with unknown words is asked about once they are known. */
  async settleInAdvance(foreseen: readonly Foreseen[]): Promise<void> {
    this.#answers.foreseen = foreseen;
    for (const { action, isExact, ...finding } of foreseen) {
      if (finding.key !== undefined && !isExact && this.#hooks.approve) continue;
      await this.#enforce(finding, action);
      this.#answers.approvals.push(identify(finding, action));
    }
  }

  /** Throws unless every finding is approved, and gives their keys. */
  settle(
    { findings }: Pick<Judgement, "findings">,
    lifted: ReadonlySet<string> | undefined,
    action: Action,
  ): Eventually<string[]> {
    if (findings.length > 0) return this.#settleEach(findings, action);
    if (!this.#hooks.onDecision) return [];
    return this.#log({ allowed: true }, action, Boolean(lifted?.size)).then(() => []);
  }

  /** For what starts no program. It is judged again after each approval, until nothing is left. */
  pass(
    judge: (lifted?: ReadonlySet<string>) => Judgement,
    action: Action,
    lifted?: ReadonlySet<string>,
  ): Eventually<void> {
    const settling = this.settle(judge(lifted), lifted, action);
    if (Array.isArray(settling)) return undefined;
    return settling.then((keys) =>
      keys.length > 0 ? this.pass(judge, action, new Set([...(lifted ?? []), ...keys])) : undefined,
    );
  }

  async #settleEach(findings: readonly Finding[], action: Action): Promise<string[]> {
    for (const finding of findings) {
      const index = this.#answers.approvals.indexOf(identify(finding, action));
      if (index >= 0) this.#answers.approvals.splice(index, 1);
      else await this.#inTurn(() => this.#enforce(finding, action));
    }
    return findings.map(({ key }) => key!);
  }

  /** After one refusal stands, those that wait behind it in the same job are not put to anyone. */
  #inTurn(ask: () => Promise<void>): Promise<void> {
    const asked = this.#job.wait(this.#answers.lastQuestion).then(() => (this.#job.throwIfStopped(), ask()));
    this.#answers.lastQuestion = asked.catch((error) => this.#job.fail(error));
    return asked;
  }

  async #enforce({ refusal, key }: Finding, action: Action): Promise<void> {
    const isThis = (each: Foreseen): boolean => each.key === key && each.action.origin === action.origin;
    if (this.#answers.isLineApproved && this.#answers.foreseen.some(isThis)) return;
    await this.#log(refusal, action);
    const { approve } = this.#hooks;
    if (key === undefined || !approve) throw new PolicyError(refusal);

    const others = this.#answers.isLineApproved ? [] : this.#answers.foreseen.filter((each) => !isThis(each));
    const { changes = {}, stdin } = action;
    const question: KeyedQuestion = {
      ...subjectOf(action),
      line: this.#line,
      env: Object.fromEntries(Object.entries(changes).map(([name, value = ""]) => [name, value])),
      ...(typeof stdin === "string" && { stdin }),
      refusals: [{ refusal, action }, ...others].map((each) => ({
        decision: structuredClone(each.refusal),
        argv: subjectOf(each.action).argv,
      })),
      keys: [key, ...others.map((each) => each.key!)],
    };
    const answering = this.#job.waitUntimed(approve(structuredClone(refusal), question));
    // The line may be waiting for this job, so its clock stops too.
    if (this.#parent) this.#parent.#job.waitUntimed(answering).catch(() => {});
    const answer = await answering;
    if (answer === "line") this.#answers.isLineApproved = true;
    else if (answer !== true) {
      const why = isRecord(answer) && typeof answer.reason === "string" ? ` Declined: ${answer.reason}` : "";
      throw new PolicyError({ ...refusal, reason: refusal.reason + why });
    }
  }

  #log(decision: Decision, action: Action, isApproved = false): Promise<unknown> {
    const subject: Subject = { ...subjectOf(action), ...(isApproved && { approved: true }) };
    return this.#job.wait(this.#hooks.onDecision?.({ ...decision }, subject));
  }
}

/** An approval holds only for all that the person saw. */
const identify = ({ key }: Finding, { argv, cwd, changes, stdin }: Action): string =>
  JSON.stringify([key, argv, cwd, changes ?? {}, typeof stdin === "string" && stdin]);

/** A copy, since a hook must not be able to change what runs. */
const subjectOf = ({ argv, cwd = "..." }: Action): Subject => ({
  argv: argv.map((word) => word.replaceAll(UNKNOWN, "...")),
  cwd,
});
