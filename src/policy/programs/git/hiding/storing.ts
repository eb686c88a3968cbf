// Keeps hidden files from being staged, stashed or committed, after which any command could show them.
import { separatorAt } from "../arguments.js";
import { stateOf, type TrackedFile, withTracked } from "../tracked.js";
import { pin, type Visit } from "../visit.js";
import { checkNamed, isPlainFile, leaveOut } from "./pathspecs.js";
import { refuseStaged } from "./uncommitted.js";
import { LINKED, linkedFolders, withUntracked } from "./work-tree.js";

const WHOLE_TREE = ":/";

const editedAmong = (files: readonly TrackedFile[], approved: readonly string[]): string[] =>
  files.filter((file) => !approved.includes(file.path) && stateOf(file) === "edited").map(({ name }) => name);

/** Calls `use` with the hidden files whose content the command would take from the work tree. */
function withUnstored(
  visit: Visit,
  takes: "tracked" | "untracked" | "ignored",
  use: (names: string[]) => void,
): void {
  const { operands } = visit.review;
  const approved = checkNamed(visit, operands);
  if (operands.length > 0 && operands.every((word) => isPlainFile(visit, word))) return;
  withTracked(visit, ({ hidden }, { top }) => {
    const edited = editedAmong(hidden, approved);
    if (takes === "tracked") return use(edited);
    withUntracked(visit, takes === "ignored", operands, (names) =>
      use([...edited, ...names.filter((name) => !approved.includes(`${top}/${name}`))]),
    );
  });
}

export function inspectAdd(visit: Visit): void {
  const { review } = visit;
  const words = review.operands;
  if (words.length === 0 && !review.has("all") && !review.has("update")) return;
  const takes = review.has("force") ? "ignored" : review.has("update") ? "tracked" : "untracked";
  withUnstored(visit, takes, (names) =>
    leaveOut(visit, names, { words, lead: words.length > 0 ? [] : [WHOLE_TREE] }),
  );
}

export function inspectCommit(visit: Visit): void {
  const { review } = visit;
  const words = review.operands;
  // It would put a diff of the work tree below the message.
  pin(review, "commit.verbose=false");
  if (words.length > 0) {
    withUnstored(visit, "tracked", (names) => leaveOut(visit, names, { words }));
    withTracked(visit, (files, { top }) =>
      leaveOut(visit, linkedFolders(files, top), { words, why: LINKED }),
    );
  } else if (review.has("all")) {
    withUnstored(visit, "tracked", (names) => {
      // `-a` takes no paths, but `--include` with the whole tree does the same.
      const separator = separatorAt(review);
      if (names.length > 0) {
        review.start.insert(separator < 0 ? review.argv.length : separator, "--no-all", "--include");
      }
      leaveOut(visit, names, { words, lead: [WHOLE_TREE] });
    });
  }
  const takesIndex = words.length === 0 || review.has("include");
  if (takesIndex) withTracked(visit, ({ hidden }) => refuseStaged(visit, hidden, "commit"));
}

export function inspectStash(visit: Visit): void {
  const { review } = visit;
  const words = review.operands;
  const takes = review.has("all") ? "ignored" : review.has("include-untracked") ? "untracked" : "tracked";
  // Without `push`, a path counts only after `--`.
  const lead = words.length > 0 ? [] : separatorAt(review) < 0 ? ["--", WHOLE_TREE] : [WHOLE_TREE];
  withUnstored(visit, takes, (names) => leaveOut(visit, names, { words, lead }));
  withTracked(visit, ({ hidden }) => refuseStaged(visit, hidden, "stash"));
}

/** `git rm` removes a tracked file wherever a link in its path now leads. */
export function inspectRemoval(visit: Visit): void {
  const { review } = visit;
  if (review.has("cached")) return;
  for (const word of review.operands) if (isPlainFile(visit, word)) review.path("remove", word);
  withTracked(visit, (files, { top }) =>
    leaveOut(visit, linkedFolders(files, top), {
      words: review.operands,
      why: LINKED,
    }),
  );
}
