// What a model may send: a line, and how long it may take.
import { isRecord } from "../core/shape.js";

export interface ToolInput {
  command: string;
  /** In seconds. */
  timeout?: number | undefined;
}

// Aliases, since the SDKs want an index signature, which no interface has.
type JsonSchema = {
  type: "object";
  properties: {
    command: { type: "string"; description: string };
    timeout: { type: "number"; description: string };
  };
  required: ["command"];
  additionalProperties: false;
};

type Reading = { value: ToolInput; issues?: undefined } | { issues: [{ message: string }] };

/** A JSON Schema that is also a Standard Schema (standardschema.dev), since some SDKs take only those. */
export type InputSchema = JsonSchema & {
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: "safespawn";
    readonly validate: (input: unknown) => Reading;
    readonly jsonSchema: { input(): JsonSchema; output(): JsonSchema };
    readonly types?: { input: ToolInput; output: ToolInput } | undefined;
  };
};

/** Other keys are passed over, and a null counts as absent: models add both. */
export function readInput(input: unknown): Reading {
  const invalid = (message: string): Reading => ({ issues: [{ message }] });
  const { command, timeout = null } = isRecord(input) ? input : {};
  if (typeof command !== "string") return invalid('give { "command": "..." } with the line as a string');
  if (timeout === null) return { value: { command } };
  return typeof timeout === "number" && timeout > 0
    ? { value: { command, timeout } }
    : invalid('"timeout" must be a number of seconds above 0');
}

export function inputSchema(timeoutMs: number, maxTimeoutMs: number): InputSchema {
  const usual = timeoutMs === Infinity ? "none" : timeoutMs / 1000;
  const most = maxTimeoutMs === Infinity ? "" : `, at most ${maxTimeoutMs / 1000}`;
  const json = (): JsonSchema => ({
    type: "object",
    properties: {
      command: { type: "string", description: "The command line to run" },
      timeout: { type: "number", description: `Seconds until the line is stopped (default ${usual}${most})` },
    },
    required: ["command"],
    additionalProperties: false,
  });
  const standard: InputSchema["~standard"] = {
    version: 1,
    vendor: "safespawn",
    validate: readInput,
    jsonSchema: { input: json, output: json },
  };
  // Not enumerable, so that what is sent to a model is plain JSON Schema.
  return Object.defineProperty(json(), "~standard", { value: standard }) as InputSchema;
}
