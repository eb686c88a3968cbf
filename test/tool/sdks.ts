// The tool in each SDK, as docs/agents.md has it. sdks.test.ts both runs this and type-checks it.
import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { McpServer } from "@modelcontextprotocol/server";
import { generateText, type LanguageModel, stepCountIs } from "ai";
import OpenAI from "openai";

import type { CommandTool } from "../../src/tool.js";

const messages = [{ role: "user" as const, content: "Look around." }];

export async function vercel(tool: CommandTool, model: LanguageModel, abortSignal: AbortSignal) {
  return (
    await generateText({ model, messages, tools: { bash: tool }, stopWhen: stepCountIs(2), abortSignal })
  ).text;
}

export async function anthropic(tool: CommandTool, baseURL: string, signal: AbortSignal) {
  const { name, description, inputSchema, execute } = tool;
  ({ name, description, input_schema: inputSchema }) satisfies Anthropic.Tool;
  const { content } = await new Anthropic({ baseURL, apiKey: "none" }).beta.messages.toolRunner(
    {
      model: "mock",
      max_tokens: 100,
      messages,
      tools: [betaTool({ name, description, inputSchema, run: execute })],
    },
    { signal },
  );
  return content[0]?.type === "text" && content[0].text;
}

export function openai(tool: CommandTool, baseURL: string, signal: AbortSignal) {
  const { name, description, inputSchema: parameters, execute } = tool;
  ({ type: "function", function: { name, description, parameters } }) satisfies OpenAI.ChatCompletionTool;
  ({ type: "function", name, description, parameters, strict: false }) satisfies OpenAI.Responses.Tool;
  const definition = { name, description, parameters, parse: JSON.parse, function: execute };
  return new OpenAI({ baseURL, apiKey: "none" }).chat.completions
    .runTools({ model: "mock", messages, tools: [{ type: "function", function: definition }] }, { signal })
    .finalContent();
}

export function mcp1({ name, description, inputSchema, run }: CommandTool) {
  const server = new Server({ name: "commands", version: "1.0.0" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [{ name, description, inputSchema }] }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, context) => {
    const { text, isError } = await run(params.arguments, context);
    return { content: [{ type: "text", text }], isError };
  });
  return server;
}

export function mcp2({ name, description, inputSchema, run }: CommandTool) {
  const server = new McpServer({ name: "commands", version: "1.0.0" });
  server.registerTool(name, { description, inputSchema }, async (input, context) => {
    const { text, isError } = await run(input, context);
    return { content: [{ type: "text", text }], isError };
  });
  return server;
}
