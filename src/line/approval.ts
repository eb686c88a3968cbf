// What a person is asked about a refusal, and what a session remembers of the answers.
import { type Fields, listOf, objectOf, oneOf, recordOf, required, STRING } from "../core/shape.js";
import { REFUSAL, type Refusal } from "../policy/internal.js";

/** What a decision is about. For a redirect `argv` is its operator and file; for bad syntax it is empty. */
export interface Subject {
  argv: readonly string[];
  cwd: string;
  /** Present when it runs only because `approve` said so. */
  approved?: true;
}

/** All that a person needs in order to see what would run. */
export interface Question extends Subject {
  line: string;
  /** The variables that differ from the policy's environment. */
  env: Readonly<Record<string, string>>;
  /** Its input, where that is known text. */
  stdin?: string;
  /** All that the answer `"line"` would lift. `...` stands for text that is not known yet. */
  refusals: readonly { decision: Refusal; argv: readonly string[] }[];
}

/**
 * `true` lifts this refusal for one run of this command, `"line"` lifts all of `refusals`, and `"always"` lifts
 * this refusal of this program for the rest of the session. Anything else declines.
 */
export type Answer = boolean | "line" | "always" | { reason: string };

export type Approve<Asked = Question> = (decision: Refusal, question: Asked) => Answer | Promise<Answer>;

/** A question as the interpreter asks it. `keys` names each of its `refusals`, of which the first is asked about. */
export interface KeyedQuestion extends Question {
  keys: readonly string[];
}

const WORDS = required(listOf(STRING));
const SUBJECT_FIELDS: Fields<Subject> = { argv: WORDS, cwd: required(STRING), approved: oneOf([true]) };
export const SUBJECT = objectOf(SUBJECT_FIELDS);
export const QUESTION = objectOf<KeyedQuestion>({
  ...SUBJECT_FIELDS,
  line: required(STRING),
  env: required(recordOf(STRING, STRING)),
  stdin: STRING,
  refusals: required(
    listOf(objectOf<Question["refusals"][number]>({ decision: required(REFUSAL), argv: WORDS })),
  ),
  keys: WORDS,
});

/** The user's callback as the interpreter calls it. It answers for itself what is in `always`, and adds to that. */
export function remembering(always: Set<string>, approve?: Approve): Approve<KeyedQuestion> | undefined {
  if (!approve && always.size === 0) return undefined;
  return async (decision, { keys: [key], ...question }) => {
    if (always.has(key!)) return true;
    const answer = (await approve?.(decision, question)) ?? false;
    if (answer !== "always") return answer;
    always.add(key!);
    return true;
  };
}
