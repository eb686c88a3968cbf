import { SpawnError } from "../core/errors.js";
import { assertShape, objectOf } from "../core/shape.js";
import { validate } from "../core/validate.js";
import { PolicyError } from "../policy/internal.js";
import { checkHost, checkSite, checkToken, corsHeaders, isLoopback } from "./access.js";
import { answerWithEvents, answerWithJson, answerWithText, type Run } from "./answers.js";
import { HttpError } from "./errors.js";
import { Guard } from "./guard.js";
import { HANDLER_FIELDS, type HandlerOptions } from "./options.js";
import { answerWithPage } from "./page.js";
import { argumentsOf, payloadOfBody, payloadOfQuery } from "./payload.js";
import type { Preview } from "./protocol.js";
import { remedyOptions, shellQuoted } from "./remedy.js";
import { formOf, schemaOf } from "./schema.js";
import { createService, type Invocation } from "./service.js";

export interface Handler {
  /** Given Bun's server, it lifts the idle timeout for a command that is quiet. */
  (request: Request, server?: { timeout(request: Request, seconds: number): void }): Promise<Response>;
  readonly token: string | undefined;
  /** The path of each command. */
  readonly endpoints: readonly string[];
  /** What the operator should know, such as that a command's help yielded no flags. */
  readonly warnings: readonly string[];
  /** Stops the running commands, and waits for them. */
  close(): Promise<void>;
}

const PAGE_PATH = /^\/(docs|ui)?$/;
const COMMON_HEADERS = {
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cache-control": "no-store",
};

export async function createHandler(options: HandlerOptions): Promise<Handler> {
  const startedAt = performance.now();
  validate(options, objectOf(HANDLER_FIELDS));
  if (!options.commands?.length) throw new TypeError('Option "commands" must name at least one command');
  const {
    hostname = "127.0.0.1",
    maxConcurrency = 16,
    maxOutputBytes = 16 << 20,
    timeoutMs = Infinity,
    allowGet,
    allowOrigin,
    log,
  } = options;
  const token =
    options.token ?? (process.env["SAFESPAWN_TOKEN"] || crypto.getRandomValues(new Uint8Array(24)).toHex());
  assertShape(token, HANDLER_FIELDS.token, "The token");
  if (!token && !isLoopback(hostname)) {
    throw new TypeError(`On ${hostname}, which is not loopback, the token cannot be turned off`);
  }

  const guard = await Guard.load(options);
  const service = await createService(options, guard);
  const names = [...service.endpoints.keys()];
  const endpoints = names.map((name) => `/${name}`);
  const running = new Map<Promise<unknown>, AbortController>();
  let isClosed = false;

  /** Throws if there is no room for another command. A command counts from its start until it has ended. */
  function runnerFor(invocation: Invocation, request: Request): Run {
    if (isClosed) throw new HttpError(503, "The server is shutting down");
    if (maxConcurrency > 0 && running.size >= maxConcurrency) {
      throw new HttpError(429, `${maxConcurrency} commands are already running`, { "retry-after": "1" });
    }
    return (limits, mergeStreams) => {
      const controller = new AbortController();
      for (const signal of [request.signal, limits.signal]) {
        signal?.addEventListener("abort", () => controller.abort());
      }
      if (request.signal.aborted) controller.abort();
      const result = service
        .run(invocation, { ...limits, timeoutMs, signal: controller.signal }, mergeStreams)
        .finally(() => running.delete(result));
      running.set(result, controller);
      return result;
    };
  }

  async function route(request: Request, server: Parameters<Handler>[1]): Promise<Response> {
    const url = new URL(request.url, "http://localhost");
    const { method, headers } = request;
    if (isLoopback(hostname)) checkHost(request, url);
    if (method === "OPTIONS" && corsHeaders(request, allowOrigin)) return new Response(null, { status: 204 });
    if (PAGE_PATH.test(url.pathname) && (method === "GET" || method === "HEAD")) return answerWithPage(names);

    const [, name, action] = /^\/([^/]+)(?:\/(schema|form|preview))?\/?$/.exec(url.pathname) ?? [];
    const endpoint = service.endpoints.get(
      names.find((each) => each === name || encodeURIComponent(each) === name) ?? "",
    );
    if (!endpoint) {
      return new HttpError(404, `The endpoints are ${endpoints.join(", ")}`).toResponse({ endpoints });
    }
    const methods =
      action === "schema" || action === "form" ? ["GET"] : allowGet && !action ? ["GET", "POST"] : ["POST"];
    if (!methods.includes(method)) {
      const hint = method === "GET" && !action ? ", or start the server with --allow-get" : "";
      throw new HttpError(405, `Use ${methods.join(" or ")}${hint}`, { allow: methods.join(", ") });
    }
    if (token) checkToken(request, token);
    if (action === "schema") return Response.json(schemaOf(endpoint, guard));
    if (action === "form") return Response.json(formOf(endpoint, guard));

    if (method === "GET") checkSite(request, allowOrigin);
    const payload =
      method === "GET" ? payloadOfQuery(url.searchParams, endpoint) : await payloadOfBody(request);
    const invocation = { endpoint, ...argumentsOf(payload, endpoint, guard.ruleWords) };
    const [command, args] = [endpoint.words[0]!, invocation.args];
    const decision = guard.check([command, ...args], invocation.stdin, endpoint.learned);
    if (action === "preview") {
      const line = [command, ...args].map(shellQuoted).join(" ");
      const remedy = decision.allowed ? undefined : remedyOptions(decision, guard.policy);
      return Response.json({ command, args, line, decision, remedy } satisfies Preview);
    }
    if (!decision.allowed) throw new PolicyError(decision);

    const run = runnerFor(invocation, request);
    log?.(`run ${JSON.stringify([command, ...args])}`);
    server?.timeout(request, 0);
    const accept = headers.get("accept") ?? "";
    if (/application\/json/i.test(accept)) return answerWithJson(run, command, args, maxOutputBytes);
    return (/application\/x-ndjson/i.test(accept) ? answerWithEvents : answerWithText)(run);
  }

  function failure(error: Error): Response {
    if (error instanceof HttpError) return error.toResponse();
    if (error instanceof PolicyError) {
      log?.(`refused: ${error.message}`);
      const remedy = remedyOptions(error.decision, guard.policy);
      return new HttpError(403, error.message).toResponse({ remedy });
    }
    log?.(`failed: ${error.message}`);
    const status = error instanceof SpawnError && error.code === "E2BIG" ? 413 : 500;
    return new HttpError(status, error.message).toResponse();
  }

  const handler = async (request: Request, server?: Parameters<Handler>[1]): Promise<Response> => {
    const response = await route(request, server).catch(failure);
    for (const [name, value] of Object.entries({ ...COMMON_HEADERS, ...corsHeaders(request, allowOrigin) })) {
      response.headers.set(name, value);
    }
    return response;
  };
  const close = async (): Promise<void> => {
    isClosed = true;
    for (const controller of running.values()) controller.abort();
    await Promise.allSettled(running.keys());
    await service.close();
  };
  const warnings = [...service.endpoints]
    .filter(([, { flags }]) => flags.size === 0)
    .map(
      ([name, { helpCommand }]) =>
        `/${name} has no flags: none were found in the output of "${helpCommand.join(" ")}"`,
    );
  log?.(`ready in ${Math.round(performance.now() - startedAt)} ms`);
  return Object.assign(handler, { token: token || undefined, endpoints, warnings, close });
}
