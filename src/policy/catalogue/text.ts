// Programs that search and filter text.
import { quote } from "../decision.js";
import { type Catalogue, type Entry, named, type Review } from "../entry.js";
import { unsafeInAwk } from "../programs/awk.js";
import { grep, rg } from "../programs/search.js";
import { unsafeInSed } from "../programs/sed.js";

const filter = (options: string, more?: Entry): Entry => ({ options, operands: "read...", ...more });

function checkScript(review: Review, script: string | undefined, findUnsafe: typeof unsafeInSed): void {
  if (script === undefined || !review.isCodeKnown(script)) return;
  const unsafe = findUnsafe(script);
  if (unsafe === undefined) return;
  const why = `in the ${quote(review.command.words[0]!)} script may write, read other files or run programs`;
  review.needExec("value", unsafe, why);
}

const sed: Entry = {
  options: `n|quiet|silent e|expression= E|r|regexp-extended s|separate u|unbuffered z|null-data l|line-length=
    i|in-place=?!write sandbox`,
  operands: (review) => (review.has("e") ? "read..." : "text read..."),
  bsd: "il",
  check(review) {
    const scripts = review.has("e") ? review.values("e") : review.operands.slice(0, 1);
    checkScript(review, scripts.join("\n"), unsafeInSed);
    if (!review.has("i")) return;
    const suffix = review.values("i").at(-1) ?? "";
    if (/[/*]/.test(suffix)) review.needExec("value", suffix, "is a backup name with a folder or a pattern");
    for (const file of review.operands.slice(review.has("e") ? 0 : 1)) {
      review.path("write", file);
      review.path("remove", file + suffix);
    }
  },
};

const awk: Entry = {
  options: "F|field-separator= v|assign=",
  optionsEndAt: 1,
  operands: "text...",
  check(review) {
    const [program, ...inputs] = review.operands;
    checkScript(review, program, unsafeInAwk);
    // macOS's awk ignores a long option, and would run its value as the program.
    for (const { spelling, spec, index, valueAt, value = "" } of review.command.options) {
      if (spec && spelling.startsWith("--")) {
        review.start.replace(index, `-${spec.names[0]}`, ...(valueAt ? [] : [value]));
      }
    }
    for (const input of inputs) {
      if (/^\/inet[46]?\//.test(input)) review.needExec("value", input, "is a network address to gawk");
      // An assignment is not opened, and as a path it names no more than a file in the working folder.
      review.path("read", input.replace(/^([a-z_]\w*=)[^]*/i, "$1"));
    }
  },
};

export const TEXT: Catalogue = {
  ...named("grep egrep fgrep", grep),
  rg,
  sed,
  ...named("awk gawk mawk", awk),
  jq: {
    options: `r|raw-output j|join-output c|compact-output n|null-input s|slurp R|raw-input e|exit-status S|sort-keys
      a|ascii-output C|color-output M|monochrome-output tab indent= unbuffered stream seq arg== argjson==
      slurpfile==read rawfile==read args jsonargs`,
    operands: "text read...",
    isLeftAsTyped: true,
    check: (review) =>
      checkScript(
        review,
        review.operands[0],
        (text) => /(?<![.$\w])(import|include)\s*["#@]|modulemeta/.exec(text)?.[0],
      ),
  },
  cat: filter(
    "A|show-all b|number-nonblank e E|show-ends n|number s|squeeze-blank t T|show-tabs u v|show-nonprinting",
  ),
  head: filter("c|bytes= n|lines= q|quiet|silent v|verbose z|zero-terminated", { digits: "n" }),
  tail: filter(
    "c|bytes= n|lines= f F follow=? retry pid= s|sleep-interval= q|quiet|silent v|verbose z|zero-terminated",
    { digits: "n" },
  ),
  nl: filter(`b|body-numbering= d|section-delimiter= f|footer-numbering= h|header-numbering= i|line-increment=
    l|join-blank-lines= n|number-format= p|no-renumber s|number-separator= v|starting-line-number= w|number-width=`),
  wc: filter("c|bytes m|chars l|lines L|max-line-length w|words"),
  cut: filter(`b|bytes= c|characters= d|delimiter= f|fields= n complement s|only-delimited output-delimiter=
    z|zero-terminated`),
  sort: filter(`b|ignore-leading-blanks d|dictionary-order f|ignore-case g|general-numeric-sort i|ignore-nonprinting
    M|month-sort h|human-numeric-sort n|numeric-sort R|random-sort r|reverse V|version-sort sort= c C check=? k|key=
    m|merge o|output=write s|stable S|buffer-size= t|field-separator= parallel= u|unique z|zero-terminated`),
  uniq: {
    options: `c|count d|repeated D all-repeated=? f|skip-fields= group=? i|ignore-case s|skip-chars= u|unique
      z|zero-terminated w|check-chars=`,
    operands: "read write",
    bsd: "D",
  },
  tr: {
    options: "c|C|complement d|delete s|squeeze-repeats t|truncate-set1",
    optionsEndAt: 1,
    operands: "text...",
  },
  column:
    filter(`t|table s|separator= o|output-separator= c|output-width= x|fillrows N|table-columns= R|table-right=
    J|json L|keep-empty-lines e`),
  paste: filter("d|delimiters= s|serial z|zero-terminated"),
  join: filter("a= e= i|ignore-case j= o= t= v= 1= 2= check-order nocheck-order header z|zero-terminated"),
  comm: filter("1 2 3 check-order nocheck-order output-delimiter= total z|zero-terminated"),
  cmp: {
    options: "b|print-bytes i|ignore-initial= l|verbose n|bytes= s|quiet|silent",
    operands: "read read text...",
    bsd: "in",
  },
  tac: filter("b|before r|regex s|separator="),
  rev: filter(""),
  fold: filter("b|bytes s|spaces w|width=", { digits: "w" }),
  fmt: filter("c|crown-margin s|split-only u|uniform-spacing w|width=", { digits: "w" }),
  expand: filter("i|initial t|tabs="),
  od: filter(`A|address-radix= j|skip-bytes= N|read-bytes= t|format= v|output-duplicates w|width=? endian=
    a b c d f i l o s x`),
  xxd: {
    options: "a b C E e i p|-ps|-plain r|-revert u d c|-cols= g|-groupsize= l|-len= o= s|-seek=",
    clusters: "none",
    optionsEndAt: 1,
    operands: "read write",
  },
  hexdump: filter("b c C|canonical d o x v e|format= n|length= s|skip="),
  strings: filter("a|all d|data f|print-file-name n|bytes= t|radix= e|encoding= o w", {
    digits: "n",
    check(review) {
      const list = review.argv.find((word) => word.startsWith("@"));
      if (list) review.needExec("value", list, "names a file of further arguments");
    },
  }),
  shuf: filter("n|head-count= i|input-range= r|repeat z|zero-terminated"),
  numfmt: {
    options: "from= to= field= header=? d|delimiter= suffix= padding= format= round=",
    operands: "text...",
  },
  base64: { options: "d|decode w|wrap=", operands: "read" },
  ...named(
    "md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum",
    filter("b|binary t|text tag z|zero", { hints: { "-c": "print the sums and compare them" } }),
  ),
  shasum: filter("a|algorithm= b|binary t|text"),
  cksum: filter("a|algorithm= tag untagged"),
  sum: filter("r s|sysv"),
};
