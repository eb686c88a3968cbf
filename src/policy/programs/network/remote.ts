// ssh, and the programs that copy files over it.
import { basename, relative } from "node:path";

import { quote } from "../../decision.js";
import type { Review } from "../../entry.js";
import { statOf } from "../../paths/resolve.js";
import { checkCopies } from "../copies.js";
import { certainOperands, checkHost, client, needNetwork } from "./reach.js";

const [SSH_PORT, RSYNC_PORT] = [22, 873];
const PLAIN_SETTING =
  /^(BatchMode|ConnectTimeout|StrictHostKeyChecking|ServerAliveInterval|LogLevel)[= ][\w-]+$/i;
const LOGIN = /^(\w+:\/\/)?(\w[\w.-]*@)?(\w[\w.-]*|\[?[\da-f:]+\]?)(:\d+)?$/i;
const REMOTE_PATH = /^(\w+:\/\/[^/]*|(?:[^/:[]|\[[^/\]]*\])+(?=:))(::)?/;

const settingsOf = (review: Review, name: string): string[] =>
  review.values("o").flatMap((setting) => RegExp(`^\\s*${name}[\\s=]+(.*)`, "is").exec(setting)?.[1] ?? []);

/** `login` is `user@host`, and each of `ports` may be the one that the program takes. */
function checkLogin(review: Review, login: string, ports: readonly string[], defaultPort = SSH_PORT): void {
  if (!review.isCodeKnown(login)) return;
  // ssh puts the user and the host into the commands that its config file holds.
  if (!LOGIN.test(login)) review.needExec("value", login, "is not a plain user@host");
  const known = ports.filter((port) => review.isCodeKnown(port));
  for (const port of ports.length > 0 ? known.map(Number) : [defaultPort]) checkHost(review, login, port);
}

/** Judges ssh's own options, and gives the ports that they name. */
function checkSshOptions(review: Review, portOption: string): string[] {
  const other = review.values("o").find((setting) => !PLAIN_SETTING.test(setting));
  if (other) review.needExec("value", other, "is an ssh setting that the policy does not understand");
  const ports = [...review.values(portOption), ...settingsOf(review, "Port")];
  for (const host of settingsOf(review, "HostName")) checkLogin(review, host, ports);
  for (const jumps of [...review.values("J"), ...settingsOf(review, "ProxyJump")]) {
    for (const jump of jumps.split(",")) checkLogin(review, jump, []);
  }
  return ports;
}

const isRemote = (path: string): boolean => /^[\w.@-]+:/.test(path);

function checkTransfer(review: Review, isRecursive: boolean, ports: readonly string[]): void {
  const { operands } = review;
  if (operands.some((operand) => /^[^/]*:/.test(operand))) needNetwork(review);
  for (const operand of certainOperands(review)) {
    const [, login, isDaemon] = REMOTE_PATH.exec(operand) ?? [];
    const isForRsync = isDaemon || login?.startsWith("rsync:");
    if (login && isForRsync) checkLogin(review, login, review.values("port"), RSYNC_PORT);
    else if (login) checkLogin(review, login, ports);
    if (/^[^/]*:/.test(operand) && (!isRemote(operand) || /^[^:]*:\/\//.test(operand))) {
      review.needExec("value", operand, "is not a plain path or host:path");
    }
  }
  // With one operand, rsync only lists it.
  const destination = operands.length > 1 ? operands.at(-1)! : undefined;
  for (const source of destination === undefined ? operands : operands.slice(0, -1)) {
    if (destination !== undefined && !isRemote(destination)) {
      checkArrival(review, source, destination, isRecursive);
    } else if (!isRemote(source)) review.path("tree", source);
  }
}

/** What comes from another host cannot be listed first, so only plainly named files may. */
function checkArrival(review: Review, source: string, destination: string, isRecursive: boolean): void {
  const name =
    isRecursive && source.endsWith("/")
      ? "."
      : basename(isRemote(source) ? source.replace(/^[^:]*:+/, "") : source);
  const isInto =
    statOf(review.resolve(destination) ?? "")?.isDirectory() ?? (isRecursive || destination.endsWith("/"));
  const target = isInto ? `${destination}/${name}` : destination;
  review.path("write", destination);
  if (!isRemote(source)) checkCopies(review, [[source, target]], isRecursive);
  else if (isRecursive || !/^[\w.+-]+$/.test(name) || /\s/.test(source)) {
    review.needExec("value", source, "could bring files of any name");
  } else review.path("write", target);
}

export const ssh = client(
  "p= l= i=read o= q T n v 4 6 J=!exec",
  (review) => {
    needNetwork(review);
    const ports = checkSshOptions(review, "p");
    for (const login of certainOperands(review).slice(0, 1)) checkLogin(review, login, ports);
    const user = review.values("l").find((name) => !/^[\w\0][\w.\0-]*$/.test(name));
    if (user !== undefined) review.needExec("value", user, "is not a plain user name");
  },
  { optionsEndAt: 2 },
);

export const scp = client(
  "P= i=read o= q p C 4 6 J=!exec",
  (review) => checkTransfer(review, false, checkSshOptions(review, "P")),
  { optionsEndAt: 1 },
);

/** The first rule that matches a file decides, so these go before the user's own. */
function skipHiddenFiles(review: Review): void {
  if ([...review.values("exclude"), ...review.values("include")].includes("!")) {
    review.needExec("value", "!", "would clear the rules that keep hidden files out");
  }
  review.start.adjust(() => {
    for (const source of review.operands.slice(0, -1)) {
      const folder = isRemote(source) ? undefined : review.resolve(source);
      // rsync's rules start at the folder's own name, unless only its contents are sent.
      const top = /(^|\/)\.{0,2}$/.test(source) ? "" : `/${basename(source)}`;
      for (const path of folder === undefined ? [] : review.bounds.hidden.below(folder)) {
        const name = `${top}/${relative(folder!, path)}`;
        // A backslash escapes only in a pattern that has a wildcard.
        review.start.insert(1, `--exclude=${/[*?[]/.test(name) ? name.replace(/[*?[\\]/g, "\\$&") : name}`);
        review.start.warn(`safespawn: rsync skips ${quote(name.slice(1))}, which is hidden`);
      }
    }
  });
}

export const rsync = client(
  `a|archive r|recursive l|links p|perms t|times v|verbose q|quiet z|compress h|human-readable c|checksum u|update
  n|dry-run i|itemize-changes P progress stats exclude= include= port= timeout=`,
  (review) => {
    const isRecursive = review.has("a") || review.has("r");
    checkTransfer(review, isRecursive, []);
    if (isRecursive && isRemote(review.operands.at(-1) ?? "")) skipHiddenFiles(review);
  },
  { isLeftAsTyped: true },
);
