// Who may call: the token, and the rules that keep other sites' pages out.
import { timingSafeEqual } from "node:crypto";

import { SHA256 } from "bun";

import { HttpError } from "./errors.js";

export const isLoopback = (hostname: string): boolean =>
  /^(localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/i.test(hostname);

/** Stops DNS rebinding: a site that points its own name at 127.0.0.1 still sends that name as the Host. */
export function checkHost(request: Request, url: URL): void {
  if (isLoopback((request.headers.get("host") ?? url.host).replace(/:\d+$/, ""))) return;
  throw new HttpError(421, "This server answers only to localhost or a loopback address");
}

export function checkToken(request: Request, token: string): void {
  const given = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1] ?? "";
  if (timingSafeEqual(SHA256.hash(given), SHA256.hash(token))) return;
  throw new HttpError(401, "Send the token that was printed at start-up, as Authorization: Bearer <token>", {
    "www-authenticate": "Bearer",
  });
}

/** Any site can make a browser send a GET, with an image for one. The browser marks such a request. */
export function checkSite(request: Request, allowOrigin: string | undefined): void {
  if (!/-site$/.test(request.headers.get("sec-fetch-site") ?? "") || corsHeaders(request, allowOrigin)) {
    return;
  }
  throw new HttpError(403, "A page on another site may not run commands");
}

export function corsHeaders(
  request: Request,
  allowOrigin: string | undefined,
): Record<string, string> | undefined {
  if (allowOrigin !== "*" && request.headers.get("origin") !== allowOrigin) return undefined;
  return {
    "access-control-allow-origin": allowOrigin,
    "access-control-allow-methods": "GET, POST",
    "access-control-allow-headers": "Authorization, Content-Type",
    "access-control-expose-headers": "Retry-After",
    vary: "Origin",
  };
}
