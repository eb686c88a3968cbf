import type { Catalogue, Entry, Review } from "../../entry.js";
import type { Traits } from "./audit.js";
import { guardGit } from "./guard.js";

const DIFF = `p|u|patch s|no-patch U|unified=? raw stat=? numstat shortstat dirstat=? summary compact-summary z name-only
  name-status color=? no-color color-words=? word-diff=? word-diff-regex= color-moved=? check full-index binary
  abbrev=? M|find-renames=? C|find-copies=? no-renames diff-filter= S= G= pickaxe-regex pickaxe-all R relative=?
  a|text b|ignore-space-change w|ignore-all-space ignore-space-at-eol ignore-cr-at-eol ignore-blank-lines
  W|function-context exit-code quiet minimal patience histogram diff-algorithm= no-prefix src-prefix= dst-prefix=
  no-ext-diff no-textconv ignore-submodules=? stat-width= output=write`;

const REVISIONS = `n|max-count= skip= since|after= until|before= author= committer= grep= all-match invert-grep
  i|regexp-ignore-case E|extended-regexp F|fixed-strings P|perl-regexp merges no-merges first-parent not all
  branches=? tags=? remotes=? left-right left-only right-only cherry cherry-pick cherry-mark boundary g|walk-reflogs
  simplify-by-decoration full-history ancestry-path date-order author-date-order topo-order reverse no-walk=?
  max-parents= min-parents= pretty=? format=? oneline abbrev-commit no-abbrev-commit no-abbrev date= relative-date
  parents children graph`;

const LOG = `${REVISIONS} ${DIFF} follow decorate=? no-decorate source no-notes L= m c cc full-diff root`;
const FILTERS =
  "contains=? no-contains=? merged=? no-merged=? points-at= sort= format= i|ignore-case color=? no-color";

function subcommand(options: string, traits: Traits = {}, more: Entry = {}): Entry {
  const check = (review: Review): void => {
    more.check?.(review);
    guardGit(review, traits);
  };
  return { options, operands: "text...", wary: true, ...more, check };
}

const log = subcommand(LOG, { diffs: true }, { digits: "n" });

const writing = (options: string, hooks: string[], more?: Entry): Entry =>
  subcommand(
    options,
    { readsFiles: true, hooks: [...hooks, "reference-transaction"] },
    { needs: "write", ...more },
  );

/** `git branch` and `git tag` list when given no name, or an option that only a listing takes. */
const refs = (options: string): Entry => ({
  ...subcommand(`l|list ${FILTERS} ${options}`),
  check(review) {
    const lists = ["l", "n", "contains", "no-contains", "merged", "no-merged", "points-at"].some((name) =>
      review.has(name),
    );
    const creates = !lists && review.operands.length > 0;
    if (creates) {
      review.need(
        "write",
        review.operands[0]!,
        `would be created by "${review.command.words.join(" ")}", which `,
      );
    }
    const writes = creates || review.command.options.some(({ spec }) => spec?.needs);
    if (review.has("annotate") && !review.has("message")) needsMessage(review);
    guardGit(review, writes ? { hooks: ["reference-transaction"] } : {});
  },
});

function needsMessage(review: Review): void {
  review.refuse(
    "option",
    review.command.words.join(" "),
    "would open an editor, and there is no terminal; give -m",
  );
}

const CONFIG = "local global system show-origin show-scope name-only z|null bool int type= default=";

