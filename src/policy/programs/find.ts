import { optionTable } from "../argv/notation.js";
import type { Reading, UsedOption } from "../argv/read.js";
import { UNKNOWN } from "../decision.js";
import type { Entry, Probe, Review, Trial } from "../entry.js";
import { checkDates } from "./dates.js";
import { escapeGlob } from "./walks.js";

const OPTIONS = `-P -a -and -o -or -not -true -false -depth -d -xdev -mount -noleaf -daystart -nowarn -warn -prune -quit
  -ignore_readdir_race -maxdepth= -mindepth= -regextype= -name= -iname= -path= -ipath= -wholename= -iwholename=
  -regex= -iregex= -lname= -ilname= -type= -xtype= -fstype= -size= -empty -perm= -readable -writable -executable
  -user= -group= -uid= -gid= -nouser -nogroup -links= -inum= -samefile=stat -amin= -atime= -cmin= -ctime= -mmin=
  -mtime= -used= -newer=stat -anewer=stat -cnewer=stat -newermt= -newerat= -newerct= -print -print0 -printf= -ls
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

/** The words of an `-exec`, as find would start them on `paths`. */
function filledIn(template: readonly string[], isBatch: boolean, paths: readonly string[]): string[] {
  const fill = (word: string, path: string): string => word.replaceAll("{}", () => path);
  if (!isBatch) return template.map((word) => fill(word, paths[0]!));
  return template.slice(0, -1).concat(paths.map((path) => fill(template.at(-1)!, path)));
}

interface Exec {
  /** Its words as they will run, with `{}` for a match. */
  template: readonly string[];
  isBatch: boolean;
  /** Judges the command as it was typed, on these matches. */
  tries(paths: readonly string[]): Trial;
}

/** Judges the command of an `-exec` before any match is known, and puts in the guards that hold for every match. */
function checkExec(review: Review, { index, spelling }: UsedOption): Exec {
  const { argv } = review;
  const end = commandEnd(argv, index);
  const [typed, isBatch] = [argv.slice(index + 1, end), argv[end] === "+"];
  const tries = (paths: readonly string[]): Trial => review.tries(index + 1, filledIn(typed, isBatch, paths));
  // Two, since a program such as uniq writes to its second operand.
  const trial = tries([UNKNOWN, UNKNOWN]);
  trial.report();
  if (trial.needsGuards) refuseUnguarded(review, typed[0]!);
  if (trial.hasUnknownCode && !argv.some((word) => word.includes(UNKNOWN))) {
    review.needExec("command", spelling, "would run the names that it finds as code");
  }
  const edited = trial.edited().map((word) => word.replaceAll(UNKNOWN, "{}"));
  const template = isBatch ? edited.slice(0, -1) : edited;
  for (let at = index + 1; at < end; at++) review.start.replace(at, ...(at === index + 1 ? template : []));
  return { template, isBatch, tries };
}

function refuseUnguarded(review: Review, program: string): void {
  review.needExec("command", program, "cannot be guarded under find -exec", "pipe the names to xargs");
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

async function checkMatches(
  review: Review,
  action: UsedOption,
  exec: Exec | undefined,
  probe: Probe,
): Promise<void> {
  const { text, exitCode } = await probe(dryRun(review, action), review.cwd!);
  // find gives 1 for a folder that it cannot enter, and for bad words, which the real run rejects too.
  if (exitCode > 1 && exitCode !== 127) review.needExec("value", "find", "failed to list its matches first");
  const found = text.split("\0").slice(0, -1);
  if (!exec) return found.forEach((path) => review.path("remove", path));

  const whySkipped = (path: string): string | undefined => {
    const target = review.resolve(path);
    if (target === undefined || !review.mayRead(target)) return "it leads outside the roots";
    const isHidden = [target, review.resolve(path, false)!].some((each) => review.bounds.hidden.has(each));
    // A command such as ls or rm may name a hidden file.
    return isHidden && exec.tries([path]).isRefused ? "it is hidden" : undefined;
  };
  const paths: string[] = [];
  const tests: string[] = [];
  for (const path of found) {
    const why = whySkipped(path);
    if (why) review.start.warn(`find: skipped ${JSON.stringify(path)}: ${why}`);
    if (why) tests.push("!", "-path", escapeGlob(path));
    else paths.push(path);
  }
  // busybox never runs a batch that stands in parentheses, so they are added only where they are needed.
  const isNegated = tests.length > 0 && /^(!|-not)$/.test(review.argv[action.index - 1]!);
  review.start.insert(action.index, ...(isNegated ? ["("] : []), ...tests);
  if (isNegated) review.start.insert(commandEnd(review.argv, action.index) + 1, ")");
  for (const batch of exec.isBatch ? [paths] : paths.map((path) => [path])) {
    if (review.isRefused || batch.length === 0) return;
    const trial = exec.tries(batch);
    await trial.adjust(probe);
    trial.report();
    const isAsForeseen =
      trial.edited().join("\0") === filledIn(exec.template, exec.isBatch, batch).join("\0");
    if (trial.needsGuards || !isAsForeseen) refuseUnguarded(review, exec.template[0]!);
  }
}

export const find: Entry = {
  options: OPTIONS,
  read,
  isLeftAsTyped: true,
  operands: "stat...",
  hints: { "-execdir": "use -exec", "-ok": "use -exec", "-okdir": "use -exec" },
  check(review) {
    const { options } = review.command;
    const actions = options.filter(({ spelling }) => spelling === "-delete" || STARTS_COMMAND.test(spelling));
    if (actions.length > 16 && !review.refuse("limit", "-exec", "is used more than 16 times in one find")) {
      return;
    }
    // With an unknown option, a dry run might not be harmless. Only `exec` gets that far.
    const isUnderstood = options.every(({ isKnown }) => isKnown);
    checkDates(
      review,
      ["newermt", "newerat", "newerct"].flatMap((name) => review.values(name)),
    );
    for (const action of actions) {
      const exec = action.spelling === "-delete" ? undefined : checkExec(review, action);
      if (!exec) for (const start of review.operands) review.path("write", start);
      if (isUnderstood) review.start.before((probe) => checkMatches(review, action, exec, probe));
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
