import { expect, test } from "bun:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { commandTool } from "../src/tool.js";
import { MARKER, tree } from "./policy/tree.js";

test("it works through the MCP SDK's server and client", async () => {
  const { root } = tree();
  const { execute, ...definition } = commandTool({ cwd: root });
  const server = new Server({ name: "commands", version: "1.0.0" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [definition] }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, context) => ({
    content: [{ type: "text", text: await execute(params.arguments, context) }],
  }));
  const client = new Client({ name: "agent", version: "1.0.0" });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);

  const [{ name, description }] = (await client.listTools()).tools;
  const call = async (command) => (await client.callTool({ name, arguments: { command } })).content[0].text;
  expect(description).toContain(root);
  expect(await call("cd sub")).toBe("[no output]");
  expect(await call("cat c.py; echo e >&2; false")).toBe("x = 1\n[stderr]\ne\n[exit code 1]");
  expect(await call("echo a; f=../leak; cat $f")).toMatch(/^a\nRefused \(path\): "\.\.\/leak" leads outside/);
  await client.close();
});

test("the description follows the policy", () => {
  const { policy } = tree();
  const describe = (config) => commandTool({ policy: policy(config) }).description;
  expect(describe()).not.toContain("mkdir");
  expect(
    describe({ capabilities: ["read", "write"], commands: { allow: ["npm test"], deny: ["git commit"] } }),
  ).toMatch(/mkdir[^]*npm test[^]*Forbidden commands: git commit/);
});

test("the model's input cannot widen the policy", async () => {
  const { base, root } = tree();
  const tool = commandTool({ cwd: root });
  const answer = await tool.execute({
    command: "cat leak",
    cwd: base,
    policy: { roots: ["/"] },
    approve: true,
  });
  expect(answer).toStartWith("Refused");
  expect(answer).not.toContain(MARKER);
  expect(await tool.execute({ command: ["ls"] })).toStartWith("Invalid input");
});

test("long output keeps both ends, and a line can time out or be aborted", async () => {
  const tool = commandTool({ cwd: tree().root, timeoutMs: 500 });
  expect(await tool.execute({ command: "seq 100000" })).toMatch(/^1\n2\n[^]*bytes dropped[^]*\n100000\n$/);
  expect(await tool.execute({ command: "sleep 600" })).toContain("timed out");
  expect(await tool.execute({ command: "sleep 600" }, AbortSignal.timeout(50))).toContain("aborted");
});
