// The forms of gh that only read. Whatever is left out, such as --web or an alias, needs `exec`.
import { type Catalogue, type Entry, named, type Review } from "../../../entry.js";
import { checkApi } from "./api.js";
import { checkGitHubHosts } from "./hosts.js";
import { handOverLogin } from "./login.js";
import { valuesOf } from "./values.js";

const REPO = "R|repo=";
const FORMAT = "q|jq= t|template=";
const JSON_FORMAT = `json= ${FORMAT}`;
const LISTING = `L|limit= ${JSON_FORMAT}`;
const PROJECT = `owner= format= ${FORMAT}`;

const reader = (options: string, more?: Entry): Entry => ({
  needs: "network-out",
  isCoveredByExec: true,
  options,
  operands: "text...",
  ...more,
});

/** gh takes --repo at any level. */
function group(subcommands: Record<string, string>, shared = REPO): Entry {
  const entries = Object.entries(subcommands).map(([name, options]) =>
    named(name === "list" ? "list ls" : name, reader(`${shared} ${options}`)),
  );
  return { needs: "nothing", options: shared, subcommands: Object.assign({}, ...entries) };
}

const ISSUE_LIST = `${LISTING} app= a|assignee= A|author= l|label= S|search= s|state=`;
const SEARCH = `${LISTING} owner= order= sort= visibility=`;
const ISSUE_SEARCH = `${SEARCH} ${REPO} app= archived assignee= author= closed= commenter= comments= created=
  interactions= involves= label= language= locked match= mentions= milestone= no-assignee no-label no-milestone
  no-project project= reactions= state= team-mentions= updated=`;

const SUBCOMMANDS: Catalogue = {
  pr: group({
    view: `${JSON_FORMAT} c|comments`,
    list: `${ISSUE_LIST} B|base= d|draft H|head=`,
    checks: `${JSON_FORMAT} required watch fail-fast i|interval=`,
    diff: "color= name-only patch e|exclude=",
    status: `${JSON_FORMAT} c|conflict-status`,
  }),
  issue: group({
    view: `${JSON_FORMAT} c|comments`,
    list: `${ISSUE_LIST} mention= m|milestone= type=`,
    status: JSON_FORMAT,
  }),
  discussion: group({
    view: `${LISTING} after= c|comments order=`,
    list: `${LISTING} after= answered A|author= c|category= l|label= order= S|search= sort= s|state=`,
  }),
  run: group({
    view: `${JSON_FORMAT} a|attempt= exit-status j|job= log log-failed v|verbose`,
    list: `${LISTING} a|all b|branch= c|commit= created= e|event= s|status= u|user= w|workflow=`,
    watch: "compact exit-status i|interval=",
  }),
  workflow: group({ view: "r|ref= y|yaml", list: `${LISTING} a|all` }),
  release: group({ view: JSON_FORMAT, list: `${LISTING} exclude-drafts exclude-pre-releases O|order=` }),
  label: group({ list: `${LISTING} order= S|search= sort=` }),
  cache: group({ list: `${LISTING} k|key= O|order= r|ref= S|sort=` }),
  secret: group({ list: `${JSON_FORMAT} a|app= e|env= o|org= u|user` }),
  variable: group({ list: `${JSON_FORMAT} e|env= o|org=`, get: `${JSON_FORMAT} e|env= o|org=` }),
  ruleset: group({ view: "o|org= p|parents", list: "L|limit= o|org= p|parents", check: "default" }),
  repo: group(
    {
      view: `${JSON_FORMAT} b|branch=`,
      list: `${LISTING} archived no-archived fork source l|language= topic= visibility=`,
    },
    "",
  ),
  gist: group(
    { view: "f|filename= files r|raw", list: "L|limit= filter= include-content public secret" },
    "",
  ),
  org: group({ list: "L|limit=" }, ""),
  project: group(
    {
      view: PROJECT,
      list: `${PROJECT} L|limit= closed`,
      "item-list": `${PROJECT} L|limit= query=`,
      "field-list": `${PROJECT} L|limit=`,
    },
    "",
  ),
  search: group(
    {
      issues: `${ISSUE_SEARCH} include-prs`,
      prs: `${ISSUE_SEARCH} B|base= checks= draft H|head= merged merged-at= review= review-requested= reviewed-by=`,
      code: `${LISTING} ${REPO} extension= filename= language= match= owner= size=`,
      commits: `${SEARCH} ${REPO} author= author-date= author-email= author-name= committer= committer-date=
        committer-email= committer-name= hash= merge parent= tree=`,
      repos: `${SEARCH} archived created= followers= forks= good-first-issues= help-wanted-issues= include-forks=
        language= license= match= number-topics= size= stars= topic= updated=`,
    },
    "",
  ),
  auth: group({ status: "a|active h|hostname= json= jq= template=" }, ""),
  status: reader("e|exclude= o|org="),
  api: reader(
    `${FORMAT} X|method= f|raw-field= F|field= H|header= hostname= i|include p|preview= paginate slurp silent cache=`,
    { operands: "text", check: checkApi },
  ),
  version: { needs: "nothing" },
};

/** jq's ways to the environment, where the token may be, and to files. */
function findLeak(filter: string): string | undefined {
  // Where a comment or an interpolation could hide where a string ends, strings count as code.
  const code = /#|\\\(/.test(filter) ? filter : filter.replace(/"(\\.|[^"\\])*"?/gs, '""');
  return /\$ENV\b|(?<![.$\w])(env\b|modulemeta\b|(import|include)\s*["#])/.exec(code)?.[0];
}

function check(review: Review): void {
  const { words, entries } = review.command;
  if (entries.at(-1)?.needs === "nothing" && entries.length === words.length) return;
  const leak = valuesOf(review, "jq").find((filter) => review.isCodeKnown(filter) && findLeak(filter));
  if (leak) review.needExec("value", findLeak(leak)!, "lets a --jq filter read gh's token or a file");
  const hosts = checkGitHubHosts(review);
  // An alias or an extension is any program at all, and `auth token` prints what it is given.
  const isOwnCommand = entries.length > 1 && (words[1] !== "auth" || words[2] === "status");
  const hasUnreadFilter = entries.length < words.length && review.argv.some(findLeak);
  if (isOwnCommand && !leak && !hasUnreadFilter) handOverLogin(review, hosts);
}

export const gh: Entry = { needs: "nothing", options: REPO, subcommands: SUBCOMMANDS, check };
