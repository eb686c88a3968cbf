// The tool as an MCP server on stdio, for both the 2025 and the 2026 protocol.
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";

import manifest from "../../../package.json" with { type: "json" };
import type { CommandTool } from "../../tool.js";
import { approverFor, type Ask } from "./approval.js";
import { Rounds } from "./rounds.js";

/** How long a person has to answer. The SDK's own default is meant for machines. */
const QUESTION_TIMEOUT_MS = 3_600_000;

/** Settles when the client has gone. */
export function serveTool(tool: CommandTool): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  class Transport extends StdioServerTransport {
    override close(): Promise<void> {
      return super.close().finally(resolve);
    }
  }
  serveStdio(({ era }) => serverFor(tool, era === "modern"), { transport: new Transport() });
  return promise;
}

function serverFor({ name, description, inputSchema, run }: CommandTool, asksInRounds: boolean): Server {
  const server = new Server(
    { name: manifest.name, version: manifest.version },
    { capabilities: { tools: {} } },
  );
  const rounds = new Rounds();

  const canAsk = ({ mcpReq }: ServerContext): boolean => {
    const envelope = mcpReq.envelope as Record<string, ClientCapabilities | undefined> | undefined;
    const { elicitation } = envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities() ?? {};
    // A client that names no mode has forms.
    return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
  };
  const call = async (input: unknown, signal: AbortSignal, ask?: Ask): Promise<CallToolResult> => {
    const { text, isError } = await run(input, { signal, approve: ask && approverFor(ask) }).catch(
      (error: Error) => ({ text: error.message, isError: true }),
    );
    return { content: [{ type: "text", text }], isError };
  };

  server.setRequestHandler("tools/list", () => ({ tools: [{ name, description, inputSchema }] }));
  server.setRequestHandler("tools/call", ({ params }, context) => {
    if (params.name !== name) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `The only tool here is ${name}`);
    }
    const { signal, elicitInput } = context.mcpReq;
    if (!canAsk(context)) return call(params.arguments, signal);
    if (asksInRounds) return rounds.serve(context, (...rest) => call(params.arguments, ...rest));
    return call(params.arguments, signal, (form) =>
      elicitInput(form, { signal, timeout: QUESTION_TIMEOUT_MS }),
    );
  });
  return server;
}
