import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";

import { Client, InMemoryTransport } from "@modelcontextprotocol/client";

import { commandTool } from "../../src/tool.js";
import { bun } from "../installed.js";
import { tree } from "../policy/tree.js";
import { REPO, scratch, until } from "../support.js";
import { modelServer, vercelModel } from "./models.js";
import { anthropic, mcp1, mcp2, openai, vercel } from "./sdks.js";

const overHttp = (sdk) => async (tool, command, signal, sent) => {
  await using server = modelServer(command, sent);
  return await sdk(tool, server.url.href, signal);
};

const overMcp = (serverFor) => async (tool, command, signal, sent) => {
  const client = new Client({ name: "agent", version: "1.0.0" });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([serverFor(tool).connect(far), client.connect(near)]);
  sent.push(...(await client.listTools()).tools);
  return (await client.callTool({ name: tool.name, arguments: { command } }, { signal })).content[0].text;
};

test.each([
  ["Vercel AI", (tool, command, signal, sent) => vercel(tool, vercelModel(command, sent), signal)],
  ["Anthropic", overHttp(anthropic)],
  ["OpenAI", overHttp(openai)],
  ["MCP 1", overMcp(mcp1)],
  ["MCP 2", overMcp(mcp2)],
])("the %s SDK sends the definition, calls the tool, and cancels a line", async (_, converse) => {
  const { root, policy } = tree();
  await using tool = commandTool({ policy: policy({ capabilities: ["read", "write"] }) });
  const controller = new AbortController();
  const sent = [];
  expect(await converse(tool, "cat b.txt", controller.signal, sent)).toBe("c 3\n");
  const { description, inputSchema, input_schema, parameters } = sent[0].function ?? sent[0];
  expect(description).toBe(tool.description);
  expect(JSON.parse(JSON.stringify(inputSchema ?? input_schema ?? parameters))).toEqual({
    ...tool.inputSchema,
  });

  const cancelled = converse(tool, "touch begun; sleep 600", controller.signal, sent).catch(() => {});
  await until(() => existsSync(`${root}/begun`));
  controller.abort();
  await cancelled;
  expect(await tool.execute({ command: "echo $?" }, { signal: null })).toBe("130\n");
});

test("it passes tsc in each SDK", () => {
  const config = `${scratch()}/tsconfig.json`;
  const compilerOptions = {
    typeRoots: [`${REPO}/node_modules/@types`],
    // The SDKs' own types do not hold under it.
    exactOptionalPropertyTypes: false,
  };
  const include = [`${import.meta.dir}/sdks.ts`, `${REPO}/src/**/*.d.ts`];
  writeFileSync(config, JSON.stringify({ extends: `${REPO}/tsconfig.json`, compilerOptions, include }));
  expect(bun(REPO, "node_modules/.bin/tsc", "-p", config)).toBe("");
});
