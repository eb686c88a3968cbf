// Works out where a command would connect, and judges each place: a host, or a repository on this machine.
import { unescape } from "node:querystring";

import { UNKNOWN } from "../../decision.js";
import type { Review } from "../../entry.js";
import { expandHome } from "../../paths/home.js";
import { statOf } from "../../paths/resolve.js";
import { checkConnections, checkHost, checkProxyVariables } from "../network/reach.js";
import { givenSettings } from "./arguments.js";
import { audit, reach } from "./audit.js";
import { topOf } from "./hiding/pathspecs.js";
import { checkSettings, NO_HOOKS, refuseSetting, runsHooks } from "./programs.js";
import { pathFrom, textOf } from "./repository/files.js";
import { repositoriesAt } from "./repository/location.js";
import { mayBeOn, possibleValues, type Settings, valuesOf } from "./repository/settings.js";
import type { Visit } from "./visit.js";

const PROTOCOLS = ["file", "git", "http", "https", "ssh"];
const SCHEME = /^([a-z][\w+.-]*)(:\/\/|::)/i;
const RECEIVING_HOOKS = ["pre-receive", "update", "proc-receive", "post-receive", "post-update"];
const SAFE_RECEIVER = [
  NO_HOOKS,
  "receive.autogc=false",
  "core.alternateRefsCommand=true",
  "core.fsmonitor=false",
];

/** The program that git would start for a URL that it does not handle itself, as in `ext::…`. */
function helperOf(url: string): string | undefined {
  const [, name, mark] = SCHEME.exec(url) ?? [];
  return mark === "::" || (name && !PROTOCOLS.includes(name.replace(/^git\+|\+git$/, ""))) ? name : undefined;
}

const isLocal = (url: string): boolean => url.startsWith("file://") || !/^[^/]*:/.test(url);

export const remoteNames = (settings: Settings): string[] => [
  ...new Set(settings.flatMap(({ name }) => /^remote\.(.+)\.(url|pushurl|vcs)$/s.exec(name)?.[1] ?? [])),
];

/** The remotes that a command which names none may use. */
export function defaultRemotes(
  { repository, settings }: Pick<Visit, "repository" | "settings">,
  pushes: boolean,
): string[] {
  const branch = /^ref: refs\/heads\/(.*)/.exec(textOf(`${repository?.gitDir}/HEAD`))?.[1];
  // With its refs in a reftable, a repository does not say in a plain file which branch it is on.
  const setFor = (key: string): (string | undefined)[] =>
    branch === ".invalid"
      ? [...valuesOf(settings, new RegExp(`^branch\\..*\\.${key}$`, "s")), undefined]
      : possibleValues(settings, `branch.${branch}.${key}`);
  const names = remoteNames(settings);
  const choices = [
    ...(pushes ? [setFor("pushremote"), possibleValues(settings, "remote.pushdefault")] : []),
    setFor("remote"),
    names.length === 1 ? [...names, "origin"] : ["origin"],
  ];
  const decisive = choices.findIndex((values) => !values.includes(undefined));
  return choices.slice(0, decisive + 1).flatMap((values) => values.filter((name) => name !== undefined));
}

/** A word that is not the name of a remote is a URL itself. */
export function urlsOf(settings: Settings, remote: string, pushes: boolean): string[] {
  const urlsIn = (some: Settings): string[] => {
    const forPush = pushes ? valuesOf(some, `remote.${remote}.pushurl`) : [];
    const urls = forPush.length > 0 ? forPush : valuesOf(some, `remote.${remote}.url`);
    return (urls.length > 0 ? urls : [remote])
      .map((url) => url || remote)
      .map(
        (url) =>
          (pushes && forPush.length === 0 ? rewritten(some, url, "pushinsteadof") : undefined) ??
          rewritten(some, url, "insteadof") ??
          url,
      );
  };
  return [
    ...new Set([...urlsIn(settings), ...urlsIn(settings.filter(({ isConditional }) => !isConditional))]),
  ];
}

/** The longest prefix that matches decides. */
function rewritten(settings: Settings, url: string, key: string): string | undefined {
  const [rule] = settings
    .filter(({ name, value }) => name.startsWith("url.") && name.endsWith(`.${key}`) && url.startsWith(value))
    .sort((a, b) => b.value.length - a.value.length);
  return rule && rule.name.slice("url.".length, -key.length - 1) + url.slice(rule.value.length);
}

