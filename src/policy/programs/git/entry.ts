// git's entry in the catalogue. docs/git.md says what it promises.
import { type Entry, inParts, type Review } from "../../entry.js";
import { checkGrammar, givenSettings, isUnderstood } from "./arguments.js";
import { READING } from "./subcommands/reading.js";
import { runUnattended } from "./unattended.js";

const writing = () => require("./subcommands/writing.js") as typeof import("./subcommands/writing.js");
const config = () => require("./subcommands/config.js") as typeof import("./subcommands/config.js");
const connecting = () =>
  require("./subcommands/connecting.js") as typeof import("./subcommands/connecting.js");
const unknown = () => require("./subcommands/unknown.js") as typeof import("./subcommands/unknown.js");

const STARTS_NOTHING = /^(core\.(pager=(cat)?|editor=(true|:)|fsmonitor=false)|gc\.auto=0)$/;

function checkGivenSettings(review: Review): void {
  for (const { name, value } of givenSettings(review)) {
    if (
      !config().PLAIN_SETTING.test(name) &&
      !STARTS_NOTHING.test(`${name}=${value}`) &&
      review.isCodeKnown(name)
    ) {
      review.needExec("option", `-c ${name}=${value}`, "is a setting that could make git start a program");
    }
  }
}

export const git: Entry = {
  options: `C=chdir c= P|no-pager no-optional-locks literal-pathspecs no-replace-objects v|version
    git-dir=!exec work-tree=!exec namespace=!exec config-env=!exec`,
  subcommands: inParts(
    () => READING,
    () => writing().WRITING,
    () => connecting().CONNECTING,
    () => ({ config: config().config }),
  ),
  check(review) {
    if (review.command.words.length > 1) checkGivenSettings(review);
    checkGrammar(review);
    runUnattended(review);
    if (review.bounds.hosts && !isUnderstood(review)) unknown().checkUnknownConnections(review);
  },
};
