import type { KeyedQuestion } from "../../line/internal.js";
import type { LineOptions } from "../../line/session.js";
import { type Endpoint, Hosts, parseEndpoint, type Refusal, refusal } from "../../policy/internal.js";

/** Bounds the questions and the notices that one call can cause. */
const MAX_HOSTS = 20;

/** A session remembers "always" by a key. No question from inside may choose that of a host. */
const KEY = "host ";
export const keyOfHost = (host: string): string => KEY + host;

export type Approve = NonNullable<LineOptions["approve"]>;

export type CallOptions = Pick<LineOptions, "approve" | "onDecision" | "onJobs" | "signal" | "timeoutMs">;
export type CallSubject = Pick<KeyedQuestion, "argv" | "cwd" | "line">;

interface Asking extends Pick<CallOptions, "approve" | "onDecision"> {
  subject: CallSubject;
  fail(error: unknown): void;
}

const isYes = (answer: unknown): boolean => answer === true || answer === "line" || answer === "always";

/** Whoever is behind a connection: what it may reach, whom to ask for more, and what to tell it at its end. */
export class Caller {
  readonly hosts: Hosts;
  #notices = new Set<string>();
  readonly #appeals = new Map<string, Promise<Refusal | undefined>>();
  #asking: Asking | undefined;
  #approved = new Hosts([]);
  #lastAppeal: Promise<unknown> = Promise.resolve();

  constructor(hosts: Hosts, asking?: Asking) {
    this.hosts = hosts;
    this.#asking = asking;
  }

  allows(endpoint: Endpoint): boolean {
    return this.hosts.allows(endpoint) || this.#approved.allows(endpoint);
  }

  /** Puts a blocked host to `approve`, once. Gives the refusal if it stands. */
  async appeal(blocked: Refusal): Promise<Refusal | undefined> {
    const host = blocked.remedy!.host!;
    if (this.#asking && !this.#appeals.has(host) && this.#appeals.size < MAX_HOSTS) {
      // A person can answer only one question at a time.
      const appeal = this.#lastAppeal.then(() => this.#ask(blocked));
      this.#appeals.set(host, appeal);
      this.#lastAppeal = appeal;
    }
    const standing = await (this.#appeals.get(host) ?? blocked);
    if (standing) this.notify(standing.reason);
    return standing;
  }

  /**
   * The call's `approve`, such that a yes to the check's question about a host holds at the proxy too. Such a
   * question comes from inside, so it is worded again here: it must name what a yes would open.
   */
  readonly approve: Approve = async (decision, question) => {
    const reword = (asked: Refusal): Refusal => {
      if (asked.remedy?.host === undefined) return asked;
      const endpoint = parseEndpoint(asked.remedy.host);
      return endpoint ? refusal(...this.hosts.objection(endpoint)) : { ...asked, remedy: {} };
    };
    const asked = reword(decision);
    const refusals = question.refusals.map((each) => ({ ...each, decision: reword(each.decision) }));
    const [given = "", ...others] = question.keys;
    const key = asked.remedy?.host
      ? keyOfHost(asked.remedy.host)
      : given.startsWith(KEY)
        ? `not ${given}`
        : given;
    const keys = [key, ...others];
    const answer = (await this.#asking?.approve?.(asked, { ...question, refusals, keys })) ?? false;
    if (isYes(answer)) this.#open(asked);
    if (answer === "line") for (const each of refusals) this.#open(each.decision);
    return answer;
  };

  notify(notice: string): void {
    if (this.#notices.size < MAX_HOSTS) this.#notices.add(notice);
  }

  takeNotices(): string[] {
    const notices = [...this.#notices];
    this.#notices.clear();
    return notices;
  }

  /** Once its call has returned, its notices wait with those of `other`. */
  reportTo(other: Caller): void {
    this.#notices = other.#notices;
  }

  stopAsking(): void {
    this.#asking = undefined;
  }

  async #ask(decision: Refusal): Promise<Refusal | undefined> {
    if (!this.#asking) return decision;
    const { approve, onDecision, subject, fail } = this.#asking;
    const { argv, cwd } = subject;
    // If the call ends before the answer comes, its result still names the host.
    this.notify(decision.reason);
    try {
      const keys = [keyOfHost(decision.remedy!.host!)];
      const answer = await approve?.(decision, { ...subject, env: {}, refusals: [{ decision, argv }], keys });
      if (isYes(answer)) {
        await onDecision?.({ allowed: true }, { argv, cwd, approved: true });
        this.#open(decision);
        this.#notices.delete(decision.reason);
        return undefined;
      }
      await onDecision?.(decision, { argv, cwd });
      if (typeof answer === "object" && answer?.reason) this.notify(answer.reason);
    } catch (error) {
      fail(error);
    }
    return decision;
  }

  #open({ remedy }: Refusal): void {
    if (remedy?.host) this.#approved = new Hosts([...this.#approved.entries, remedy.host]);
  }
}
