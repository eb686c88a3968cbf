// The line layer as a tool for agents: a description, a schema, and a session behind them.
import { resolve } from "node:path";

import { type Fields, isRecord, objectOf, shape } from "./core/shape.js";
import { validate } from "./core/validate.js";
import { createSession, type RunOptions, type Session } from "./line/index.js";
import { LINE_FIELDS, SYNTAX_SUMMARY, withDefaults } from "./line/options.js";
import { sessionOn } from "./line/session.js";
import { describePolicy } from "./policy/describe.js";
import { definePolicy } from "./policy/index.js";
import { backstopFor, whyCheckAlone } from "./sandbox/default.js";
import type { Sandbox, SandboxOptions } from "./sandbox/index.js";
import { type Answer, answerTo, answerToError, errorAnswer } from "./tool/answer.js";
import { type InputSchema, inputSchema, readInput } from "./tool/input.js";

export type { Answer } from "./tool/answer.js";
export type { ToolInput } from "./tool/input.js";

export interface ToolOptions extends RunOptions {
  /**
   * `true` or options: start a sandbox at the first call. A sandbox: run in it, under its policy. `false`: run on the
   * check alone. Unset: Landlock stands behind the check, where the policy and the system allow it.
   */
  sandbox?: boolean | SandboxOptions | Sandbox | undefined;
  /** The longest `timeout` that a model may ask for. Unset: `timeoutMs` if that is given, or else 600,000. */
  maxTimeoutMs?: number | undefined;
}

type MaybeSignal = AbortSignal | null | undefined;

/** What an SDK passes beside the input. Each has its own place for the signal. */
export interface ToolContext {
  /** Anthropic, and version 1 of MCP. */
  signal?: MaybeSignal;
  /** Vercel AI. */
  abortSignal?: MaybeSignal;
  /** OpenAI. */
  controller?: { signal: MaybeSignal } | undefined;
  /** Version 2 of MCP. */
  mcpReq?: { signal: MaybeSignal } | undefined;
  /** In place of the tool's own, for this call. */
  approve?: RunOptions["approve"];
}

export interface CommandTool extends AsyncDisposable {
  name: string;
  description: string;
  inputSchema: InputSchema;
  /** Runs the input's line, once the earlier ones have ended. A refusal is an answer too. */
  run: (input: unknown, context?: ToolContext | MaybeSignal) => Promise<Answer>;
  /** As `run`, and gives only the text. */
  execute: (input: unknown, context?: ToolContext | MaybeSignal) => Promise<string>;
  /** Ends the session, its jobs, and any sandbox that the tool started. */
  close: () => Promise<void>;
}

const DEFAULTS = { timeoutMs: 120_000, keep: "ends" } as const;
const MAX_TIMEOUT_MS = 600_000;
const CLOSED = errorAnswer("The tool is closed.");

const TOOL_FIELDS: Fields<ToolOptions> = {
  ...LINE_FIELDS,
  maxTimeoutMs: LINE_FIELDS.timeoutMs,
  sandbox: shape(
    "true, false, a sandbox or a sandbox's options",
    (value) => typeof value === "boolean" || isRecord(value),
  ),
};

/** A tool definition for agent frameworks. Its calls share a session, and no input can change its policy. */
export function commandTool(options: ToolOptions = {}): CommandTool {
  validate(options, objectOf(TOOL_FIELDS));
  const { sandbox, maxTimeoutMs = options.timeoutMs ?? MAX_TIMEOUT_MS, ...given } = options;
  const timeoutMs = Math.min(given.timeoutMs ?? DEFAULTS.timeoutMs, maxTimeoutMs);
  const settings = typeof sandbox === "object" ? sandbox : {};
  const policy = given.policy ?? settings.policy ?? definePolicy({ roots: [given.cwd ?? "."] });
  const cwd = resolve(given.cwd ?? (policy.reaches(process.cwd()) ? "." : (policy.config.roots[0] ?? ".")));
  const lineOptions = { ...withDefaults<RunOptions>(DEFAULTS, given), policy, cwd, transcript: true };

  /** What the tool started, and so must close. */
  let own: { close(): Promise<void> } | undefined;
  const open = async (): Promise<Session> => {
    if (sandbox) {
      const box = await (await import("./sandbox/index.js")).createSandbox({ policy, ...settings });
      return (own = box).createSession(lineOptions);
    }
    if (sandbox === false || whyCheckAlone(policy)) return createSession(lineOptions);
    const backstop = backstopFor(policy);
    own = backstop;
    return sessionOn((...line) => backstop.runLine(...line), lineOptions);
  };
  /** Absent until the first call, and again if that cannot start a sandbox. */
  let opening: Session | Promise<Session> | undefined;
  if ("createSession" in settings) opening = settings.createSession(lineOptions);
  const closing = new AbortController();

  const run: CommandTool["run"] = async (input, context) => {
    const reading = readInput(input);
    if (reading.issues) return errorAnswer(`Invalid input: ${reading.issues[0].message}.`);
    if (closing.signal.aborted) return CLOSED;
    const { command, timeout } = reading.value;
    const limitMs = timeout ? Math.min(timeout * 1000, maxTimeoutMs) : timeoutMs;
    const call: ToolContext = context instanceof AbortSignal ? { signal: context } : (context ?? {});
    const signal = AbortSignal.any([closing.signal, given.signal, signalIn(call)].filter((each) => !!each));
    const session = await (opening ??= open().catch((error) => {
      opening = undefined;
      throw error;
    }));
    return session
      .run(command, { signal, timeoutMs: limitMs, approve: call.approve })
      .then((result) => answerTo(result, limitMs, limitMs < maxTimeoutMs))
      .catch((error) => (closing.signal.aborted ? CLOSED : answerToError(error)));
  };
  const close = async (): Promise<void> => {
    closing.abort();
    await Promise.allSettled([Promise.resolve(opening).then((session) => session?.close())]);
    await own?.close();
  };

  return {
    name: "run_command",
    description: [
      "Runs a command line in bash syntax and gives its output. The folder, variables, functions and jobs last between calls.",
      `It starts in ${cwd}. There is no terminal.`,
      SYNTAX_SUMMARY,
      "Every command is checked against this policy, which you cannot change. A refusal says why.",
      describePolicy(policy, Boolean(sandbox)),
    ].join("\n"),
    inputSchema: inputSchema(timeoutMs, maxTimeoutMs),
    run,
    execute: async (input, context) => (await run(input, context)).text,
    close,
    [Symbol.asyncDispose]: close,
  };
}

const signalIn = ({ signal, abortSignal, controller, mcpReq }: ToolContext): MaybeSignal =>
  signal ?? abortSignal ?? controller?.signal ?? mcpReq?.signal;
