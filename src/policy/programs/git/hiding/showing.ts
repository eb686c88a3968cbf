// Keeps hidden files out of what git prints.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { relative, resolve } from "node:path";

import type { Review } from "../../../entry.js";
import { statOf } from "../../../paths/resolve.js";
import { separatorAt } from "../arguments.js";
import { entryAt } from "../repository/files.js";
import { repositoriesAt, type Repository, settingsOf } from "../repository/location.js";
import { mayBeOn } from "../repository/settings.js";
import { stateOf, type TrackedFiles, withTracked } from "../tracked.js";
import { pin, type Visit } from "../visit.js";
import { checkNamed, isPlainFile, leaveOut, liesOutsideWorkTree, topOf, WILDCARD } from "./pathspecs.js";
import { checkRevisions, withStaged } from "./uncommitted.js";
import { LINKED, linkedFolders, withUntracked } from "./work-tree.js";

/** `-S`, `-G` and `-I` print no content, but tell whether a guess at it is right. */
const SHOW_CONTENT = "p U S G I L c cc W binary check word-diff word-diff-regex color-words".split(" ");
const REPLACE_PATCH =
  "s quiet raw stat numstat shortstat dirstat summary compact-summary name-only name-status".split(" ");
/** Two commits, and so no work tree. Dots within braces, as in `HEAD^{/a..b}`, make no range. */
const REVISION_RANGE = /^[\w@]([\w/@^~-]|\{\w*\}|\.(?!\.))*(?<!\/)\.\.\.?([\w@][\w./@{}^~-]*)?$/;

/** Whether it prints a patch, where `byDefault` says what it does when no option decides. */
function showsContent(review: Review, byDefault: boolean): boolean {
  const has = (name: string): boolean => review.has(name);
  return SHOW_CONTENT.some(has) || (byDefault && !REPLACE_PATCH.some(has));
}

/** For the commands that show commits. */
export function inspectLog(visit: Visit): void {
  if (showsContent(visit.review, false)) inspectShow(visit);
}

export function inspectShow(visit: Visit): void {
  const { operands: words } = visit.review;
  // With `-L`, git takes no paths.
  checkRevisions(
    visit,
    words,
    visit.review.has("L") ? undefined : (names) => leaveOut(visit, names, { words }),
  );
}

export function inspectStashes(visit: Visit): void {
  const { review, settings } = visit;
  const { words, options, argumentsAt } = review.command;
  let patches = words[2] === "show";
  // Any option makes it print a patch in place of its summary, even one that a guard adds.
  if (patches && options.every(({ index }) => index < argumentsAt)) {
    patches = mayBeOn(settings, "stash.showpatch");
    review.start.insert(argumentsAt, patches ? "--patch-with-stat" : "--stat");
  }
  if (showsContent(review, patches)) checkRevisions(visit, ["stash"]);
}

