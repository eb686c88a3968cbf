import { readFileSync } from "node:fs";

import { YAML } from "bun";

import type { Review } from "../../../entry.js";
import { certainOperands, checkHost, checkProxyVariables, endpointOf } from "../reach.js";
import { settingsFolder } from "./login.js";
import { valuesOf, variableOf } from "./values.js";

const GITHUB = "github.com";
const HTTPS_PORT = 443;

/** Holds the hosts that gh would talk to against the policy, and gives those that the command names. */
export function checkGitHubHosts(review: Review): string[] {
  const named = namedHosts(review);
  const { hosts } = review.bounds;
  if (!hosts) return named;
  checkProxyVariables(review);
  // GitHub's own service answers at another name than the one that people type. Either may be listed.
  const apiOf = (host: string): string => host.replace(/^(?=(github\.com|[\w-]+\.ghe\.com)$)/i, "api.");
  const isListed = (host: string): boolean =>
    [host, apiOf(host)]
      .map((each) => endpointOf(each, HTTPS_PORT))
      .some((each) => each && hosts.allows(each));

  const chosen = variableOf(review, "GH_HOST");
  const known = chosen ? [chosen] : [...new Set([...loggedInHosts(), GITHUB])];
  const usual = known.find(isListed);
  const reached = named.length > 0 ? named : [usual ?? known[0]!];
  for (const host of reached) if (!isListed(host)) checkHost(review, apiOf(host), HTTPS_PORT);
  // Otherwise gh takes any host that it knows from the repository's remotes.
  if (usual && !known.every(isListed)) review.start.env["GH_HOST"] = usual;
  return named;
}

function namedHosts(review: Review): string[] {
  const [, group, action] = review.command.words;
  if (group === "search") return [];
  // Of a command that is not understood, only the first word can be told from an option's text.
  const operands = certainOperands(review).slice(0, 1);
  const repositories = [
    ...valuesOf(review, "repo"),
    review.changes["GH_REPO"] ?? "",
    ...(group === "repo" && action !== "list" ? operands : []),
  ];
  return [
    ...valuesOf(review, "hostname"),
    ...repositories.flatMap((repository) => hostOfRepository(repository) ?? []),
    ...operands.flatMap((operand) => hostOfUrl(operand) ?? []),
    // gh fills in a placeholder such as {owner} before it looks for a scheme.
    ...operands.filter((path) => group === "api" && /^[^/?]*[{:]/.test(path) && !hostOfUrl(path)),
  ];
}

const hostOfUrl = (url: string): string | undefined =>
  /^https:\/\/([^/]*)/i.exec(url)?.[1] ?? /^http:\/\/[^/]*/i.exec(url)?.[0];

/** From a URL, `git@host:owner/name` or `host/owner/name`. */
const hostOfRepository = (repository: string): string | undefined =>
  hostOfUrl(repository) ??
  /^[\w+]+:\/\/(?:[^/]*@)?([^/:]*)/.exec(repository)?.[1] ??
  /^git@([^/:]*)/.exec(repository)?.[1] ??
  /^([^/]*)\/[^/]*\//.exec(repository)?.[1];

function loggedInHosts(): string[] {
  try {
    return Object.keys(YAML.parse(readFileSync(`${settingsFolder()}/hosts.yml`, "utf8")) ?? {});
  } catch {
    // gh reports a broken file itself.
    return [];
  }
}
