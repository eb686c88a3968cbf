// Without `exec`, git starts no program that a repository names. What only dresses up an answer is switched off.
// What would change the outcome is refused by name, and runs once a person has approved it.
import { quote } from "../../decision.js";
import type { Review } from "../../entry.js";
import { statOf } from "../../paths/resolve.js";
import { pathFrom, pathIn } from "./repository/files.js";
import type { Repository } from "./repository/location.js";
import { mayBeOn, possibleValues, type Settings, valuesOf } from "./repository/settings.js";
import { pin, type Traits, type Visit } from "./visit.js";

const ALWAYS = /^hook\..*\.command$|^lfs\.(extension|customtransfer)\./s;
const FILTER = /^filter\..*\.(clean|smudge|process)$/s;
const DIFF_DRIVER = /^diff\.(external|.*\.(command|textconv))$/s;
const MERGE_DRIVER = /^merge\..*\.driver$/s;
const TRAILER = /^trailer\..*\.(cmd|command)$/s;
const SIGNER = /^gpg\.(.*\.)?(program|defaultkeycommand)$/s;
const TRANSPORT =
  /^(core\.(sshcommand|gitproxy|askpass|alternaterefscommand)|credential\.(.*\.)?helper|remote\..*\.(uploadpack|receivepack|vcs))$/s;
const CONNECTION =
  /^(url\..*\.(push)?insteadof|http\.(.*\.)?(cookiefile|(proxy)?ssl(cert|key|cainfo|capath)|pinnedpubkey|curloptresolve)|(fetch|transfer)\.bundleuri)$/s;
const SIGNATURE_FORMAT = /%[-+ ]?G|%\(\*?signature|^-?(v(ersion)?:)?\*?signature/;

export const NO_HOOKS = "core.hooksPath=/dev/null";
const NO_SIGNER = ["program", "x509.program", "ssh.program", "ssh.defaultKeyCommand"].map(
  (key) => `gpg.${key}=/dev/null`,
);

export function stopPrograms(visit: Visit): void {
  const { review, traits, repository, untrusted, settings } = visit;
  const { start } = review;
  // A partial clone fetches what it lacks, even for `git log`.
  if (!traits.connects) start.env["GIT_ALLOW_PROTOCOL"] = "none";
  pin(review, "core.fsmonitor=false", "log.showSignature=false");
  if (traits.hooks) pin(review, "gc.auto=0", "maintenance.auto=false");

  checkSettings(review, untrusted, traits);
  if (!repository || !runsHooks(visit, repository, settings, traits.hooks)) pin(review, NO_HOOKS);
  if (!runsSigner(visit)) pin(review, ...NO_SIGNER);
  if ((traits.diffs || traits.convertsText) && untrusted.some(({ name }) => DIFF_DRIVER.test(name))) {
    start.insert(review.command.argumentsAt, "--no-textconv", ...(traits.diffs ? ["--no-ext-diff"] : []));
  }
}

export function checkSettings(review: Review, settings: Settings, traits: Traits): void {
  for (const { name, value } of settings) {
    const startsProgram =
      ALWAYS.test(name) ||
      (traits.readsFiles && FILTER.test(name)) ||
      (traits.merges && MERGE_DRIVER.test(name)) ||
      (traits.connects && TRANSPORT.test(name)) ||
      (TRAILER.test(name) && review.has("trailer"));
    if (startsProgram && value !== "") refuseSetting(review, name, `start ${quote(value)}`);
    if (traits.diffs && name === "log.diffmerges" && value.startsWith("r")) {
      refuseSetting(review, name, "merge again, with any merge driver");
    }
    if (traits.connects && CONNECTION.test(name)) {
      refuseSetting(review, name, "connect elsewhere, or use other files for that");
    }
  }
}

export function refuseSetting(review: Review, name: string, effect: string): boolean {
  return review.needExec("capability", name, `in the repository's config would make git ${effect}`);
}

/** True where there are hooks to run, and they may. They make one refusal, so one yes lets them all run. */
export function runsHooks(
  { review, users }: Visit,
  { top, commonDir }: Repository,
  settings: Settings,
  hooks: readonly string[] | undefined,
): boolean {
  if (!hooks) return false;
  // The user's own folder of hooks would stop every commit in every repository, so it is skipped.
  const folders = possibleValues(settings, "core.hookspath")
    .filter((value) => !valuesOf(users, "core.hookspath").includes(value!))
    .map((value) => (value === undefined ? `${commonDir}/hooks` : pathFrom(top, pathIn(value))));
  const [first, ...others] = [...hooks, "reference-transaction", "post-index-change"].filter((hook) =>
    folders.some((folder) => (statOf(`${folder}/${hook}`)?.mode ?? 0) & 0o111),
  );
  if (first === undefined) return false;
  const company = others.length > 0 ? ` (with ${others.join(", ")})` : "";
  return review.needExec("capability", first, `is a hook that git would run in ${top}${company}`);
}

/** True where the command asks for a signature or for a check of one, and may have it. */
function runsSigner({ review, traits, settings, untrusted }: Visit): boolean {
  const option = review.command.options.find(({ spec }) =>
    spec?.names.some((name) => /^(gpg-sign|sign|local-user|show-signature)$/.test(name)),
  );
  const isDeclined = review.has("no-gpg-sign") || review.has("no-sign");
  const cause =
    option?.spelling ??
    formatsOf(review, settings, traits).find((format) => SIGNATURE_FORMAT.test(format)) ??
    traits.signsOn?.find((name) => !isDeclined && mayBeOn(settings, name));
  if (cause === undefined) return false;
  for (const { name, value } of untrusted) {
    if (SIGNER.test(name)) refuseSetting(review, name, `start ${quote(value)}`);
  }
  const declining = ["--no-gpg-sign", "--no-sign"].find((spelling) => review.command.table.has(spelling));
  const hint = declining && !option ? `or give ${declining}` : undefined;
  return review.needExec("capability", cause, "would make git start gpg or another signing program", hint);
}

function formatsOf(review: Review, settings: Settings, { diffs }: Traits): string[] {
  const given = ["format", "pretty", "sort"].flatMap((name) => review.values(name));
  const isLog = diffs && review.command.table.has("--pretty") && review.command.words[1] !== "diff";
  const chosen =
    isLog && given.length === 0 && !review.has("oneline") ? possibleValues(settings, "format.pretty") : given;
  return chosen.flatMap((format = "") =>
    possibleValues(settings, `pretty.${format}`).map((meaning) => meaning ?? format),
  );
}
