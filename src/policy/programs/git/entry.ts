// git's entry in the catalogue. docs/git.md says what it promises.
import type { Entry, Review } from "../../entry.js";
import { checkGrammar, givenSettings, isUnderstood } from "./arguments.js";
import { config, PLAIN_SETTING } from "./config.js";
import { checkUnknownConnections, CONNECTING } from "./connecting.js";
import { READING } from "./reading.js";
import { runUnattended } from "./unattended.js";
import { WRITING } from "./writing.js";

const STARTS_NOTHING = /^(core\.(pager=(cat)?|editor=(true|:)|fsmonitor=false)|gc\.auto=0)$/;

function checkGivenSettings(review: Review): void {
  for (const { name, value } of givenSettings(review)) {
    if (!PLAIN_SETTING.test(name) && !STARTS_NOTHING.test(`${name}=${value}`) && review.isCodeKnown(name)) {
      review.needExec("option", `-c ${name}=${value}`, "is a setting that could make git start a program");
    }
  }
}

export const git: Entry = {
  options: `C=chdir c= P|no-pager no-optional-locks literal-pathspecs no-replace-objects v|version
    git-dir=!exec work-tree=!exec namespace=!exec config-env=!exec`,
  subcommands: { ...READING, ...WRITING, ...CONNECTING, config },
  check(review) {
    if (review.command.words.length > 1) checkGivenSettings(review);
    checkGrammar(review);
    runUnattended(review);
    if (!isUnderstood(review)) checkUnknownConnections(review);
  },
};
