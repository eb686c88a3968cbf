// Real MCP clients, joined to `safespawn mcp` over stdio.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as FirstClient } from "@modelcontextprotocol/sdk/client/index.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { cliEnvironment } from "../installed.js";
import { REPO } from "../support.js";

export const CLIENTS = ["version 1", "version 2", "version 2, on the 2026 protocol"];

/** `person` answers the server's questions. The checkout's executable is used, since it has the SDK beside it. */
export async function connect(args, { kind = CLIENTS[1], person, cwd, env } = {}) {
  const isFirst = kind === CLIENTS[0];
  const client = new (isFirst ? FirstClient : Client)(
    { name: "agent", version: "1.0.0" },
    {
      capabilities: person ? { elicitation: {} } : {},
      ...(kind === CLIENTS[2] && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    },
  );
  if (person) {
    client.setRequestHandler(isFirst ? ElicitRequestSchema : "elicitation/create", ({ params }) =>
      person(params),
    );
  }
  const command = `${REPO}/src/cli/main.ts`;
  await client.connect(
    new StdioClientTransport({ command, args: ["mcp", ...args], cwd, env: cliEnvironment(env) }),
  );
  return {
    client,
    async run(command, options) {
      const request = { name: "run_command", arguments: { command } };
      const { content, isError } = await client.callTool(request, ...(isFirst ? [undefined] : []), options);
      return { text: content[0].text, isError };
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}
