// The subcommands that change a repository or its work tree, at least in some of their forms.
import { type Catalogue, type Entry, named, type Review } from "../../../entry.js";
import { listFolder, statOf } from "../../../paths/resolve.js";
import { checkMoves, placements } from "../../copies.js";
import { isUnderstood, separatorAt } from "../arguments.js";
import { auditOther } from "../guard.js";
import { inspectAdd, inspectCommit, inspectRemoval, inspectStash } from "../hiding/storing.js";
import { checkRevisions } from "../hiding/uncommitted.js";
import { worktreeOf } from "../repository/location.js";
import { givenEditor } from "../unattended.js";
import type { Traits, Visit } from "../visit.js";
import { REF_FILTERS, STASH_READING } from "./reading.js";
import { coveredByExec, needWrite, NOT_UNDERSTOOD, subcommand } from "./subcommand.js";

/** Once a ref leads to something, it counts as committed. */
const inspectNewRef = (visit: Visit): void => checkRevisions(visit, visit.review.operands);

const CHECKS_OUT: Traits = { hooks: ["post-checkout"], inspect: inspectNewRef };
const SWITCHING = "d|detach q|quiet f|force t|track=? no-track guess no-guess orphan= no-progress";

const hasAny = (review: Review, names: string): boolean => names.split(" ").some((name) => review.has(name));

function writing(options: string, traits: Traits | ((review: Review) => Traits) = {}, more?: Entry): Entry {
  const traitsOf = (review: Review): Traits => ({
    readsFiles: true,
    hooks: [],
    ...(typeof traits === "function" ? traits(review) : traits),
  });
  return subcommand(options, traitsOf, { needs: "write", ...more });
}

/** `git branch` and `git tag` list when given no name, or an option that only a listing takes. */
function changesRefs(review: Review): boolean {
  const lists = hasAny(review, "l n contains no-contains merged no-merged points-at");
  const [name] = review.operands;
  if (review.command.options.some(({ spec }) => spec?.needs === "write")) return true;
  if (!lists && name !== undefined) needWrite(review, name, "created");
  return !lists && name !== undefined;
}

function needsMessage(review: Review): void {
  if (!isUnderstood(review) || givenEditor(review) !== undefined) return;
  review.refuse(
    "option",
    review.command.words.join(" "),
    "would open an editor, and there is no terminal; give -m",
  );
}

function tag(review: Review): Traits {
  if (!changesRefs(review)) return {};
  if (review.has("delete")) return { hooks: [] };
  if (hasAny(review, "annotate sign local-user") && !hasAny(review, "message file")) needsMessage(review);
  const isImplied = hasAny(review, "message file") && !review.has("annotate");
  return {
    hooks: [],
    signsOn: ["tag.gpgsign", ...(isImplied ? ["tag.forcesignannotated"] : [])],
    inspect: inspectNewRef,
  };
}

function commit(review: Review): Traits {
  const hasMessage = hasAny(
    review,
    "message file reuse-message fixup squash amend no-edit dry-run allow-empty-message",
  );
  const inspect = (visit: Visit): void => {
    // git has a message ready for a merge or a cherry-pick that stopped at a conflict.
    if (!hasMessage && !statOf(`${visit.repository?.gitDir}/MERGE_MSG`)) needsMessage(review);
    inspectCommit(visit);
  };
  if (review.has("dry-run")) return { inspect };
  const verifying = review.has("no-verify") ? [] : ["pre-commit", "commit-msg"];
  const hooks = [
    ...verifying,
    "prepare-commit-msg",
    "post-commit",
    ...(review.has("amend") ? ["post-rewrite"] : []),
  ];
  return { hooks, signsOn: ["commit.gpgsign"], inspect };
}

const STASH_PUSH = "m|message= u|include-untracked a|all k|keep-index no-keep-index S|staged q|quiet";
const isStashPush = (review: Review): boolean =>
  review.operands.length === 0 ||
  (separatorAt(review) >= 0 && separatorAt(review) < review.command.operandsAt);

function inspectNewWorktree(visit: Visit): void {
  const { review, isTrusted } = visit;
  const [path] = review.operands;
  inspectNewRef(visit);
  if (isTrusted) return;
  // As a removal, it is also refused where a protected file could appear below it.
  if (path !== undefined && review.path("write", path) !== undefined) review.path("remove", `${path}/`);
}

