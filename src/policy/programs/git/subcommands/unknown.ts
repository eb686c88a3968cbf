// `hosts` binds even a command that only `exec` runs, such as `git pull` or `git clone`, as far as its argv tells.
import type { Review } from "../../../entry.js";
import { certainOperands } from "../../network/reach.js";
import { givenSettings } from "../arguments.js";
import { checkHostsOf, defaultRemotes, remoteNames } from "../remotes.js";
import { repositoriesAbove, type Repository, settingsOf } from "../repository/location.js";
import { type Settings, settingsIn, userSettings } from "../repository/settings.js";

const CONNECTS = /^(fetch|push|pull|clone|ls-remote|submodule|remote|archive|subtree|request-pull|\w+-pack)$/;
const LOOKS_LIKE_URL = /:\/\/|^[^/:]*[@.][^/:]*:/;

export function checkUnknownConnections(review: Review): void {
  const [, name = ""] = review.command.words;
  if (review.cwd === undefined || !CONNECTS.test(name)) return;
  const [repository] = name === "clone" ? [] : repositoriesAbove(review.cwd);
  const own = (repository && settingsOf(repository)) ?? [];
  const settings = [...userSettings(review.bounds.environment()), ...own, ...givenSettings(review)];
  const named = namedRemote(review, settings);
  checkHostsOf(
    review,
    settings,
    named === undefined ? impliedRemotes(review, settings, repository) : [named],
  );
}

/** Any operand could be an option's value, so it is the first that looks like a remote. */
function namedRemote(review: Review, settings: Settings): string | undefined {
  const { words, options, operands } = review.command;
  const given = options.find(({ spelling }) => /^--(remote|repo)$/.test(spelling))?.value;
  if (given !== undefined || words[1] === "archive") return given;
  const known = remoteNames(settings);
  const [first] = certainOperands(review);
  const likely = operands.find((word) => known.includes(word) || LOOKS_LIKE_URL.test(word));
  return likely ?? (first?.includes(":") ? first : undefined);
}

function impliedRemotes(review: Review, settings: Settings, repository: Repository | undefined): string[] {
  const { words, options, operands } = review.command;
  const form = [...words.slice(1), ...operands].join(" ");
  const takesAll = words[1] === "pull" && options.some(({ spelling }) => spelling === "--all");
  if (takesAll || form === "remote update") return remoteNames(settings);
  if (words[1] === "pull" && certainOperands(review).length === 0) {
    return defaultRemotes({ repository, settings }, false);
  }
  if (!form.startsWith("submodule update")) return [];
  // A URL in the config overrides the one in .gitmodules.
  const listed = [...(settingsIn([`${repository?.top}/.gitmodules`]) ?? []), ...settings];
  const urls = listed.filter(({ name }) => /^submodule\..*\.url$/s.test(name));
  return operands.length > 1 ? [] : [...new Map(urls.map(({ name, value }) => [name, value])).values()];
}
