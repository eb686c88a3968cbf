// The ways to run a line that tool.ts compares. Each takes a folder, and gives a function from a line to its output.
import { commandTool, type ToolOptions } from "../src/tool.js";
import { rawSpawn } from "./measure.js";

type Caller = (line: string) => Promise<string>;

function throughTool(options: ToolOptions): Caller {
  const { execute } = commandTool(options);
  return (command) => execute({ command });
}

async function throughMcp(cwd: string, command: string, ...args: string[]): Promise<Caller> {
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client({ name: "bench", version: "1.0.0" });
  await client.connect(new StdioClientTransport({ command, args, cwd }));
  return async (line) => {
    const { content } = await client.callTool({ name: "run_command", arguments: { command: line } });
    return (content[0] as { text: string }).text;
  };
}

export const CALLERS = {
  "bash -c": (cwd) => (line) => rawSpawn(["bash", "-c", line], { cwd }),
  "commandTool()": (cwd) => throughTool({ cwd }),
  "sandbox: false": (cwd) => throughTool({ cwd, sandbox: false }),
  "an MCP server on bash -c": (cwd) => throughMcp(cwd, process.execPath, `${import.meta.dir}/bash-server.ts`),
  "safespawn mcp": (cwd) => throughMcp(cwd, `${import.meta.dir}/../src/cli/main.ts`, "mcp"),
} satisfies Record<string, (cwd: string) => Caller | Promise<Caller>>;
