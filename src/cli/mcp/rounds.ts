// In the 2026 protocol a server cannot send a question. It ends the request with one, and the client
// repeats the request with the answer. The line may be half run by then, so it waits here for the next round.
import {
  type CallToolResult,
  inputRequired,
  type InputRequiredResult,
  inputResponse,
  type ServerContext,
} from "@modelcontextprotocol/server";

import type { Ask, Reply } from "./approval.js";

type Outcome = CallToolResult | InputRequiredResult;

/** A client that gives up on a question does not say so, and the calls behind it would wait for ever. */
const PATIENCE_MS = 20_000;

/** One call, over all of its rounds. */
interface Call {
  controller: AbortController;
  /** Ends the request of the current round. */
  respond: (outcome: Outcome) => void;
  /** Present while a question is open. */
  reply?: ((reply: Reply) => void) | undefined;
}

const WITHDRAWN: CallToolResult = {
  content: [{ type: "text", text: "The line was stopped while its question was open. Run it again." }],
  isError: true,
};

export class Rounds {
  /** The calls that have not ended, by the state that their client sends back. */
  readonly #calls = new Map<string, Call>();
  #timer: Timer | undefined;

  /** Begins a call with `start`, or carries on with the one that this request answers. */
  async serve(
    { mcpReq }: ServerContext,
    start: (signal: AbortSignal, ask: Ask) => Promise<CallToolResult>,
  ): Promise<Outcome> {
    const { promise, resolve: respond } = Promise.withResolvers<Outcome>();
    const state = mcpReq.requestState<string>();
    const call = state === undefined ? this.#begin(start, respond) : this.#calls.get(state);
    if (!call || (state !== undefined && !call.reply)) return WITHDRAWN;

    const abort = (): void => call.controller.abort();
    if (mcpReq.signal.aborted) abort();
    mcpReq.signal.addEventListener("abort", abort);
    const response = inputResponse(mcpReq.inputResponses, "approval");
    call.reply?.(response.kind === "elicit" ? response : { action: "cancel" });
    Object.assign(call, { respond, reply: undefined });
    this.#watch();
    return promise.finally(() => mcpReq.signal.removeEventListener("abort", abort));
  }

  #begin(start: Parameters<Rounds["serve"]>[1], respond: Call["respond"]): Call {
    const call: Call = { controller: new AbortController(), respond };
    let requestState = crypto.randomUUID();
    const ask: Ask = (form) =>
      new Promise((reply) => {
        // Each question has a state of its own, so that an answer sent twice cannot pass for the next one.
        this.#calls.delete(requestState);
        this.#calls.set((requestState = crypto.randomUUID()), Object.assign(call, { reply }));
        call.respond(
          inputRequired({ requestState, inputRequests: { approval: inputRequired.elicit(form) } }),
        );
        this.#watch();
      });
    this.#calls.set(requestState, call);
    void start(call.controller.signal, ask).then((result) => {
      this.#calls.delete(requestState);
      call.respond(result);
      this.#watch();
    });
    return call;
  }

  /** Stops a line once its open question has held up another call for too long. */
  #watch(): void {
    const asking = this.#calls.size > 1 && this.#calls.values().find(({ reply }) => reply);
    if (asking) this.#timer ??= setTimeout(() => asking.controller.abort(), PATIENCE_MS).unref();
    else this.#timer = void clearTimeout(this.#timer);
  }
}
