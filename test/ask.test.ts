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

test("a reply that was cut off is refused, though it parses", async () => {
  using server = standIn(() => completion("ls | head", "length"));
  expect((await ask("x", { baseUrl: server.baseUrl })).decision.reason).toContain("cut off");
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