/** A worktree can be named by the end of its path, wherever it lies. */
function inspectOldWorktree(visit: Visit): void {
  const { review, repository } = visit;
  const [word] = review.operands;
  if (word === undefined || !repository || visit.isTrusted) return;
  const folder = `${repository.commonDir}/worktrees`;
  for (const top of listFolder(folder).flatMap(({ name }) => worktreeOf(`${folder}/${name}`) ?? [])) {
    const ending = (word.startsWith("/") ? word : `/${word}`).toLowerCase();
    const isMeant =
      top.toLowerCase().endsWith(ending) || top.toLowerCase() === review.resolve(word)?.toLowerCase();
    // git runs `git status` there first.
    if (isMeant && review.path("remove", top) !== undefined) auditOther(visit, top);
  }
}

function move(review: Review): Traits {
  checkMoves(review, placements(review));
  // git takes `link/..` by its spelling, where `mv` would follow the link.
  for (const word of review.operands) {
    if (/(^|\/)(?!\.\.?\/)[^/]+\/(.*\/)?\.\.(\/|$)/.test(word)) {
      review.needExec(
        "path",
        word,
        "goes down and up again, which git follows in its own way",
        "name the file directly",
      );
    }
  }
  return {};
}

export const WRITING: Catalogue = {
  add: writing("A|all u|update f|force n|dry-run v|verbose N|intent-to-add ignore-errors chmod= sparse", {
    inspect: inspectAdd,
  }),
  commit: writing(
    `m|message= F|file=read C|reuse-message= fixup= squash= a|all i|include o|only amend no-edit allow-empty
    allow-empty-message q|quiet s|signoff n|no-verify author= date= reset-author cleanup= trailer= dry-run short
    S|gpg-sign=? no-gpg-sign`,
    commit,
  ),
  switch: writing(`${SWITCHING} c|create= C|force-create= discard-changes`, CHECKS_OUT),
  checkout: writing(`${SWITCHING} b= B= ours theirs`, CHECKS_OUT),
  restore: writing("s|source= S|staged W|worktree q|quiet ours theirs", { hooks: ["post-checkout"] }),
  ...coveredByExec({
    reset: writing("soft mixed hard keep merge q|quiet N|intent-to-add", { inspect: inspectNewRef }),
    rm: writing("r f|force cached n|dry-run q|quiet ignore-unmatch", { inspect: inspectRemoval }),
    mv: writing("f|force k n|dry-run v|verbose", move),
  }),
  branch: subcommand(
    `l|list ${REF_FILTERS} a|all r|remotes v|verbose q|quiet show-current abbrev=? no-abbrev column=? no-column
    d|delete!write D!write m|move!write M!write c|copy!write C!write f|force!write t|track=?!write no-track!write
    u|set-upstream-to=!write unset-upstream!write`,
    (review) => (changesRefs(review) ? { hooks: [], inspect: inspectNewRef } : {}),
  ),
  tag: subcommand(
    `l|list ${REF_FILTERS} n=? column=? no-column d|delete!write a|annotate!write m|message=!write F|file=read!write
    f|force!write s|sign!write u|local-user=!write no-sign`,
    tag,
  ),
  stash: writing(STASH_PUSH, (review) => (isStashPush(review) ? { inspect: inspectStash } : {}), {
    isCoveredByExec: true,
    operands: (review) => (isStashPush(review) ? "text..." : ""),
    subcommands: {
      ...STASH_READING,
      ...coveredByExec({
        push: writing(STASH_PUSH, { inspect: inspectStash }),
        ...named("pop apply", writing("index q|quiet", { merges: true })),
        drop: writing("q|quiet", { readsFiles: false }),
      }),
      ...named("save branch clear create store export import", NOT_UNDERSTOOD),
    },
  }),
  worktree: {
    subcommands: {
      list: subcommand("porcelain v|verbose z"),
      ...coveredByExec({
        add: writing("b= B= d|detach f|force q|quiet track no-track guess-remote no-checkout", {
          ...CHECKS_OUT,
          inspect: inspectNewWorktree,
        }),
        remove: writing("f|force", { inspect: inspectOldWorktree }),
      }),
    },
  },
};
