// `git config`, which must neither print the user's secrets nor store a setting that starts a program.
import type { Entry, Review } from "../../../entry.js";
import { statOf } from "../../../paths/resolve.js";
import { checkStoredUrl } from "../remotes.js";
import { settingName, valuesOf } from "../repository/settings.js";
import { pin, type Traits, type Visit } from "../visit.js";
import { needWrite, NOT_UNDERSTOOD, subcommand } from "./subcommand.js";

const anyOf = (patterns: string): RegExp => new RegExp(`^(${patterns.trim().replace(/\s+/g, "|")})$`, "s");

/** They change what git prints or does, but name no program or file and hold no secret. */
const PLAIN = String.raw`(user|author|committer)\.(name|email) (advice|color)\..* init\.defaultbranch
  core\.(autocrlf|safecrlf|eol|quotepath|filemode|ignorecase|whitespace|abbrev|longpaths|precomposeunicode)
  (commit|tag)\.gpgsign log\.(date|decorate) diff\.(renames|noprefix|algorithm|mnemonicprefix) fetch\.prune
  merge\.(ff|conflictstyle) pull\.(ff|rebase) push\.(default|autosetupremote|followtags) rebase\.auto(squash|stash)
  status\.(short|branch|showuntrackedfiles) branch\..+\.(merge|rebase|description)`;

export const PLAIN_SETTING = anyOf(PLAIN);
const NAMES_A_REMOTE = anyOf(
  String.raw`remote\..+\.(url|pushurl) branch\..+\.(remote|pushremote) remote\.pushdefault`,
);
const STORABLE = anyOf(String.raw`${PLAIN} remote\..+\.(fetch|prune|tagopt)`);
const NO_SECRET = anyOf(String.raw`${PLAIN} core\.(hookspath|excludesfile|attributesfile) gpg\.format`);

export const holdsPassword = (text: string): boolean => /https?:\/\/[^/\s]*@/i.test(text);

/** Has git read the repository's settings alone. */
export function hideUserSettings({ review, repository, users }: Visit, isMissed: boolean): void {
  review.start.env["GIT_CONFIG_GLOBAL"] = "/dev/null";
  review.start.env["GIT_CONFIG_NOSYSTEM"] = "1";
  // Without these, git would not look at a repository that another user owns.
  if (repository && statOf(repository.top)?.uid !== process.getuid!()) {
    pin(review, ...valuesOf(users, "safe.directory").map((folder) => `safe.directory=${folder}`));
  }
  if (isMissed) {
    review.start.warn(`git: the user's own settings are left out, since they need the "env" capability`);
  }
}

function reading(review: Review, isOneName: boolean): Traits {
  const name = isOneName ? settingName(review.operands[0] ?? "") : undefined;
  const traits = { showsConfig: true };
  if (review.bounds.grants("env") || NO_SECRET.test(name ?? "")) return traits;
  const scope = ["global", "system"].find((each) => review.has(each));
  if (scope) {
    review.need("env", `--${scope}`, "prints the user's own settings, which may hold secrets, so it ");
    return traits;
  }
  const seesUsers = !["local", "worktree", "file"].some((each) => review.has(each));
  const inspect = (visit: Visit): void =>
    hideUserSettings(
      visit,
      seesUsers && visit.users.some((setting) => (name ?? setting.name) === setting.name),
    );
  return { ...traits, inspect };
}

function writing(review: Review, removes: boolean): Traits {
  const [typed = "", value] = review.operands;
  const name = settingName(typed);
  if (!review.bounds.grants("exec")) needWrite(review, typed, removes ? "removed" : "set");
  const elsewhere = ["global", "system", "file"].find((each) => review.has(each));
  if (elsewhere) review.needExec("option", `--${elsewhere}`, "would change settings outside the repository");
  if (NAMES_A_REMOTE.test(name)) checkStoredUrl(review, value);
  else if (!STORABLE.test(name) && review.isCodeKnown(typed)) {
    review.needExec("value", typed, "is a setting that could make git start a program");
  }
  return { showsConfig: true, hooks: [] };
}

function classicForm(review: Review): Traits {
  const has = (...names: string[]): boolean => names.some((name) => review.has(name));
  const [first] = review.operands;
  if (has("unset", "unset-all")) return writing(review, true);
  if (has("add", "replace-all")) return writing(review, false);
  if (has("list", "get", "get-all", "get-regexp")) return reading(review, !has("list", "get-regexp"));
  // A later version of git may know it as a subcommand.
  if (first !== undefined && !first.includes(".") && review.isCodeKnown(first)) {
    review.needExec("value", first, "is not the name of a setting, which has a dot");
  }
  return review.operands.length > 1 ? writing(review, false) : reading(review, true);
}

const COMMON = "local global system worktree f|file=read bool int bool-or-int path t|type=";
const OUTPUT = `${COMMON} show-origin show-scope name-only z|null default=`;
/** In `git config a.b --get`, the last word is the value to store. */
const IN_ORDER: Entry = { optionsEndAt: 1 };

export const config: Entry = subcommand(
  `${OUTPUT} l|list get get-all get-regexp add replace-all unset unset-all`,
  classicForm,
  {
    ...IN_ORDER,
    subcommands: {
      list: subcommand(OUTPUT, (review) => reading(review, false), IN_ORDER),
      get: subcommand(
        `${OUTPUT} all regexp show-names`,
        (review) => reading(review, !review.has("regexp")),
        IN_ORDER,
      ),
      set: subcommand(`${COMMON} all append`, (review) => writing(review, false), IN_ORDER),
      unset: subcommand(`${COMMON} all`, (review) => writing(review, true), IN_ORDER),
      edit: NOT_UNDERSTOOD,
    },
  },
);
