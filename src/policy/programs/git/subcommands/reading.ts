// The subcommands that only read.
import { type Catalogue, type Entry, named } from "../../../entry.js";
import { checkNamed } from "../hiding/pathspecs.js";
import { inspectDiff, inspectGrep, inspectLog, inspectShow, inspectStashes } from "../hiding/showing.js";
import { checkRevisions } from "../hiding/uncommitted.js";
import type { Traits, Visit } from "../visit.js";
import { NOT_UNDERSTOOD, subcommand } from "./subcommand.js";

const DIFF = `p|u|patch s|no-patch U|unified=? raw stat=? numstat shortstat dirstat=? summary compact-summary z name-only
  name-status color=? no-color color-words=? word-diff=? word-diff-regex= color-moved=? color-moved-ws= check full-index
  binary abbrev=? M|find-renames=? C|find-copies=? no-renames diff-filter= S= G= pickaxe-regex pickaxe-all R relative=?
  a|text b|ignore-space-change w|ignore-all-space ignore-space-at-eol ignore-cr-at-eol ignore-blank-lines
  W|function-context exit-code quiet minimal patience histogram diff-algorithm= no-prefix src-prefix= dst-prefix=
  no-ext-diff no-textconv ignore-submodules=? stat-width= inter-hunk-context= D|irreversible-delete I|ignore-matching-lines= output=write`;

const REVISIONS = `n|max-count= skip= since|after= until|before= author= committer= grep= all-match invert-grep
  i|regexp-ignore-case E|extended-regexp F|fixed-strings P|perl-regexp merges no-merges first-parent not all
  branches=? tags=? remotes=? exclude= left-right left-only right-only cherry cherry-pick cherry-mark boundary
  g|walk-reflogs simplify-by-decoration simplify-merges full-history ancestry-path date-order author-date-order
  topo-order reverse no-walk=? max-parents=? min-parents=? pretty=? format=? oneline abbrev-commit no-abbrev-commit
  no-abbrev date= relative-date parents children graph`;

const LOG = `${REVISIONS} ${DIFF} follow decorate=? no-decorate source no-notes L= m c cc full-diff root q
  show-signature no-show-signature use-mailmap|mailmap expand-tabs=? no-expand-tabs`;

/** The options that choose and format refs. Those up to `points-at` make `branch` and `tag` list. */
export const REF_FILTERS =
  "contains=? no-contains=? merged=? no-merged=? points-at=? sort= format= i|ignore-case color=? no-color";

const history = (options: string, more?: Traits): Entry =>
  subcommand(options, { diffs: true, inspect: inspectLog, ...more }, { digits: "n" });

export const STASH_READING: Catalogue = {
  list: history(LOG, { runsFromTop: true, inspect: inspectStashes }),
  show: history(`${DIFF} include-untracked only-untracked`, { runsFromTop: true, inspect: inspectStashes }),
};

function inspectObjects(visit: Visit): void {
  const { review } = visit;
  if (review.has("batch") || !["t", "s", "e", "batch-check"].some((name) => review.has(name))) {
    checkRevisions(visit, review.operands);
  }
}

export const READING: Catalogue = {
  log: history(LOG),
  show: history(LOG, { inspect: inspectShow }),
  "diff-tree": history(`${DIFF} r t m c cc root no-commit-id`),
  reflog: {
    ...history(LOG),
    subcommands: { show: history(LOG), ...named("expire delete drop write", NOT_UNDERSTOOD) },
    // A later version of git may know another plain word as a subcommand.
    operands: ({ argv, command }) =>
      /^(?!main$|master$|stash$)[a-z]+$/.test(argv[command.argumentsAt] ?? "") ? "" : "text...",
  },
  diff: subcommand(`${DIFF} cached|staged merge-base no-index oneline`, {
    diffs: true,
    readsFiles: true,
    refreshesIndex: true,
    inspect: inspectDiff,
  }),
  status: subcommand(
    `s|short b|branch porcelain=? long z u|untracked-files=? ignored=? ignore-submodules=? show-stash renames no-renames
    ahead-behind no-ahead-behind no-column`,
    { readsFiles: true },
  ),
  blame: subcommand(
    `L= l s e|show-email w f|show-name n|show-number p|porcelain line-porcelain t c b M=? C=? date= abbrev=? root since=
    first-parent ignore-rev=`,
    {
      convertsText: true,
      readsFiles: true,
      inspect: (visit) => void checkNamed(visit, visit.review.operands, true),
    },
  ),
  grep: subcommand(
    `e= f=read i|ignore-case w|word-regexp v|invert-match n|line-number column h H full-name E|extended-regexp
    F|fixed-strings P|perl-regexp G|basic-regexp l|files-with-matches|name-only L|files-without-match c|count
    o|only-matching q|quiet z|null a|text I r A|after-context= B|before-context= C|context= p|show-function
    W|function-context m|max-count= max-depth= color=? no-color break heading and or not all-match cached untracked
    no-index exclude-standard no-exclude-standard`,
    { searches: true, inspect: inspectGrep },
    { digits: "C" },
  ),
  shortlog: subcommand(`${REVISIONS} n|numbered s|summary e|email c|committer`, {}, { digits: "max-count" }),
  describe: subcommand(
    "all tags contains abbrev=? exact-match long match= exclude= always first-parent dirty=?",
    (review) => ({
      readsFiles: review.has("dirty"),
      refreshesIndex: review.has("dirty"),
    }),
  ),
  "rev-parse":
    subcommand(`verify q|quiet short=? abbrev-ref=? symbolic symbolic-full-name all branches=? tags=? remotes=?
    git-dir git-common-dir absolute-git-dir git-path path-format=? show-toplevel show-prefix show-cdup
    show-superproject-working-tree show-object-format=? is-inside-work-tree is-inside-git-dir is-bare-repository
    is-shallow-repository`),
  "rev-list": subcommand(`${REVISIONS} count objects timestamp`, {}, { digits: "n" }),
  "merge-base": subcommand("a|all is-ancestor fork-point octopus independent"),
  "ls-files": subcommand(
    `c|cached d|deleted m|modified o|others i|ignored s|stage u|unmerged z t v directory no-empty-directory eol
    exclude-standard x|exclude= error-unmatch full-name deduplicate`,
    (review) => ({ readsFiles: ["modified", "deleted", "eol"].some((name) => review.has(name)) }),
  ),
  "ls-tree": subcommand("d r t l|long z name-only name-status object-only full-name full-tree abbrev=?"),
  "cat-file": subcommand("t s e p batch=? batch-check=?", { inspect: inspectObjects }),
  "show-ref": subcommand("head heads branches tags d|dereference s|hash=? verify exists q|quiet"),
  "symbolic-ref": subcommand("q|quiet short", {}, { operands: "text" }),
  "name-rev": subcommand("tags name-only always no-undefined refs="),
  "count-objects": subcommand("v|verbose H|human-readable"),
  "show-branch": subcommand(
    "a|all r|remotes current more=? list merge-base independent sha1-name no-name topics",
  ),
  cherry: subcommand("v"),
  "for-each-ref": subcommand(`${REF_FILTERS} count=`),
  "check-ignore": subcommand("v|verbose q|quiet n|non-matching no-index stdin z"),
  "check-attr": subcommand("a|all cached z", {}, { operands: "stat..." }),
  "check-ref-format": subcommand("branch normalize allow-onelevel"),
  fsck: subcommand("no-dangling no-progress full connectivity-only strict"),
  version: {},
};
