import { type Hosts, isLoopback } from "../../policy/internal.js";
import { withoutBrackets } from "./addresses.js";

const OWN_LOOPBACK = ["localhost", "127.0.0.1", "[::1]", "0.0.0.0"];

/** Announces the proxy to the programs inside. */
export function proxyVariables(address: string, port: number, hosts: Hosts): Record<string, string> {
  const proxy = `http://${address}:${port}`;
  // A loopback address that is listed with no port means the host's, which only the proxy can reach.
  const own = OWN_LOOPBACK.filter((host) => !(isLoopback(host) && hosts.allows({ host })));
  const usual = {
    http_proxy: proxy,
    https_proxy: proxy,
    all_proxy: proxy,
    no_proxy: own.map(withoutBrackets).join(","),
  };
  return {
    ...usual,
    ...Object.fromEntries(Object.entries(usual).map(([name, value]) => [name.toUpperCase(), value])),
    // Node and Yarn ignore the usual ones unless they are told.
    NODE_USE_ENV_PROXY: "1",
    YARN_HTTP_PROXY: proxy,
    YARN_HTTPS_PROXY: proxy,
  };
}