export function inspectDiff(visit: Visit): void {
  const { review, cwd } = visit;
  const { operands: words } = review;
  const leavesWorkTree = words.length === 2 && words.some((word) => liesOutsideWorkTree(visit, word));
  if (!visit.repository || review.has("no-index") || leavesWorkTree) return inspectComparison(visit);
  // If git found the repository unsound, it would compare two folders instead. There, this option is an error.
  review.start.insert(review.command.argumentsAt, "--no-abbrev-commit");

  const approved = checkNamed(visit, words);
  const separator = separatorAt(review);
  // git takes any word for a path if it follows `--`, or has a wildcard or magic in it.
  const isObject = (word = ""): boolean =>
    /^([^:]+:|:[^!^(/])/.test(word) &&
    !WILDCARD.test(word) &&
    (separator < 0 || review.argv.lastIndexOf(word) < separator) &&
    !entryAt(resolve(cwd, word));
  const comparesFiles =
    words.length === 2 && isObject(words[0]) && (isObject(words[1]) || isPlainFile(visit, words[1]!));
  if (comparesFiles) return checkRevisions(visit, words);
  if (!showsContent(review, true)) return;
  inspectShow(visit);

  const first = separator >= 0 && separator < review.command.operandsAt ? undefined : words[0];
  if (first !== undefined && REVISION_RANGE.test(first) && !entryAt(resolve(cwd, first))) return;
  // Against the index alone, a file that matches its entry shows nothing, whatever that holds.
  const showsIndex =
    review.has("cached") ||
    review.has("find-copies") ||
    visit.repository.top === visit.repository.gitDir ||
    (first !== undefined && (separator >= 0 || !entryAt(resolve(cwd, first))));
  withTracked(visit, ({ hidden }) => {
    const files = hidden.filter(({ path }) => !approved.includes(path));
    const edited = review.has("cached") ? [] : files.filter((file) => stateOf(file) !== "same");
    withStaged(visit, showsIndex ? files : [], (staged) => {
      leaveOut(
        visit,
        [...edited, ...staged].map(({ name }) => name),
        { words },
      );
    });
  });
}

/** `git diff --no-index` cannot skip a file, but shows no content of one that is marked as binary. */
function inspectComparison({ review, repository }: Visit): void {
  const { start, bounds, command } = review;
  const folders = review.operands
    .flatMap((word) => review.path("tree", word) ?? [])
    .filter((path) => statOf(path)?.isDirectory());
  if (repository && review.operands.length === 2) start.insert(command.argumentsAt, "--no-index");
  if (folders.length === 0 || bounds.hidden.isEmpty || !showsContent(review, true)) return;
  start.before(() => {
    const names = folders.flatMap((folder) =>
      [...bounds.hidden.below(folder)].map((path) => relative(folder, path)),
    );
    if (names.length === 0) return;
    const override = command.options.find(({ spec }) =>
      spec?.names.some((name) => /^(text|binary|S|G|I|check)$/.test(name)),
    );
    if (override) {
      review.refuse(
        "option",
        override.spelling,
        `would make git read ${names[0]}, which is hidden; leave it out`,
      );
      return;
    }
    const temporary = bounds.surroundings.temporaryFolder ?? (bounds.environment()["TMPDIR"] || "/tmp");
    const scratch = mkdtempSync(`${temporary}/safespawn-`);
    start.after(() => rmSync(scratch, { recursive: true, force: true }));
    // Any unusual byte becomes a wildcard, so that no name needs quoting.
    const patterns = names.map((name) => `**/${name.replace(/[^\w./-]+/g, "*")}`);
    writeFileSync(
      `${scratch}/attributes`,
      patterns.map((each) => `${each} -diff\n${each}/** -diff\n`).join(""),
    );
    // Outside a repository, no other file of attributes can overrule this one.
    start.insert(1, "--git-dir=/dev/null");
    pin(review, `core.attributesFile=${scratch}/attributes`);
    start.insert(command.argumentsAt, "--no-ext-diff");
    start.warn(`git: hidden files, such as ${JSON.stringify(names[0])}, are compared as if they were binary`);
  });
}

export function inspectGrep(visit: Visit): void {
  const { review, repository, cwd, settings } = visit;
  const { bounds, start } = review;
  const operands = review.operands.filter((word) => word !== "(" && word !== ")");
  const hasPattern = review.has("e") || review.has("f");
  const words = operands.slice(hasPattern ? 0 : 1);
  const approved = checkNamed(visit, words);
  const top = topOf(visit);
  const skip = (names: readonly string[], why?: string): void => {
    const unapproved = names.filter((name) => !approved.includes(`${top}/${name}`));
    // A command that lacks its pattern would take the first exclusion for one.
    leaveOut(visit, unapproved, {
      words: words.length > 0 ? words : ["."],
      lead: [":(top,exclude).git"],
      ...(why && { why }),
    });
  };

  if (review.has("no-index") || !repository) {
    if (!review.has("no-index")) return pin(review, "grep.fallbackToNoIndex=false");
    const staysHere = words.every((word) => !/^[:/]|\.\./.test(word));
    return start.before(() =>
      skip([...bounds.hidden.below(staysHere ? cwd : top)].map((path) => relative(top, path))),
    );
  }
  // If git found the repository unsound, it could search the whole folder instead.
  pin(review, "grep.fallbackToNoIndex=false");
  checkRevisions(visit, words, skip);
  const recurses = mayBeOn(settings, "submodule.recurse");
  const skipTracked = (files: TrackedFiles, { top: folder }: Repository): void => {
    const named = (name: string): string => relative(top, `${folder}/${name}`);
    skip(files.hidden.map(({ name }) => named(name)));
    skip(linkedFolders(files, folder).map(named), LINKED);
    const inner = recurses ? files.submodules.map((name) => `${folder}/${name}`) : [];
    for (const submodule of inner.filter((path) => review.resolve(path) === path).flatMap(repositoriesAt)) {
      withTracked({ review, repository: submodule, settings: settingsOf(submodule) ?? [] }, skipTracked);
    }
  };
  withTracked(visit, skipTracked);
  if (review.has("untracked")) withUntracked(visit, review.has("no-exclude-standard"), [], skip);
}