/** In the form that `checkHost` reads. */
function addressOf(url: string): string {
  const target = url.replace(/^[a-z][\w+.-]*::/i, "").replace(/^(git\+ssh|ssh\+git):/, "ssh:");
  if (/^https?:\/\//i.test(target)) return target;
  // git decodes the others before it looks for the host, and takes one in brackets from anywhere in them.
  const decoded = SCHEME.test(target) ? unescape(target) : target;
  // With blanks in it, such an address is refused as unclear.
  if (/[:/].*@\[/s.test(decoded.replace(SCHEME, ""))) return decoded.replaceAll("/", " ");
  return SCHEME.test(decoded) ? decoded : `ssh://${/^([^[:]*\[.*?\]|[^:]*)/.exec(decoded)![0]}`;
}

/** Holds the hosts of remotes against the policy's, for a command that is not understood any further. */
export function checkHostsOf(review: Review, settings: Settings, remotes: readonly string[]): void {
  for (const url of remotes.flatMap((remote) => urlsOf(settings, remote, false))) {
    if (!isLocal(url)) checkHost(review, addressOf(url));
  }
}

/** Judges all that a fetch from these remotes, or a push to them, would reach. True if that is only this machine. */
export function checkRemotes(visit: Visit, remotes: readonly string[], pushes: boolean): boolean {
  const { review, settings, repository } = visit;
  if (remotes.some((remote) => remote.includes(UNKNOWN))) return false;
  const urls = remotes.flatMap((remote) => urlsOf(settings, remote, pushes));
  const { local = [], distant = [] } = Object.groupBy(urls, (url) => (isLocal(url) ? "local" : "distant"));
  const paths = local.flatMap((url) => pathsOf(visit, url));
  const isHere = distant.length === 0 && paths.some(statOf);
  if (!isHere) checkConnections(review, distant.map(addressOf));
  if (distant.length > 0) checkProxyVariables(review);
  // A partial clone also turns to these for any object that it lacks.
  const promisors = remoteNames(settings).filter((name) => mayBeOn(settings, `remote.${name}.promisor`));
  checkHostsOf(review, settings, [...promisors, ...valuesOf(settings, "extensions.partialclone")]);
  for (const remote of distant.length > 0 ? remotes : []) {
    const proxies = [`remote.${remote}.proxy`, /^http\.(.*\.)?proxy$/s].flatMap((name) =>
      valuesOf([...visit.untrusted, ...givenSettings(review)], name),
    );
    for (const proxy of proxies) if (proxy !== "") checkHost(review, proxy, 1080);
  }
  if (visit.isTrusted) return isHere;

  const helpers = distant.flatMap((url) => helperOf(url) ?? []);
  for (const name of helpers) {
    review.needExec("capability", name, "is a transport that git would start a program for");
  }
  const named = remotes.flatMap((remote) => valuesOf(settings, `remote.${remote}.vcs`));
  review.start.env["GIT_ALLOW_PROTOCOL"] = [...PROTOCOLS, ...helpers, ...named].join(":");
  for (const file of remotes.flatMap((remote) => [`remotes/${remote}`, `branches/${remote}`])) {
    if (!statOf(`${repository?.commonDir}/${file}`)?.isFile()) continue;
    review.needExec("value", `.git/${file}`, "defines a remote in an old form that the policy does not read");
  }
  const mayStart = paths.map((path) => reach(review, path) && checkLocalRemote(visit, path, pushes));
  if (pushes && isHere && !mayStart.includes(true)) {
    const receiver = ["git", ...SAFE_RECEIVER.flatMap((setting) => ["-c", setting]), "receive-pack"];
    review.start.insert(review.command.argumentsAt, `--receive-pack=${receiver.join(" ")}`);
  }
  return isHere;
}

function pathsOf(visit: Visit, url: string): string[] {
  const isUrl = url.startsWith("file://");
  const path = isUrl ? unescape(url).replace(/^file:\/\/[^/]*/, "") : url;
  // git finds the home of `~user`, and cuts a path at brackets, in ways that are not followed here.
  if (/^~[^/]|^\[|@\[/.test(isUrl ? unescape(url).slice("file://".length) : path)) {
    return [pathFrom("/", UNKNOWN)];
  }
  const base = expandHome(path).replace(/(?<=[^/])\/+$/, "");
  return ["", ".git"].map((suffix) => pathFrom(topOf(visit), base + suffix));
}

/** Our settings do not reach the git that serves a local remote. True if a person has let it start programs. */
function checkLocalRemote(visit: Visit, path: string, pushes: boolean): boolean {
  const { review, users } = visit;
  if (statOf(path)?.isFile() && !/^# v\d git bundle/.test(textOf(path).slice(0, 20))) {
    review.needExec("path", path, "is a file that could lead git to a repository anywhere");
  }
  return repositoriesAt(path)
    .map((repository) => {
      const own = audit(review, repository, pushes);
      if (!pushes) return false;
      checkSettings(review, own, { connects: true });
      const checksOut = valuesOf([...users, ...own], "receive.denycurrentbranch").some((value) =>
        /^updateinstead$/i.test(value),
      );
      const mayCheckOut =
        checksOut && refuseSetting(review, "receive.denyCurrentBranch", "check files out there");
      // Its hooks run in its `.git`.
      const served = { ...repository, top: repository.gitDir };
      return runsHooks(visit, served, [...users, ...own], RECEIVING_HOOKS) || mayCheckOut;
    })
    .includes(true);
}

/** The user's own git would later start the helper that such a URL names. */
export function checkStoredUrl(review: Review, url = ""): void {
  checkHostsOf(review, [], [url]);
  if (helperOf(url) !== undefined) {
    review.needExec("value", url, "is a URL for which git would start a program");
  }
}