const READING: Catalogue = {
  log,
  show: log,
  diff: subcommand(
    `${DIFF} cached|staged merge-base no-index`,
    { diffs: true, readsFiles: true, refreshesIndex: true },
    {
      // Given paths outside the work tree, git compares those files.
      operands: "tree...",
    },
  ),
  status: subcommand(
    `s|short b|branch porcelain=? long z u|untracked-files=? ignored=? ignore-submodules=? show-stash no-renames
    ahead-behind no-ahead-behind`,
    { readsFiles: true },
  ),
  blame: subcommand(
    `L= l s e|show-email w f|show-name n|show-number p|porcelain line-porcelain t c b M=? C=? date= abbrev=? root since=
    first-parent ignore-rev=`,
    { convertsText: true, readsFiles: true },
    { operands: "read..." },
  ),
  grep: subcommand(
    `e= f=read i|ignore-case w|word-regexp v|invert-match n|line-number column h H full-name E|extended-regexp
    F|fixed-strings P|perl-regexp G|basic-regexp l|files-with-matches|name-only L|files-without-match c|count
    o|only-matching q|quiet z|null a|text I r A|after-context= B|before-context= C|context= p|show-function
    W|function-context m|max-count= max-depth= color=? no-color break heading and or not all-match cached untracked`,
    {},
    { digits: "C" },
  ),
  shortlog: subcommand(`${REVISIONS} n|numbered s|summary e|email c|committer`, {}, { digits: "max-count" }),
  describe: subcommand(
    "all tags contains abbrev=? exact-match long match= exclude= always first-parent dirty=?",
    {
      readsFiles: true,
      refreshesIndex: true,
    },
  ),
  "rev-parse":
    subcommand(`verify q|quiet short=? abbrev-ref=? symbolic symbolic-full-name all branches=? tags=? remotes=?
    git-dir git-common-dir absolute-git-dir show-toplevel show-prefix show-cdup is-inside-work-tree is-inside-git-dir
    is-bare-repository is-shallow-repository`),
  "rev-list": subcommand(`${REVISIONS} count objects timestamp`, {}, { digits: "n" }),
  "merge-base": subcommand("a|all is-ancestor fork-point octopus independent"),
  "ls-files": subcommand(
    `c|cached d|deleted m|modified o|others i|ignored s|stage u|unmerged z t v directory no-empty-directory eol
    exclude-standard x|exclude= error-unmatch full-name`,
    { readsFiles: true },
  ),
  "ls-tree": subcommand("d r t l|long z name-only name-status object-only full-name full-tree abbrev=?"),
  "cat-file": subcommand("t s e p batch=? batch-check=?"),
  "diff-tree": subcommand(`${DIFF} r t m root no-commit-id`, { diffs: true }),
  "show-ref": subcommand("head heads tags d|dereference s|hash=? verify q|quiet"),
  "symbolic-ref": subcommand("q|quiet short", {}, { operands: "text" }),
  "name-rev": subcommand("tags name-only always no-undefined refs="),
  "count-objects": subcommand("v|verbose H|human-readable"),
  cherry: subcommand("v"),
  "for-each-ref": subcommand(`${FILTERS} count=`),
  "check-ignore": subcommand("v|verbose q|quiet n|non-matching no-index"),
  branch: refs("a|all r|remotes v|verbose show-current abbrev=? d|delete!write D!write m|move!write M!write"),
  tag: refs("n=? d|delete!write a|annotate!write m|message=!write"),
  remote: { ...subcommand("v|verbose"), operands: "", subcommands: { "get-url": subcommand("push all") } },
  stash: {
    subcommands: { list: log, show: subcommand(DIFF, { diffs: true }) },
    check: (review) =>
      review.command.words.length === 2 &&
      !review.isVouched &&
      review.needExec("command", "git stash", "is understood only as stash list and stash show"),
  },
  reflog: {
    ...log,
    subcommands: { show: log, expire: { needs: "exec" }, delete: { needs: "exec" } },
    operands: ({ operands }) => (operands.some((word) => /^[a-z]+$/.test(word)) ? "" : "text..."),
  },
  worktree: { subcommands: { list: subcommand("porcelain") } },
  config: subcommand(
    `l|list get get-all get-regexp ${CONFIG}`,
    { showsConfig: true },
    {
      // A name and a value is an assignment, as is a subcommand such as `edit`, which has no dot.
      operands(review) {
        if (["get", "get-all", "get-regexp"].some((name) => review.has(name))) return "text text";
        return review.operands[0] === "get"
          ? "text text"
          : /\.|^list$/.test(review.operands[0] ?? "")
            ? "text"
            : "";
      },
    },
  ),
  version: {},
};

const WRITING: Catalogue = {
  add: writing("A|all u|update f|force n|dry-run v|verbose N|intent-to-add", []),
  commit: writing(
    `m|message= F|file=read a|all amend no-edit allow-empty q|quiet s|signoff n|no-verify author= date= reset-author
    no-gpg-sign`,
    ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-rewrite"],
    {
      wary: false,
      check: (review) => ["m", "F", "no-edit"].some((name) => review.has(name)) || needsMessage(review),
    },
  ),
  switch: writing("c|create= C|force-create= d|detach q|quiet f|force t|track=? no-track", ["post-checkout"]),
  checkout: writing("b= B= detach q|quiet f|force t|track=? no-track ours theirs", ["post-checkout"]),
  restore: writing("s|source= S|staged W|worktree q|quiet ours theirs", ["post-checkout"]),
};

const HARMLESS_SETTING =
  /^(color\.[\w.]+|core\.quotepath|user\.(name|email)|log\.(date|decorate)|diff\.(renames|noprefix))=|^core\.pager=(cat)?$/i;

export const git: Entry = {
  options: `C=chdir c= P|no-pager no-optional-locks literal-pathspecs no-replace-objects v|version
    git-dir=!exec work-tree=!exec namespace=!exec config-env=!exec`,
  subcommands: {
    ...READING,
    ...WRITING,
    fetch: subcommand(
      "all p|prune t|tags n|no-tags q|quiet v|verbose f|force depth= deepen= unshallow dry-run",
      { fetches: true, hooks: ["reference-transaction"] },
      { needs: "network-out" },
    ),
  },
  check(review) {
    const { options, argumentsAt } = review.command;
    for (const { spelling, value = "", index } of options) {
      if (
        spelling === "-c" &&
        index < argumentsAt &&
        review.command.words.length > 1 &&
        !HARMLESS_SETTING.test(value)
      ) {
        review.needExec("option", `-c ${value}`, "is a setting that could make git start a program");
      }
    }
    review.start.insert(1, "--no-pager");
  },
};
