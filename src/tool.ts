import { SpawnError } from "./core/errors.js";
import { isRecord } from "./core/shape.js";
import type { SpawnResult } from "./core/types.js";
import { validate } from "./core/validate.js";
import { createSession, type RunOptions, type Session } from "./line/index.js";
import { RUN_OPTIONS, SYNTAX_SUMMARY, withDefaults } from "./line/options.js";
import { describePolicy } from "./policy/describe.js";
import { definePolicy, PolicyError } from "./policy/internal.js";
import type { Sandbox } from "./sandbox/index.js";

export interface ToolOptions extends RunOptions {
  /** A sandbox to run in, whose policy then applies, or `true` to start one at the first call. */
  sandbox?: Sandbox | boolean | undefined;
}

export interface CommandTool {
  name: string;
  description: string;
  inputSchema: {
    type: "object";
    properties: { command: { type: "string"; description: string } };
    required: ["command"];
    additionalProperties: false;
  };
  /** Gives text for the model, refusals included. It takes a signal, or a framework's context that holds one. */
  execute(
    input: unknown,
    context?: AbortSignal | { signal?: AbortSignal | undefined; abortSignal?: AbortSignal | undefined },
  ): Promise<string>;
}

/** A tool definition for agent frameworks. Its calls share a session, and its input is a line and nothing more. */
export function commandTool({ sandbox, ...given }: ToolOptions = {}): CommandTool {
  validate(given, RUN_OPTIONS);
  const box = typeof sandbox === "object" ? sandbox : undefined;
  const policy = given.policy ?? box?.policy ?? definePolicy({ roots: [given.cwd ?? "."] });
  const options = withDefaults<RunOptions>({ timeoutMs: 120_000, keep: "ends", policy }, given);

  const own = sandbox === true ? undefined : box ? box.createSession(options) : createSession(options);
  let confined: Promise<Session> | undefined;
  const confine = async (): Promise<Session> => {
    const { createSandbox } = await import("./sandbox/index.js");
    return (await createSandbox({ policy })).createSession(options);
  };

  return {
    name: "run_command",
    description: [
      "Runs a command line in bash syntax and gives its output. The folder and variables last between calls.",
      `It starts in ${own?.cwd ?? given.cwd ?? process.cwd()}. There is no terminal.`,
      ...(options.timeoutMs === Infinity ? [] : [`A line is stopped after ${options.timeoutMs! / 1000} s.`]),
      SYNTAX_SUMMARY,
      "Every command is checked against this policy, which you cannot change. A refusal says why.",
      describePolicy(policy),
    ].join("\n"),
    inputSchema: {
      type: "object",
      properties: { command: { type: "string", description: "The command line to run" } },
      required: ["command"],
      additionalProperties: false,
    },
    async execute(input, context) {
      const command = isRecord(input) ? input["command"] : undefined;
      if (typeof command !== "string") {
        return 'Invalid input: give { "command": "..." } with the line as a string.';
      }
      const signals = [
        options.signal,
        context instanceof AbortSignal ? context : (context?.signal ?? context?.abortSignal),
      ];
      const session = own ?? (await (confined ??= confine()));
      try {
        return report(
          await session.run(command, {
            signal: AbortSignal.any(signals.filter((signal) => signal !== undefined)),
          }),
        );
      } catch (error) {
        if (error instanceof PolicyError) {
          return lines(...outputOf(error), `Refused (${error.code}): ${error.reason}`);
        }
        if (error instanceof SpawnError) return error.message;
        throw error;
      }
    },
  };
}

const outputOf = ({ stdout, stderr }: Pick<SpawnResult, "stdout" | "stderr">): string[] => [
  stdout,
  stderr && `[stderr]\n${stderr}`,
];

const lines = (...parts: string[]): string =>
  parts
    .filter(Boolean)
    .reduce((text, part) => (text === "" || text.endsWith("\n") ? text + part : `${text}\n${part}`), "");

function report(result: SpawnResult): string {
  const { exitCode, killed, durationMs } = result;
  const ending = killed
    ? `${killed === "timeout" ? "timed out" : "aborted"} after ${(durationMs / 1000).toFixed(1)} s, `
    : "";
  return (
    lines(...outputOf(result), exitCode === 0 ? "" : `[${ending}exit code ${exitCode}]`) || "[no output]"
  );
}
