// The subcommands that deal with remotes.
import { type Catalogue, type Entry, named, type Review } from "../../../entry.js";
import { statOf } from "../../../paths/resolve.js";
import { certainOperands } from "../../network/reach.js";
import { givenSettings } from "../arguments.js";
import { checkObjectNames, checkStashes } from "../hiding/uncommitted.js";
import {
  checkHostsOf,
  checkRemotes,
  checkStoredUrl,
  defaultRemotes,
  remoteNames,
  urlsOf,
} from "../remotes.js";
import { repositoriesAbove, settingsOf } from "../repository/location.js";
import { mayBeOn, settingsIn, userSettings, valuesOf } from "../repository/settings.js";
import type { Traits, Visit } from "../visit.js";
import { hideUserSettings, holdsPassword } from "./config.js";
import { coveredByExec, subcommand } from "./subcommand.js";

/** Its remotes decide what it needs, since one on this machine takes no network. */
const CONNECTS: Entry = { needs: "nothing", listedUnder: "network-out" };
const LOOKS_LIKE_URL = /:\/\/|^[^/:]*[@.][^/:]*:/;

const namedOrDefault = (visit: Visit, pushes: boolean): string[] =>
  visit.review.operands.length > 0 ? [visit.review.operands[0]!] : defaultRemotes(visit, pushes);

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
    const group = valuesOf(settings, new RegExp(`^remotes\\.${RegExp.escape(name)}$`, "i")).flatMap(
      (list) => list.match(/\S+/g) ?? [],
    );
    return group.length > 1 ? group : [name, ...group];
  });
  if (checkRemotes(visit, remotes, false)) needLocally(review, "write");
  checkObjectNames(visit, review.operands.slice(1));
  // Each submodule has remotes and a config of its own. `git submodule update` fetches what it needs.
  if (!review.bounds.grants("exec")) {
    review.start.insert(review.command.argumentsAt, "--no-recurse-submodules");
  }
}

function inspectPush(visit: Visit): void {
  const { review, settings, repository } = visit;
  const remotes = namedOrDefault(visit, true).flatMap((name) => [
    name,
    ...valuesOf(settings, `remotes.${name}`).flatMap((list) => list.match(/\S+/g) ?? []),
  ]);
  checkRemotes(visit, remotes, true);
  review.need("read", "git push");
  const refspecs = review.operands.slice(1);
  checkObjectNames(visit, refspecs);
  checkStashes(visit);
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

const PRINTS_URLS: Traits = {
  inspect: (visit) => void (printsPassword(visit) && hideUserSettings(visit, true)),
};

function inspectListing(visit: Visit): void {
  const { review } = visit;
  if (review.has("get-url")) return (needLocally(review, "read"), PRINTS_URLS.inspect!(visit));
  if (checkRemotes(visit, namedOrDefault(visit, false), false)) needLocally(review, "read");
  if (printsPassword(visit)) review.start.insert(review.command.argumentsAt, "--quiet");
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

const editing = (options: string): Entry =>
  subcommand(options, (review) => (checkStoredUrl(review, review.operands[1]), { hooks: [] }), {
    needs: "write",
  });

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
  remote: subcommand("v|verbose", PRINTS_URLS, {
    operands: "",
    subcommands: {
      "get-url": subcommand("push all", PRINTS_URLS),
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
  }),
};

/** `hosts` binds even a subcommand that only `exec` runs, such as `pull` or `clone`, as far as its argv tells. */
export function checkUnknownConnections(review: Review): void {
  const { bounds, cwd, command, operands } = review;
  const [, name = "", verb] = command.words;
  if (cwd === undefined) return;
  if (
    !/^(fetch|push|pull|clone|ls-remote|submodule|remote|archive|subtree|request-pull|(fetch|send)-pack)$/.test(
      name,
    )
  ) {
    return;
  }
  const [repository] = name === "clone" ? [] : repositoriesAbove(cwd);
  const own = (repository && settingsOf(repository)) ?? [];
  const settings = [...userSettings(bounds.environment()), ...own, ...givenSettings(review)];
  const known = remoteNames(settings);
  const words = [
    ...command.options.flatMap(({ spelling, value }) => (/^--(remote|repo)$/.test(spelling) && value) || []),
    ...(name === "archive" ? [] : operands),
  ];
  const remote =
    words.find((word) => known.includes(word) || LOOKS_LIKE_URL.test(word)) ??
    certainOperands(review)
      .slice(0, 1)
      .find((word) => name !== "archive" && word.includes(":"));
  if (remote !== undefined) return checkHostsOf(review, settings, [remote]);

  if (name === "pull" && !command.options.some(({ spelling }) => spelling === "--all")) {
    if (certainOperands(review).length === 0) {
      checkHostsOf(review, settings, defaultRemotes({ repository, settings }, false));
    }
  } else if (name === "pull" || verb === "update") checkHostsOf(review, settings, known);
  else if (name === "submodule" && operands.length === 1 && operands[0] === "update") {
    const listed = [...(settingsIn([`${repository?.top}/.gitmodules`]) ?? []), ...own];
    const urls = new Map(
      listed.filter((each) => /^submodule\..*\.url$/s.test(each.name)).map((each) => [each.name, each.value]),
    );
    checkHostsOf(review, settings, [...urls.values()]);
  }
}
