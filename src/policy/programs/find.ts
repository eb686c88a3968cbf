import { optionTable } from "../argv/notation.js";
import type { Reading, UsedOption } from "../argv/read.js";
import { UNKNOWN } from "../decision.js";
import type { Entry, Probe, Review } from "../entry.js";

const OPTIONS = `-P -a -and -o -or -not -true -false -depth -d -xdev -mount -noleaf -daystart -nowarn -warn -prune -quit
  -ignore_readdir_race -maxdepth= -mindepth= -regextype= -name= -iname= -path= -ipath= -wholename= -iwholename=
  -regex= -iregex= -lname= -ilname= -type= -xtype= -fstype= -size= -empty -perm= -readable -writable -executable
  -user= -group= -uid= -gid= -nouser -nogroup -links= -inum= -samefile=read -amin= -atime= -cmin= -ctime= -mmin=
  -mtime= -used= -newer=read -anewer=read -cnewer=read -newermt= -newerat= -newerct= -print -print0 -printf= -ls
  -delete!write -fprint=write -fprint0=write -fls=write -exec -version -help`;

const STARTS_COMMAND = /^-(exec|execdir|ok|okdir)$/;
const PRINTS = /^-(print0?|printf|ls|fprint0?|fls|quit)$/;
const isOperator = (word: string): boolean => /^[()!,]$/.test(word);

/** Where the command of the `-exec` at `index` ends. */
function commandEnd(argv: readonly string[], index: number): number {
  let end = index + 1;
  while (end < argv.length && argv[end] !== ";" && !(argv[end] === "+" && argv[end - 1]!.includes("{}"))) {
    end++;
  }
  return end;
}

/** Every word of the expression is an option, and any other is taken for a starting point. */
function read(argv: readonly string[]): Reading {
  const reading: Reading = { options: [], operands: [], operandsAt: 1 };
  for (let index = 1; index < argv.length; index++) {
    const spelling = argv[index]!;
    if (isOperator(spelling)) continue;
    if (!spelling.startsWith("-") || spelling === "-" || spelling.includes(UNKNOWN)) {
      reading.operands.push(spelling);
      continue;
    }
    const spec = optionTable(OPTIONS).get(spelling);
    const value = spec?.arity === 1 ? argv[index + 1] : undefined;
    reading.options.push({ spelling, spec, isKnown: spec !== undefined, value, index });
    if (STARTS_COMMAND.test(spelling)) index = commandEnd(argv, index);
    else if (spec?.arity === 1) index++;
  }
  return reading;
}

/** The command of an `-exec`, as find would start it on `paths`. */
function commandFor({ argv }: Review, { index }: UsedOption, paths: readonly string[]): string[] {
  const end = commandEnd(argv, index);
  const template = argv.slice(index + 1, end);
  const fill = (word: string, path: string): string => word.replaceAll("{}", () => path);
  if (argv[end] !== "+") return template.map((word) => fill(word, paths[0]!));
  return template.slice(0, -1).concat(paths.map((path) => fill(template.at(-1)!, path)));
}

/** True if what it runs is not known yet. */
function judgeCommand(review: Review, action: UsedOption, paths: readonly string[]): boolean {
  const argv = commandFor(review, action, paths);
  const { needsGuards, hasUnknownCode } = review.wrapsUnguarded(action.index + 1, argv);
  if (needsGuards) {
    review.needExec("command", argv[0]!, "cannot be guarded under find -exec", "pipe the names to xargs");
  }
  return hasUnknownCode;
}

/** The same search, with `action` turned into a listing and every other action made harmless. */
function dryRun({ argv, command, operands }: Review, action: UsedOption): string[] {
  const mayFail = command.options.find(
    ({ spelling, index }) =>
      spelling === "-delete" || (spelling === "-exec" && argv[commandEnd(argv, index)] === ";"),
  );
  // Where a failure leads to another action, the paths cannot be foreseen, so all of them count.
  const later = command.options.filter(({ index }) => index > (mayFail?.index ?? Infinity));
  const turn = later.find(({ spelling }) => /^-(o|or|prune)$/.test(spelling))?.index ?? Infinity;
  const isNegated = mayFail && /^(!|-not|\()$/.test(argv[mayFail.index - 1]!);
  if (mayFail && action.index > mayFail.index && (action.index > turn || isNegated)) {
    return ["find", ...(operands.length > 0 ? operands : ["."]), "-print0"];
  }

  const words = [...argv];
  for (const option of command.options.toReversed()) {
    const { spelling, index, spec } = option;
    const end = spelling === "-exec" ? commandEnd(argv, index) : index + Number(spec?.arity ?? 0);
    // -delete turns on -depth, which turns off -prune.
    const harmless =
      spelling === "-delete" ? ["(", "-depth", option === action ? "-print0" : "-true", ")"] : undefined;
    if (harmless || spelling === "-exec" || PRINTS.test(spelling)) {
      words.splice(index, end - index + 1, ...(harmless ?? [option === action ? "-print0" : "-true"]));
    }
  }
  return words.with(0, "find");
}

async function checkMatches(review: Review, action: UsedOption, probe: Probe): Promise<void> {
  const found = (await probe(dryRun(review, action), review.cwd!)).text.split("\0").slice(0, -1);
  if (action.spelling === "-delete") return found.forEach((path) => review.path("remove", path));

  const leadsOut = (path: string): boolean => {
    const target = review.resolve(path);
    return target === undefined || !review.bounds.reaches(target);
  };
  const skipped = new Set(found.filter(leadsOut));
  const end = commandEnd(review.argv, action.index);
  if (skipped.size > 0) {
    const tests = [...skipped].flatMap((path) => ["!", "-path", path.replace(/[*?[\\]/g, "\\$&")]);
    review.start.insert(action.index, "(", ...tests);
    review.start.insert(end + 1, ")");
    for (const path of skipped) {
      review.start.warn(`find: skipped ${JSON.stringify(path)}: it leads outside the roots`);
    }
  }
  const paths = found.filter((path) => !skipped.has(path));
  for (const batch of review.argv[end] === "+" ? [paths] : paths.map((path) => [path])) {
    if (!review.isRefused && batch.length > 0) judgeCommand(review, action, batch);
  }
}

export const find: Entry = {
  options: OPTIONS,
  read,
  operands: "read...",
  hints: { "-execdir": "use -exec", "-ok": "use -exec", "-okdir": "use -exec" },
  check(review) {
    const { options } = review.command;
    const actions = options.filter(({ spelling }) => spelling === "-delete" || STARTS_COMMAND.test(spelling));
    if (actions.length > 16 && !review.refuse("limit", "-exec", "is used more than 16 times in one find")) {
      return;
    }
    // With an unknown option, a dry run might not be harmless. Only `exec` gets that far.
    const isUnderstood = options.every(({ isKnown }) => isKnown);
    for (const action of actions) {
      if (action.spelling === "-delete") for (const start of review.operands) review.path("write", start);
      else if (
        judgeCommand(review, action, [UNKNOWN, UNKNOWN]) &&
        !review.argv.some((word) => word.includes(UNKNOWN))
      ) {
        review.needExec("command", action.spelling, "would run the names that it finds as code");
      }
      if (isUnderstood) review.start.before((probe) => checkMatches(review, action, probe));
      else if (review.isVouched) {
        review.needExec(
          "option",
          action.spelling,
          "is used with an option that the policy does not understand",
        );
      }
    }
  },
};
