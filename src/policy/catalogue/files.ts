// Programs that look at files and folders.
import { basename } from "node:path";

import type { Catalogue, Entry, Review } from "../entry.js";
import { statOf } from "../paths/resolve.js";
import { escapeGlob, findUnreadable } from "../programs/walks.js";

/** diff follows the links in a folder, and looks in a folder for the namesake of a file. */
function checkDiff(review: Review): void {
  const pair = review.operands.slice(0, 2);
  const folders = pair.filter((operand) => statOf(review.resolve(operand) ?? "")?.isDirectory());
  for (const folder of folders) {
    for (const other of pair) {
      if (!folders.includes(other)) review.path("read", `${folder}/${basename(other)}`);
    }
  }
  if (folders.length < 2) return;
  const links = review.has("no-dereference") ? "unread" : "followed";
  const hidden = folders.flatMap((folder) =>
    findUnreadable(review, folder, { links, enters: () => review.has("r") }),
  );
  for (const name of new Set(hidden.map((path) => basename(path)))) {
    review.start.insert(1, "-x", escapeGlob(name));
    review.start.warn(`diff: skipped ${JSON.stringify(name)}: it is hidden`);
  }
}

const test: Entry = {
  optionsEndAt: 0,
  operands: "text...",
  check(review) {
    for (const [index, word] of review.operands.entries()) {
      const isBinary = /^-(nt|ot|ef)$/.test(word);
      if (isBinary) review.path("stat", review.operands[index - 1] ?? ".");
      // `-a` is "and" between two expressions, and bash's old name for `-e` before one.
      const isUnaryA = word === "-a" && /^(|!|\(|-a|-o)$/.test(review.operands[index - 1] ?? "");
      if (isBinary || isUnaryA || /^-[bcdefgGhkLNOprsSuwx]$/.test(word)) {
        review.path("stat", review.operands[index + 1] ?? ".");
      }
    }
  },
};

const locator = (options: string): Entry => ({
  options,
  operands: "text...",
  check(review) {
    for (const name of review.operands) if (name.includes("/")) review.path("stat", name);
  },
});

export const FILES: Catalogue = {
  ls: {
    options: `a|all A|almost-all b|escape B|ignore-backups c C color=? d|directory f F classify=? file-type format=
      full-time g group-directories-first G|no-group h|human-readable si H hide= i|inode I|ignore= k l m
      n|numeric-uid-gid N|literal o p indicator-style= q Q|quote-name quoting-style= r|reverse R|recursive s|size S
      sort= time= time-style= t u U v w|width= x X Z|context 1 block-size= author zero`,
    operands: "stat...",
    bsd: "Iw",
  },
  tree: {
    options: `a d f x L= P= I= i q N Q p u g s h D F v t c U r n C A S J X si du inodes device dirsfirst filesfirst
      noreport prune matchdirs ignore-case gitignore filelimit= charset= sort= timefmt=`,
    clusters: "flags",
    isLeftAsTyped: true,
    operands: "stat...",
  },
  file: {
    options:
      "b|brief i|mime mime-type mime-encoding L|dereference h|no-dereference k|keep-going N|no-pad 0|print0 F|separator=",
    operands: "read...",
  },
  stat: { options: "L|dereference f|file-system c|format= printf= t|terse", operands: "stat...", bsd: "cft" },
  du: {
    options: `0|null a|all apparent-size B|block-size= b|bytes c|total d|max-depth= h|human-readable inodes k
      l|count-links m P|no-dereference S|separate-dirs si s|summarize t|threshold= time=? exclude= x|one-file-system`,
    operands: "stat...",
  },
  df: {
    options: `a|all B|block-size= h|human-readable H|si i|inodes k m l|local output=? P|portability total t|type=
      T|print-type x|exclude-type=`,
    operands: "stat...",
    bsd: "tTx",
  },
  diff: {
    options: `q|brief s|report-identical-files c u C= U= context=? unified=? e|ed n|rcs y|side-by-side W|width=
      left-column suppress-common-lines p|show-c-function F|show-function-line= label= t|expand-tabs T|initial-tab
      r|recursive no-dereference N|new-file x|exclude= X|exclude-from=read i|ignore-case E|ignore-tab-expansion
      Z|ignore-trailing-space b|ignore-space-change w|ignore-all-space B|ignore-blank-lines I|ignore-matching-lines=
      a|text strip-trailing-cr d|minimal color=? normal line-format= old-line-format= new-line-format=
      unchanged-line-format= changed-group-format= unchanged-group-format=`,
    operands: "read read",
    check: checkDiff,
  },
  realpath: {
    options: `e|canonicalize-existing m|canonicalize-missing P|physical q|quiet s|strip|no-symlinks z|zero
      relative-to=stat relative-base=stat`,
    operands: "stat...",
  },
  readlink: {
    options:
      "f|canonicalize e|canonicalize-existing m|canonicalize-missing n|no-newline q|quiet s|silent v|verbose z|zero",
    operands: "stat...",
  },
  basename: { options: "a|multiple s|suffix= z|zero", optionsEndAt: 1, operands: "text..." },
  dirname: { options: "z|zero", operands: "text..." },
  cd: { options: "L P", operands: "stat..." },
  pwd: { options: "L|logical P|physical" },
  which: locator("a s"),
  whereis: locator("b m s"),
  test,
  "[": test,
};
