// Keeps hidden files out of what git prints.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { relative, resolve } from "node:path";

import type { Review } from "../../../entry.js";
import { statOf, UNDECODABLE } from "../../../paths/resolve.js";
import { separatorAt } from "../arguments.js";
import { entryAt } from "../repository/files.js";
import { repositoriesAt, settingsOf } from "../repository/location.js";
import { mayBeOn } from "../repository/settings.js";
import { stateOf, type TrackedFiles, withSubmodules, withTrackedFiles } from "../tracked.js";
import { askGit, pin, unquoteName, type Visit } from "../visit.js";
import { checkNamed, isPlainFile, leaveOut, liesOutsideWorkTree, topOf } from "./pathspecs.js";
import { checkObjectNames, checkStashes, withStaged, withTracked } from "./uncommitted.js";

/** `-S` and `-G` print no content, but tell whether a guess at it is right. */
const SHOW_CONTENT = "p U S G L c cc W binary check word-diff word-diff-regex color-words".split(" ");
const REPLACE_PATCH =
  "s quiet raw stat numstat shortstat dirstat summary compact-summary name-only name-status".split(" ");
const REVISION_RANGE = /^[\w@]([\w/@{}^~-]|\.(?!\.))*(?<!\/)\.\.\.?([\w@][\w./@{}^~-]*)?$/;

/** Whether it prints a patch, where `byDefault` says what it does when no option decides. */
function showsContent(review: Review, byDefault: boolean): boolean {
  const has = (name: string): boolean => review.has(name);
  return SHOW_CONTENT.some(has) || (byDefault && !REPLACE_PATCH.some(has));
}

/** For the commands that show commits, where all but a stash is committed already. */
export function inspectHistory(visit: Visit, patchesByDefault: boolean): void {
  const { review } = visit;
  const namesFile = review.operands.some((word) => word.includes(":"));
  if (!showsContent(review, patchesByDefault) && !namesFile) return;
  const takesPaths = review.command.words[1] !== "stash" && !review.has("L");
  const skip = (names: string[]): void => leaveOut(visit, names, { words: review.operands });
  checkStashes(visit, takesPaths ? skip : undefined);
}

export function inspectDiff(visit: Visit): void {
  const { review, cwd } = visit;
  const { operands: words } = review;
  const leavesWorkTree = words.length === 2 && words.some((word) => liesOutsideWorkTree(visit, word));
  if (!visit.repository || review.has("no-index") || leavesWorkTree) return inspectComparison(visit);
  // If git found the repository unsound, it would compare two folders instead. There, this option is an error.
  review.start.insert(review.command.argumentsAt, "--no-abbrev-commit");

  const approved = checkNamed(visit, words);
  checkObjectNames(visit, words);
  const isObject = (word = ""): boolean =>
    /^[^:*?[\\]+:|^:[^!^(/]/.test(word) && !entryAt(resolve(cwd, word));
  const comparesFiles =
    words.length === 2 && isObject(words[0]) && (isObject(words[1]) || isPlainFile(visit, words[1]!));
  if (comparesFiles) return checkStashes(visit);
  if (!showsContent(review, true)) return;
  inspectHistory(visit, true);

  const separator = separatorAt(review);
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
function inspectComparison({ review }: Visit): void {
  const { start, bounds, command } = review;
  const folders = review.operands
    .flatMap((word) => review.path("tree", word) ?? [])
    .filter((path) => statOf(path)?.isDirectory());
  if (review.operands.length === 2) start.insert(command.argumentsAt, "--no-index");
  if (folders.length === 0 || bounds.hidden.isEmpty || !showsContent(review, true)) return;
  start.before(() => {
    const names = folders.flatMap((folder) =>
      [...bounds.hidden.below(folder)].map((path) => relative(folder, path)),
    );
    if (names.length === 0) return;
    const override = command.options.find(({ spec }) =>
      spec?.names.some((name) => /^(text|binary|S|G|check)$/.test(name)),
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
    leaveOut(visit, unapproved, { words, lead: [":(top,exclude).git"], ...(why && { why }) });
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
  checkObjectNames(visit, words);
  checkStashes(visit, skip);
  const skipTracked = (files: TrackedFiles, folder: string): void => {
    const named = (name: string): string => relative(top, `${folder}/${name}`);
    skip(files.hidden.map(({ name }) => named(name)));
    skip(linkedFolders(files, folder).map(named), "a tracked folder that is now a link");
  };
  withTracked(visit, (files) => skipTracked(files, top));
  if (mayBeOn(settings, "submodule.recurse")) eachSubmodule(visit, top, skipTracked);
  if (review.has("untracked")) withUntracked(visit, review.has("no-exclude-standard"), [], skip);
}

function eachSubmodule(visit: Visit, top: string, use: (files: TrackedFiles, top: string) => void): void {
  for (const repository of repositoriesAt(top)) {
    const source = { review: visit.review, repository, settings: settingsOf(repository) ?? [] };
    if (top !== topOf(visit)) withTrackedFiles(source, (files) => use(files, top));
    withSubmodules(source, (names) => {
      const folders = names.map((name) => `${top}/${name}`);
      for (const folder of folders) {
        if (visit.review.resolve(folder) === folder) eachSubmodule(visit, folder, use);
      }
    });
  }
}

/** The tracked folders that have become links, which some of git's commands follow. */
export function linkedFolders({ folders }: TrackedFiles, top: string): string[] {
  const all = new Set(folders);
  for (const folder of all) if (folder.includes("/")) all.add(folder.slice(0, folder.lastIndexOf("/")));
  // A name that is not UTF-8 cannot be looked at.
  return [...all].filter((name) => name.includes(UNDECODABLE) || entryAt(`${top}/${name}`)?.isSymbolicLink());
}

/** Calls `use` with the hidden files that git would find under `pathspecs`, and does not track yet. */
export function withUntracked(
  visit: Visit,
  withIgnored: boolean,
  pathspecs: readonly string[],
  use: (names: string[]) => void,
): void {
  const { review, repository, cwd } = visit;
  if (!repository || review.bounds.hidden.isEmpty) return;
  review.start.before(async (probe) => {
    const isLiteral = review.has("literal-pathspecs");
    const args = [
      ...(isLiteral ? ["--literal-pathspecs"] : []),
      ...["ls-files", "--others", "--full-name", ...(withIgnored ? [] : ["--exclude-standard"])],
      "--",
    ];
    // With no path that selects anything, the command takes the whole tree, where `ls-files` would not.
    const selecting = pathspecs.filter((word) => isLiteral || !/^:(\(.*exclude|\/?[!^])/.test(word));
    const folder = selecting.length > 0 ? cwd : repository.top;
    const names = (await askGit(review, probe, repository, [...args, ...selecting], folder)).map(unquoteName);
    const isHidden = (path: string): boolean =>
      review.bounds.hidden.has(path) && !entryAt(path)?.isSymbolicLink();
    use(names.map((name) => name.replace(/\/$/, "")).filter((name) => isHidden(`${repository.top}/${name}`)));
  });
}
