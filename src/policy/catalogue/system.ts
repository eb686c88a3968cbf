// Programs that print words, or facts about the machine.
import { UNKNOWN } from "../decision.js";
import { type Catalogue, type Entry, named } from "../entry.js";
import { checkDates } from "../programs/dates.js";

const PS_UNIX_THAT_CANNOT_FAIL =
  /^( -(e|ef|fe|eF|ely|elf|efl|eLf|efH|ejH)w*| -e -f|( -ew*o| -e -o| -C [\w.-]+ -o) [\w%=,]+| -f?C [\w.-]+)( --sort[= ][\w%+,-]+| --(forest|no-headers?))*$/;
const PS_OPTION_AND_VALUE = / (-[AaxwfH]*[oUpt]|[axwfh]*o|--(sort|pid|ppid|user|format)) \S+/g;
const PS_WITHOUT_E = /^( -?[a-df-zA-DF-Z]+| \d[\d,]*| --[\w-]+(=\S+)?)*$/;

/** In BSD syntax `e` prints environments, and ps rereads all its words in that syntax when the other one fails. */
const hidesEnvironments = (words: string): boolean =>
  words.length < 1000 &&
  !words.includes("environ") &&
  (PS_UNIX_THAT_CANNOT_FAIL.test(words) || PS_WITHOUT_E.test(words.replace(PS_OPTION_AND_VALUE, "")));

const ps: Entry = {
  options: `A|e a d f F H h j l L M m T w x y c N|deselect C= G|Group= g|group= p|pid= ppid= q= s|sid= t|tty=
    u|user=? U|User= o|format= O= sort= cols|columns|width= forest headers no-headers|no-header|no-heading`,
  operands: "text...",
  bsd: "eC",
  isLeftAsTyped: true,
  check(review) {
    const words = review.argv
      .slice(1)
      .map((word) => ` ${word.replaceAll(" ", ",").replaceAll(UNKNOWN, "1")}`)
      .join("");
    if (hidesEnvironments(words)) return;
    review.need(
      "env",
      review.argv.join(" "),
      "could print the environment of processes, unlike ps aux or ps -ef, so it ",
    );
  },
};

/** `batchOption` matches a word that makes it run without a terminal. It can then do what no check sees. */
const interactive = (batchOption: RegExp): Entry => ({
  needs: "nothing",
  optionsEndAt: 0,
  operands: "text...",
  check(review) {
    if (review.isVouched) return;
    const hint = "read with cat, head or sed -n, edit with sed -i or a heredoc, and list processes with ps";
    const isBatch = review.argv.some((word) => batchOption.test(word) || /^--(help|version)$|\0/.test(word));
    if (isBatch) review.needExec("command", review.argv[0]!, "can do what no check sees", hint);
    else review.refuse("command", review.argv[0]!, `needs a terminal, and there is none; ${hint}`);
  },
});

const IP_VIEW = /^(show|list|ls|sh|get)$/;

export const SYSTEM: Catalogue = {
  ...named("echo printf true false expr", { optionsEndAt: 0, operands: "text..." }),
  ...named("yes sleep groups", { operands: "text..." }),
  users: { operands: "read" },
  seq: {
    options: "f|format= s|separator= w|equal-width 0 1 2 3 4 5 6 7 8 9 .",
    optionsEndAt: 1,
    operands: "text...",
  },
  date: {
    options: "d|date= I|iso-8601=? R|rfc-email rfc-3339= r|reference=stat u|utc|universal",
    operands: (review) => (review.operands[0]?.startsWith("+") ? "text" : ""),
    bsd: "d",
    hints: { "-f": "use a loop over date -d" },
    check: (review) => checkDates(review, review.values("d")),
  },
  cal: { options: "1 3 j y h m A= B=", operands: "text..." },
  uptime: { options: "p|pretty s|since" },
  ...named("whoami arch", {}),
  w: { options: "h|no-header s|short f|from i|ip-addr", operands: "text" },
  who: { options: "l|login a|all b|boot H|heading m q|count r|runlevel s|short u|users T|w" },
  id: { options: "g|group G|groups n|name r|real u|user z|zero", operands: "text..." },
  uname: {
    options:
      "a|all s|kernel-name n|nodename r|kernel-release v|kernel-version m|machine p|processor i o|operating-system",
  },
  hostname: { options: "s|short f|fqdn|long d|domain i|ip-address I|all-ip-addresses" },
  nproc: { options: "all ignore=" },
  free: { options: "b|bytes k|kibi m|mebi g|gibi h|human si l|lohi t|total w|wide" },
  ps,
  pgrep: {
    options: `a|list-full c|count d|delimiter= f|full g|pgroup= i|ignore-case l|list-name n|newest o|oldest P|parent=
      s|session= t|terminal= u|euid= U|uid= v|inverse x|exact`,
    operands: "text",
  },
  lsblk: {
    options: "a|all b|bytes d|nodeps f|fs J|json l|list m|perms n|noheadings o|output= p|paths P|pairs r|raw",
    operands: "stat...",
  },
  lscpu: { options: "B|bytes e|extended=? J|json p|parse=?" },
  ip: {
    options: "4 6 -br|-brief c|-color d|-details j|-json o|-oneline p|-pretty s|-stats",
    clusters: "none",
    optionsEndAt: 1,
    operands: ({ operands: [object = "", action = "show"] }) =>
      /^(a|addr|address|l|link|r|route|n|neigh|neighbou?r|rule)$/.test(object) && IP_VIEW.test(action)
        ? "text..."
        : "",
  },
  ss: {
    options: `a|all l|listening n|numeric p|processes t|tcp u|udp x|unix w|raw 4|ipv4 6|ipv6 s|summary e|extended
      i|info m|memory o|options H|no-header`,
    operands: "text...",
  },
  dmesg: {
    options:
      "T|ctime t|notime k|kernel u|userspace l|level= f|facility= x|decode r|raw e|reltime since= until=",
  },
  printenv: { options: "0|null", operands: "text..." },
  // Away from a terminal, a pager only copies its input.
  ...named("less more most", interactive(/^/)),
  ...named("vi vim nvim view", interactive(/^(--headless|-[eEl]s?|-s)$/)),
  emacs: interactive(/^(--?(batch|script|daemon)|-x)$/),
  top: interactive(/^-\w*[bl]/),
  ...named("nano pico htop", interactive(/^$/)),
};
