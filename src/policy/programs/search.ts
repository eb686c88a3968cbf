// grep and rg. A search of a tree runs, and skips what may not be read.
import { basename } from "node:path";

import type { Entry, Probe, Review } from "../entry.js";
import { joinSuffix, listFolder, parentOf, statOf } from "../paths/resolve.js";
import { escapeGlob, findUnreadable, findUnreadableInTurns, type Walker } from "./walks.js";

const MATCHING = `e|regexp= f|file=read F|fixed-strings i|ignore-case v|invert-match w|word-regexp x|line-regexp
  c|count m|max-count= o|only-matching q|quiet l|files-with-matches n|line-number H|with-filename b|byte-offset
  a|text A|after-context= B|before-context= C|context= line-buffered`;

/** Past this, the words that replace a folder would not fit on a command line. */
const MAX_LISTED_BYTES = 500_000;

const takesPattern = (review: Review): boolean => !["e", "f", "files"].some((name) => review.has(name));
const operands = (review: Review): string => (takesPattern(review) ? "text read..." : "read...");
const pathsOf = (review: Review): readonly string[] => review.operands.slice(Number(takesPattern(review)));

/** Judges the folders that would be searched, and gives them. */
function searchedFolders(review: Review): string[] {
  const paths = pathsOf(review);
  return (paths.length > 0 ? paths : ["."]).filter((word) =>
    statOf(review.path("tree", word) ?? "")?.isDirectory(),
  );
}

/** Adds options after the user's own, since the last one that matches a file decides. */
function addOptions({ start, command }: Review, ...words: string[]): void {
  const { operandsAt, dashesAt = operandsAt } = command;
  if (dashesAt > operandsAt) {
    // That `--` is being moved to the front, and must still come after these.
    start.replace(dashesAt);
    start.insert(operandsAt, ...words, "--");
  } else start.insert(dashesAt, ...words);
}

export const grep: Entry = {
  options: `${MATCHING} E|extended-regexp G|basic-regexp P|perl-regexp y no-ignore-case L|files-without-match silent
    s|no-messages h|no-filename label= T|initial-tab Z|null z|null-data color|colour=? I U|binary binary-files=
    r|recursive R|dereference-recursive d|directories= include= exclude= exclude-dir= exclude-from=read
    group-separator= no-group-separator V`,
  digits: "C",
  operands,
  bsd: "Z",
  check(review) {
    const { argv, command, start } = review;
    // Apple's grep takes a count of context lines only when it is attached.
    for (const { spelling, index, valueAt, value } of command.options) {
      if (!/^(-C|--context)$/.test(spelling) || !valueAt || value === undefined) continue;
      if (!/^[\d\0]+$/.test(value)) review.needExec("value", value, "is not a count of lines");
      else if (command.options.every(({ isKnown }) => isKnown)) {
        start.replace(index, argv[index] + (spelling === "-C" ? value : `=${value}`));
        start.replace(valueAt);
      }
    }
    if (!["r", "R", "d"].some((name) => review.has(name))) return;
    const folders = searchedFolders(review);
    if (folders.length === 0) return;
    // A link that leads out is refused, so that much is looked for in advance.
    if (review.has("R") && !review.bounds.reaches("/")) {
      for (const folder of folders) findUnreadable(review, folder, walkerOf(review, "followed"));
    }
    start.adjust((probe) => skipInGrep(review, folders, probe));
  },
};

