// A refusal as a form for a person, and their reply as an answer to `approve`.
import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";

import { shellQuoted } from "../../http/remedy.js";
import type { RunOptions } from "../../line/index.js";
import { visible } from "../output.js";

export interface Reply {
  action: "accept" | "decline" | "cancel";
  content?: Record<string, unknown> | undefined;
}

export type Ask = (form: ElicitRequestFormParams) => Promise<Reply>;

/** Questions are put one at a time, though the commands of a pipeline may raise them together. */
export function approverFor(ask: Ask): NonNullable<RunOptions["approve"]> {
  let last: Promise<unknown> | undefined;
  return async ({ reason }, { argv, cwd }) => {
    const message = [reason, `Command: ${argv.map(shellQuoted).join(" ")}`, `Folder: ${cwd}`]
      .map(visible)
      .join("\n");
    const form = { message, requestedSchema: { type: "object" as const, properties: {} } };
    const reply = (last ?? Promise.resolve())
      .then(() => ask(form))
      .catch((): Reply => ({ action: "cancel" }));
    last = reply;
    return (await reply).action === "accept";
  };
}
