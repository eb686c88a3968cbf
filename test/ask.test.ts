import { expect, test } from "bun:test";

import { ask, AskError } from "../src/ask.js";
import { completion, standIn } from "./model.js";
import { tree } from "./policy/tree.js";
import { rejection, snapshot, withEnv } from "./support.js";

const apiKey = "sk-test-0123456789";
const { root, policy } = tree();

test("it sends one request built from the policy, and runs nothing", async () => {
  using server = standIn(() => completion("```bash\ntouch new\n```"));
  const before = snapshot(root);
  const options = {
    baseUrl: server.baseUrl,
    apiKey,
    model: "small",
    cwd: root,
    policy: policy({ capabilities: ["write"] }),
  };
  expect(await ask("make a file", options)).toEqual({ command: "touch new", decision: { allowed: true } });
  expect(snapshot(root)).toEqual(before);
  expect(server.requests).toMatchObject([
    { path: "/v1/chat/completions", authorization: `Bearer ${apiKey}`, body: { model: "small" } },
  ]);
  expect(server.requests[0].body.messages[0].content).toContain("mkdir");
});

test.each([
  ["`ls -l`", undefined],
  ["for f in *; do wc $f; done", undefined],
  ["cat leak", "path"],
  ["", "syntax"],
  ["unsupported", "unsupported"],
  ["You can use ls for that", "command"],
  ["which folder do you mean?", "syntax"],
  ["ls\nThis lists the files.", "syntax"],
  ["Here it is:\n```\nls\n```", "syntax"],
  ["echo \x1b[2J", "syntax"],
])("under exec, the reply %j is refused as %p", async (reply, code) => {
  using server = standIn(() => completion(reply));
  const { decision } = await ask("x", {
    baseUrl: server.baseUrl,
    cwd: root,
    policy: policy({ capabilities: ["read", "exec"] }),
  });
  expect(decision.code).toBe(code);
});

test.each([
  ["stop", true],
  ["eos", true],
  ["end_turn", true],
  ["length", false],
  ["model_length", false],
  ["content_filter", false],
  ["error", false],
  ["tool_calls", false],
  [null, false],
])("a reply whose finish_reason is %p counts as whole: %p", async (reason, isWhole) => {
  using server = standIn(() => completion("ls | head", reason));
  expect((await ask("x", { baseUrl: server.baseUrl })).decision).toEqual(
    isWhole
      ? { allowed: true }
      : { allowed: false, code: "limit", reason: expect.stringContaining("cut off") },
  );
});

test.each([
  ["<think>\nMaybe `pwd`.\n</think>\n\nls -l", "ls -l"],
  ["\n<thinking></thinking>```sh\nls -l\n```", "ls -l"],
  ["The tag was opened in the prompt.\n</think>\n\nls -l", "ls -l"],
  ["<think>a</think>\necho '</think>'", "echo '</think>'"],
  ["echo '<think>a</think>' b", "echo '<think>a</think>' b"],
  ["<think>ls", ""],
  [
    [
      { type: "thinking", thinking: [{ type: "text", text: "pwd" }] },
      { type: "reasoning", text: "pwd" },
      { type: "text", text: "ls" },
      { type: "text", text: " -l" },
    ],
    "ls -l",
  ],
])("the content %j holds the command %j", async (content, command) => {
  using server = standIn(() => completion(content));
  expect(await ask("x", { baseUrl: server.baseUrl })).toMatchObject({
    command,
    decision: { allowed: command !== "" },
  });
});

test.each([
  ["/", ""],
  ["?api-version=2024-10-21", "?api-version=2024-10-21"],
  ["/?a=b/#c", "?a=b/"],
  ["/chat/completions?a=b", "?a=b"],
])("a base URL may end in %j", async (end, query) => {
  using server = standIn(() => completion("ls"));
  await ask("x", { baseUrl: server.baseUrl + end });
  expect(server.requests[0].path).toBe(`/v1/chat/completions${query}`);
});

test.each([
  [["max_completion_tokens"], ["max_tokens"]],
  [["max_completion_tokens", "max_tokens"], []],
])("a server that rejects %j is sent %j", async (rejected, sent) => {
  using server = standIn((_text, _count, body) => {
    const name = rejected.find((each) => each in body);
    return name ? Response.json({ detail: [{ loc: ["body", name] }] }, { status: 422 }) : completion("ls");
  });
  expect((await ask("x", { baseUrl: server.baseUrl })).command).toBe("ls");
  expect(Object.keys(server.requests.at(-1).body)).toEqual(["model", "messages", ...sent]);
});

test.each([
  '{ "message": "no such model" }',
  '{ "error": "no such model" }',
  '[{ "error": { "code": 404, "message": "no such model" } }]',
  '{ "detail": "no such model" }',
  '{ "error": "Not Found", "message": "no such model" }',
  "no such model\n",
])("the error body %j keeps its text", async (body) => {
  using server = standIn(() => new Response(body, { status: 404 }));
  expect((await rejection(ask("x", { baseUrl: server.baseUrl }))).message).toEndWith(": no such model");
});

test.each([
  [401, {}, "OPENAI_API_KEY", 1],
  [400, {}, "bad [key]", 1],
  [429, {}, "rate limit", 3],
  [429, { code: "insufficient_quota" }, "quota", 1],
  [503, {}, "server error", 3],
  [200, {}, "not a chat completion", 1],
])("status %d %j says %j, after %d requests, without the key", async (status, extra, text, count) => {
  using server = standIn(() =>
    Response.json(
      { error: { message: `bad ${apiKey}`, ...extra } },
      { status, headers: { "retry-after": "0.01" } },
    ),
  );
  const error = await rejection(ask("x", { baseUrl: server.baseUrl, apiKey }));
  expect(error).toBeInstanceOf(AskError);
  expect(error.message).toContain(text);
  expect(error.message).not.toContain(apiKey);
  expect(server.requests).toHaveLength(count);
});

test("a passing failure is retried, and a stalled server is given up on", async () => {
  using flaky = standIn((_, count) => (count === 1 ? new Response("", { status: 500 }) : completion("ls")));
  expect((await ask("x", { baseUrl: flaky.baseUrl })).command).toBe("ls");
  using stalled = standIn(() => new Promise(() => {}));
  expect((await rejection(ask("x", { baseUrl: stalled.baseUrl, timeoutMs: 100 }))).message).toContain(
    "did not answer",
  );
});

test("with no key, the default address is never called", () =>
  withEnv({ OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined }, async () => {
    // The aborted signal would stop any request before it left.
    expect((await rejection(ask("x", { signal: AbortSignal.abort() }))).message).toContain(
      "Set OPENAI_API_KEY",
    );
  }));
