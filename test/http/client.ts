import { serve } from "../../src/http/index.js";
import { DEMO } from "./tool.js";

/** A server, with short ways to call it. */
export async function start(options) {
  const server = await serve({ commands: [DEMO], port: 0, ...options });
  const send = (path, { headers, ...init } = {}) =>
    fetch(new URL(path, server.url), {
      headers: { authorization: `Bearer ${server.token}`, ...headers },
      ...init,
    });
  const post = (payload, { path = server.endpoints[0], accept = "*/*", ...init } = {}) =>
    send(path, {
      method: "POST",
      body: typeof payload === "string" ? payload : JSON.stringify(payload),
      headers: { "content-type": "application/json", accept },
      ...init,
    });
  return {
    ...server,
    send,
    post,
    text: async (...args) => (await post(...args)).text(),
    status: async (...args) => (await post(...args)).status,
  };
}
