// The least that an MCP server for commands can be: it hands each line to `bash -c`, and checks nothing.
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(() => {
  const server = new Server({ name: "bash", version: "1.0.0" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/call", async ({ params }) => {
    const child = Bun.spawn(["bash", "-c", String(params.arguments?.["command"])], { stderr: "pipe" });
    const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    return { content: [{ type: "text", text: stdout + stderr }] };
  });
  return server;
});
