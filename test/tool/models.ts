// Stand-ins for models. Each calls the tool once with `command`, and then says what the tool answered.
import { MockLanguageModelV4 } from "ai/test";

/** `tools` collects the definitions that the model was sent. */
export const vercelModel = (command, tools = []) =>
  new MockLanguageModelV4({
    async doGenerate(request) {
      tools.push(...request.tools);
      const text = request.prompt.at(-1).content[0].output?.value;
      const call = {
        type: "tool-call",
        toolCallId: "1",
        toolName: "bash",
        input: JSON.stringify({ command }),
      };
      return {
        content: [text ? { type: "text", text } : call],
        finishReason: { unified: text ? "stop" : "tool-calls" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      };
    },
  });

/** Speaks Anthropic's Messages API and OpenAI's Chat Completions. */
export function modelServer(command, tools = []) {
  const anthropic = ({ content }) => {
    const text = content[0].content;
    const call = { type: "tool_use", id: "1", name: "run_command", input: { command } };
    return {
      role: "assistant",
      content: [text ? { type: "text", text } : call],
      stop_reason: text ? "end_turn" : "tool_use",
      usage: {},
    };
  };
  const openai = ({ role, content }) => {
    const call = {
      id: "1",
      type: "function",
      function: { name: "run_command", arguments: JSON.stringify({ command }) },
    };
    const message = role === "tool" ? { content } : { content: null, tool_calls: [call] };
    return { choices: [{ message: { role: "assistant", ...message }, finish_reason: "stop" }] };
  };
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const body = await request.json();
      tools.push(...(body.tools ?? []));
      return Response.json((request.url.includes("/messages") ? anthropic : openai)(body.messages.at(-1)));
    },
  });
}
