import { serve as listen } from "bun";

import { createHandler } from "./handler.js";
import type { ServeOptions } from "./options.js";
import { MAX_BODY_BYTES } from "./payload.js";

export { createHandler, type Handler } from "./handler.js";
export type { HandlerOptions, ServeConfig, ServeOptions } from "./options.js";

export interface Server extends AsyncDisposable {
  readonly url: URL;
  /** The page's address, with the token. */
  readonly link: string;
  readonly token: string | undefined;
  readonly endpoints: readonly string[];
  /** What the operator should know, such as that a command's help yielded no flags. */
  readonly warnings: readonly string[];
  /** Stops listening, and ends the running commands. */
  stop(): Promise<void>;
}

export async function serve({ port = 3000, ...options }: ServeOptions): Promise<Server> {
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new TypeError('Option "port" must be a whole number from 0 to 65535');
  }
  const handler = await createHandler(options);
  const { token, endpoints, warnings } = handler;
  try {
    // Bun's own limit is set higher, because its refusal gives no reason.
    const server = listen({
      port,
      hostname: options.hostname ?? "127.0.0.1",
      maxRequestBodySize: 16 * MAX_BODY_BYTES,
      fetch: handler,
    });
    const stop = async (): Promise<void> => void (await Promise.all([handler.close(), server.stop(true)]));
    // A fragment is sent to no server and kept in no log.
    const link = `${server.url}${token ? `#token=${encodeURIComponent(token)}` : ""}`;
    return { url: server.url, link, token, endpoints, warnings, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await handler.close();
    throw error;
  }
}
