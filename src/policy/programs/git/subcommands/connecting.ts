// The subcommands that deal with remotes.
import { type Catalogue, type Entry, named, type Review } from "../../../entry.js";
import { statOf } from "../../../paths/resolve.js";
import { checkRevisions } from "../hiding/uncommitted.js";
import { checkRemotes, checkStoredUrl, defaultRemotes, remoteNames, urlsOf } from "../remotes.js";
import { mayBeOn, settingName, type Settings, valuesOf } from "../repository/settings.js";
import type { Traits, Visit } from "../visit.js";
import { hideUserSettings, holdsPassword } from "./config.js";
import { coveredByExec, subcommand } from "./subcommand.js";

/** Its remotes decide what it needs, since one on this machine takes no network. */
const CONNECTS: Entry = { needs: "nothing", listedUnder: "network-out" };

const namedOrDefault = (visit: Visit, pushes: boolean): string[] =>
  visit.review.operands.length > 0 ? [visit.review.operands[0]!] : defaultRemotes(visit, pushes);

/** A name may also stand for a group of remotes. */
const membersOf = (settings: Settings, name: string): string[] =>
  valuesOf(settings, settingName(`remotes.${name}`)).flatMap((list) => list.match(/\S+/g) ?? []);

/** What a command needs where it reaches no other machine. `network-out` would let it do as much. */
function needLocally(review: Review, capability: "read" | "write"): void {
  if (!review.isVouched && !review.bounds.grants("network-out")) {
    review.need(capability, review.command.words.join(" "));
  }
}

function inspectFetch(visit: Visit): void {
  const { review, settings } = visit;
  const takesAll = review.has("all") || (review.operands.length === 0 && mayBeOn(settings, "fetch.all"));
  const named = review.has("multiple") ? review.operands : namedOrDefault(visit, false);
  const remotes = (takesAll ? remoteNames(settings) : named).flatMap((name) => {
    const group = membersOf(settings, name);
    return group.length > 1 ? group : [name, ...group];
  });
  if (checkRemotes(visit, remotes, false)) needLocally(review, "write");
  checkRevisions(visit, review.operands.slice(1));
  // Each submodule has remotes and a config of its own. `git submodule update` fetches what it needs.
  if (!review.bounds.grants("exec")) {
    review.start.insert(review.command.argumentsAt, "--no-recurse-submodules");
  }
}

function inspectPush(visit: Visit): void {
  const { review, settings, repository } = visit;
  const remotes = namedOrDefault(visit, true).flatMap((name) => [name, ...membersOf(settings, name)]);
  checkRemotes(visit, remotes, true);
  review.need("read", "git push");
  const refspecs = review.operands.slice(1);
  checkRevisions(visit, refspecs);
  if (review.isVouched) return;

  const configured =
    refspecs.length > 0 ? [] : remotes.flatMap((name) => valuesOf(settings, `remote.${name}.push`));
  const loss =
    review.command.options.find(({ spec }) =>
      spec?.names.some((name) => /^(force|force-with-lease|delete|mirror|prune)$/.test(name)),
    )?.spelling ??
    [...refspecs, ...configured].find((refspec) => /^\+|^:./.test(refspec)) ??
    remotes.map((name) => `remote.${name}.mirror`).find((name) => mayBeOn(settings, name));
  if (loss) review.needExec("option", loss, "lets git push discard commits on the remote");
  const recursing = ["push.recursesubmodules", "submodule.recurse"].find((name) => mayBeOn(settings, name));
  if (recursing && !review.has("no-recurse-submodules") && statOf(`${repository?.top}/.gitmodules`)) {
    review.needExec(
      "capability",
      recursing,
      "would make git push submodules too",
      "give --no-recurse-submodules",
    );
  } else if (!review.bounds.grants("exec") && !recursing) {
    review.start.insert(review.command.argumentsAt, "--no-recurse-submodules");
  }
}

/** A rule of the user's such as `url.https://TOKEN@host.insteadOf` puts its password into the URLs that git prints. */
function printsPassword({ review, users, settings }: Visit): boolean {
  if (review.bounds.grants("env") || !users.some(({ name, value }) => holdsPassword(`${name} ${value}`))) {
    return false;
  }
  const remotes = [...remoteNames(settings), ...review.operands];
  return remotes.some((remote) =>
    [true, false].some((pushes) => urlsOf(settings, remote, pushes).some(holdsPassword)),
  );
}

function hidePasswords(visit: Visit): void {
  if (printsPassword(visit)) hideUserSettings(visit, true);
}

function inspectListing(visit: Visit): void {
  const { review } = visit;
  const isOffline = review.has("get-url");
  if (isOffline || checkRemotes(visit, namedOrDefault(visit, false), false)) needLocally(review, "read");
  if (isOffline) hidePasswords(visit);
  else if (printsPassword(visit)) review.start.insert(review.command.argumentsAt, "--quiet");
}

function inspectRemote(visit: Visit): void {
  const { review } = visit;
  const remotes = review.operands;
  const isOffline = remotes.length === 0 || review.has("n");
  if (isOffline || checkRemotes(visit, remotes, false)) needLocally(review, "read");
  if (printsPassword(visit)) {
    review.need("env", "git remote show", "would print a password from the user's git config, so it ");
  }
}

function editsRemote(review: Review): Traits {
  if (/^(add|set-url)$/.test(review.command.words[2]!)) checkStoredUrl(review, review.operands[1]);
  return { hooks: [] };
}

const editing = (options: string): Entry => subcommand(options, editsRemote, { needs: "write" });

export const CONNECTING: Catalogue = {
  fetch: subcommand(
    `all m|multiple p|prune P|prune-tags t|tags n|no-tags q|quiet v|verbose f|force depth= deepen= shallow-since=
    unshallow dry-run atomic progress no-progress no-recurse-submodules no-write-fetch-head j|jobs= set-upstream!write`,
    { connects: true, hooks: [], inspect: inspectFetch },
    CONNECTS,
  ),
  push: subcommand(
    `u|set-upstream all tags follow-tags q|quiet v|verbose n|dry-run porcelain progress no-progress atomic no-verify
    no-recurse-submodules o|push-option= f|force force-with-lease=? force-if-includes d|delete mirror prune`,
    (review) => ({
      connects: true,
      hooks: review.has("no-verify") ? [] : ["pre-push"],
      signsOn: ["push.gpgsign"],
      inspect: inspectPush,
    }),
    { needs: "write", listedUnder: "network-out", isCoveredByExec: true },
  ),
  "ls-remote": subcommand(
    "heads b|branches t|tags refs symref exit-code q|quiet get-url sort=",
    { connects: true, inspect: inspectListing },
    { ...CONNECTS, optionsEndAt: 1, isCoveredByExec: true },
  ),
  remote: subcommand(
    "v|verbose",
    { inspect: hidePasswords },
    {
      operands: "",
      subcommands: {
        "get-url": subcommand("push all", { inspect: hidePasswords }),
        ...coveredByExec({
          show: subcommand("n", { connects: true, inspect: inspectRemote }, CONNECTS),
          prune: subcommand(
            "dry-run",
            { connects: true, hooks: [], inspect: inspectRemote },
            { needs: "write" },
          ),
          add: editing("t|track= m|master= tags no-tags"),
          "set-url": editing("push add delete"),
          "set-branches": editing("add"),
          ...named("rename remove rm", editing("")),
        }),
      },
    },
  ),
};
