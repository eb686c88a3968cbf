// What the host and the helper say to each other. The helper shares the sandbox with the commands, so the host
// checks each of its messages against a shape.
import {
  assertShape,
  FLAG,
  isRecord,
  listOf,
  objectOf,
  oneOf,
  recordOf,
  required,
  type Shape,
  shape,
  STRING,
} from "../../core/shape.js";
import type { StreamName } from "../../core/types.js";
import { TEXT, TEXTS } from "../../core/validate.js";
import { type KeyedQuestion, QUESTION, STATE, SUBJECT } from "../../line/internal.js";
import type { Subject } from "../../line/options.js";
import type { State } from "../../line/state.js";
import {
  type Asked,
  DECISION,
  type Decision,
  type OptionSpec,
  type PolicyConfig,
  REFUSAL,
  type Refusal,
  type Surroundings,
} from "../../policy/internal.js";
import type { Approval, Reach } from "../approved.js";
import type { Ruleset } from "../landlock/confine.js";
import type { Inside } from "../network/index.js";
import { MAX_DESCRIPTORS } from "./descriptors.js";
import { OUTCOME, type Outcome } from "./outcome.js";

/** What a new helper does before it takes a task. */
export interface Setup {
  config: PolicyConfig;
  surroundings: Surroundings;
  env: Record<string, string>;
  reach: Reach;
  /** Under Landlock, the helper confines itself. */
  ruleset?: Ruleset | undefined;
  sharesNetwork?: boolean | undefined;
  network?: Inside | undefined;
}

export type Task =
  | { kind: "line"; line: string; state: State }
  | { kind: "approved"; asked: Asked; approvals: Approval[] }
  | {
      kind: "spawn";
      mergeStreams?: boolean | undefined;
      learned?: { options: [string, OptionSpec][]; fixedWords: number } | undefined;
    };

/** The caller's functions stay on the host, and the helper calls them by message. */
export const CALLBACKS = ["onOutput", "approve", "onDecision"] as const;

export interface TaskMessage {
  type: "task";
  id: number;
  task: Task;
  options: Record<string, unknown>;
  callbacks: (typeof CALLBACKS)[number][];
  /** Which of the command's descriptors each of those that come with the message is. */
  positions: readonly number[];
  /** Set for this task's commands alone. */
  variables?: Record<string, string> | undefined;
}

export type ToHelper =
  | { type: "setup"; setup: Setup }
  | TaskMessage
  | { type: "abort"; id: number }
  | { type: "reply"; ticket: number; value: unknown }
  | { type: "ping" };

/** It concerns the task `id`, and waits for the reply with its `ticket`. */
interface Callback<Name> {
  type: Name;
  id: number;
  ticket: number;
}

export type CallbackMessage =
  | (Callback<"onOutput"> & { stream: StreamName })
  | (Callback<"approve"> & { decision: Refusal; question: KeyedQuestion })
  | (Callback<"onDecision"> & { decision: Decision; subject: Subject });

export interface EndMessage {
  type: "end";
  id: number;
  outcome: Outcome;
  state?: State | undefined;
  /** The line left jobs, which may call back until a message says that they have ended. */
  leftJobs?: boolean | undefined;
}

export type AboutTask = CallbackMessage | EndMessage | { type: "jobsEnded"; id: number };

/** What the helper cannot do inside its walls, and asks of the host. The host judges each one itself. */
export type Errand =
  | { type: "start"; ticket: number; asked: Asked; positions: readonly number[] }
  | { type: "open"; ticket: number; operator: "<" | ">" | ">>" | "*"; file: string; cwd: string }
  | { type: "saveGitConfig"; ticket: number; gitDir: string; before: string; after: string };

export type ToHost = { type: "pong" } | { type: "cancel"; ticket: number } | AboutTask | Errand;

/** JSON has no Infinity, and these two options may be. */
export const UNBOUNDED_OPTIONS = ["timeoutMs", "maxOutputBytes"];

const NUMBER = required(shape<number>("a whole number", Number.isSafeInteger));
const tag = <const Type>(type: Type) => ({ type: required(oneOf([type])) });
const ticketed = <const Type>(type: Type) => ({ ...tag(type), ticket: NUMBER });
const callback = <const Type>(type: Type) => ({ ...ticketed(type), id: NUMBER });
const VARIABLES = recordOf(TEXT, STRING);

const ASKED = objectOf<Asked>({
  argv: required(TEXTS),
  cwd: required(TEXT),
  env: required(VARIABLES),
  changes: VARIABLES,
  stdin: shape("text, true or false", (value) => typeof value === "string" || typeof value === "boolean"),
});

type Message<Type> = Extract<ToHost, { type: Type }>;

const TO_HOST: { [Type in ToHost["type"]]: Shape<Message<Type>> } = {
  pong: objectOf<Message<"pong">>(tag("pong")),
  onOutput: objectOf<Message<"onOutput">>({
    ...callback("onOutput"),
    stream: required(oneOf(["stdout", "stderr"])),
  }),
  approve: objectOf<Message<"approve">>({
    ...callback("approve"),
    decision: required(REFUSAL),
    question: required(QUESTION),
  }),
  onDecision: objectOf<Message<"onDecision">>({
    ...callback("onDecision"),
    decision: required(DECISION),
    subject: required(SUBJECT),
  }),
  end: objectOf<EndMessage>({
    ...tag("end"),
    id: NUMBER,
    outcome: required(OUTCOME),
    state: STATE,
    leftJobs: FLAG,
  }),
  jobsEnded: objectOf<Message<"jobsEnded">>({ ...tag("jobsEnded"), id: NUMBER }),
  start: objectOf<Message<"start">>({
    ...ticketed("start"),
    asked: required(ASKED),
    positions: required(listOf(oneOf([...Array(MAX_DESCRIPTORS).keys()]))),
  }),
  open: objectOf<Message<"open">>({
    ...ticketed("open"),
    operator: required(oneOf(["<", ">", ">>", "*"])),
    file: required(TEXT),
    cwd: required(TEXT),
  }),
  saveGitConfig: objectOf<Message<"saveGitConfig">>({
    ...ticketed("saveGitConfig"),
    gitDir: required(TEXT),
    before: required(STRING),
    after: required(STRING),
  }),
  cancel: objectOf<Message<"cancel">>(ticketed("cancel")),
};

export function assertFromHelper(message: unknown): asserts message is ToHost {
  const type = (isRecord(message) && message["type"]) as ToHost["type"];
  assertShape(
    message,
    Object.hasOwn(TO_HOST, type) ? (TO_HOST[type] as Shape<ToHost>) : TO_HOST.pong,
    "a message",
  );
}