function walkerOf(review: Review, links: Walker["links"]): Walker {
  const excluded = new Set(review.values("exclude-dir").filter((name) => !/[*?[\\]/.test(name)));
  return {
    links,
    mayLeaveRoots: review.bounds.grants("exec"),
    enters: ({ entry }) => !excluded.has(entry.name),
  };
}

/** By the PATH that was searched. busybox's grep has no --exclude, and reads through links to files. */
const takesExclude = new Map<string, boolean>();

async function skipInGrep(review: Review, folders: readonly string[], probe: Probe): Promise<void> {
  const program = review.argv[0]!;
  const key = `${program}\0${review.bounds.environment()["PATH"]}`;
  const readable = new Set(pathsOf(review).map((path) => basename(path)));
  const wasKnown = takesExclude.has(key);
  const walker: Walker = {
    ...walkerOf(review, review.has("R") ? "followed" : takesExclude.get(key) ? "unread" : "files"),
    onReadable: ({ entry }) => readable.add(entry.name),
  };
  const skipped = (await findUnreadableInTurns(review, folders, walker, probe)).flat();
  if (skipped.length === 0) return;
  if (!wasKnown) {
    const { exitCode } = await probe([program, "--exclude=x", "x", "/dev/null"], "/");
    takesExclude.set(key, exitCode === 1);
    if (exitCode === 1) return skipInGrep(review, folders, probe);
  }
  // --exclude goes by the name alone, so it serves only where no other file shares one.
  const names = new Set(skipped.map((path) => basename(path)));
  if (!takesExclude.get(key) || !names.isDisjointFrom(readable)) return listAround(review, skipped);
  const patterns = [...names].map(escapeGlob);
  addOptions(review, ...patterns.flatMap((name) => [`--exclude=${name}`, `--exclude-dir=${name}`]));
}

/** Puts in the place of each folder all that it holds but `skipped`, going down only as far as that takes. */
function listAround(review: Review, skipped: readonly string[]): void {
  const { argv, command, start } = review;
  const leftOut = new Set(skipped);
  const opened = new Set<string>();
  for (let path of skipped) {
    while (!opened.has((path = parentOf(path))) && path.includes("/")) opened.add(path);
  }
  const list = (word: string): string[] =>
    listFolder(review.resolve(word)!).flatMap((entry) => {
      const path = joinSuffix(word, `/${entry.name}`);
      // A link or a pipe that is named would be read, where the walk passes over it.
      const isWalked = entry.isFile() || entry.isDirectory() || (entry.isSymbolicLink() && review.has("R"));
      return leftOut.has(path) || !isWalked ? [] : opened.has(path) ? list(path) : path;
    });
  const around = (word: string): string[] =>
    skipped.some((path) => path.startsWith(joinSuffix(word, "/"))) ? list(word) : [word];

  const paths = pathsOf(review);
  const words =
    paths.length > 0 ? paths.flatMap(around) : list(".").map((path) => path.replace(/^\.\/(?!-)/, ""));
  if (words.join().length > MAX_LISTED_BYTES) {
    review.refuse(
      "limit",
      skipped[0]!,
      "must be skipped, in a folder too large to list around it; search a smaller one",
    );
  }
  const optionWords = new Set(command.options.flatMap(({ index, valueAt }) => [index, valueAt]));
  const operandIndexes = [...argv.keys()].filter(
    (at) => at > 0 && !optionWords.has(at) && at !== command.dashesAt,
  );
  for (const index of operandIndexes.slice(Number(takesPattern(review)))) start.replace(index);
  if (!review.has("h")) start.insert(1, "-H");
  start.insert(argv.length, ...(words.length > 0 ? words : ["/dev/null"]));
}

export const rg: Entry = {
  options: `${MATCHING} S|smart-case s|case-sensitive P|pcre2 U|multiline multiline-dotall files-without-match
      count-matches N|no-line-number I|no-filename heading no-heading column vimgrep p|pretty color= colors= json
      0|null null-data r|replace= passthru trim M|max-columns= max-columns-preview g|glob= iglob= t|type= T|type-not=
      type-add= type-list files .|hidden u|unrestricted no-ignore no-ignore-vcs no-ignore-parent no-ignore-dot
      no-ignore-global ignore-file=read max-depth|maxdepth= max-filesize= sort= sortr= sort-files stats binary crlf
      no-messages no-config j|threads= E|encoding= context-separator= one-file-system glob-case-insensitive V`,
  operands,
  check(review) {
    const folders = searchedFolders(review);
    if (folders.length === 0) return;
    // It would quote a line of an ignore file, which may be a link to any other.
    review.start.insert(1, "--no-ignore-messages");
    if (review.has("files") || review.bounds.hidden.isEmpty) return;

    // An --iglob outranks every other way to choose files.
    const skip = (globs: readonly string[]): void =>
      addOptions(review, ...globs.map((glob) => `--iglob=!${glob}`));
    const known = folders.map((folder) => review.bounds.hidden.globsBelow(review.resolve(folder)!));
    if (known.every((globs) => globs !== undefined)) {
      return skip([`**/{${[...new Set(known.flat())].join(",")}}`]);
    }
    review.start.adjust(async (probe) => {
      const found = await findUnreadableInTurns(review, folders, { links: "unread" }, probe);
      skip(found.flatMap((paths, index) => rgGlobsFor(folders[index]!, paths)));
    });
  },
};

/** rg matches a glob against the path as it prints it, so only a plainly spelt folder can be part of one. */
function rgGlobsFor(folder: string, paths: readonly string[]): string[] {
  const isPlain = /^(\.\/?|(\.\/)?((?!\.\.?(\/|$))[\w.-]+(\/|$))+)$/.test(folder);
  return paths
    .map((path) =>
      isPlain
        ? `/${escapeGlob(path.replace(/^\.\//, ""))}`
        : `**${escapeGlob(path.slice(joinSuffix(folder, "").length))}`,
    )
    .map((glob) => glob.replace(/\s$|\uFFFD/g, "*"));
}
