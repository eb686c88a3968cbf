// One entry for GNU tar, bsdtar and busybox's tar, which uses only what all three share.
import { basename } from "node:path";

import { optionTable, spell } from "../argv/notation.js";
import { readArgv, type Reading } from "../argv/read.js";
import type { Entry, Probe, Review } from "../entry.js";
import { UNDECODABLE } from "../paths/resolve.js";
import { checkMembers, listing, type Member } from "./members.js";

const OPTIONS = `t|list x|extract|get!write c|create!write f|file= C|directory= v|verbose z|gzip|gunzip j|bzip2 J|xz zstd
  O|to-stdout k|keep-old-files m|touch no-same-owner no-same-permissions wildcards exclude= strip-components=`;

/** In `tar xzf a.tgz` the first word holds option letters, whose values follow in order. */
function read(argv: readonly string[]): Reading {
  const table = optionTable(OPTIONS);
  if (argv[1]?.startsWith("-") !== false) return readArgv(argv, 1, table, {});
  let next = 2;
  const leading = [...argv[1]].map((letter) => {
    const spec = table.get(`-${letter}`);
    const value = spec?.arity === 1 ? argv[next++] : undefined;
    return { spelling: `-${letter}`, spec, isKnown: spec !== undefined, value, index: 1 };
  });
  const rest = readArgv(argv, next, table, {});
  return { ...rest, options: [...leading, ...rest.options] };
}

/** GNU tar and bsdtar print a byte beyond ASCII in octal. Undefined for any other escape, which busybox leaves as it is. */
function unescaped(printed: string): string | undefined {
  if (/\\(?![23][0-7]{2})|\p{Cc}/u.test(printed)) return undefined;
  const decode = (run: string): string =>
    Buffer.from(
      run
        .split("\\")
        .slice(1)
        .map((octal) => parseInt(octal, 8)),
    ).toString();
  const name = printed.replace(/(\\[0-7]{3})+/g, decode);
  return name.includes(UNDECODABLE) ? undefined : name;
}

/** The long listing differs from one tar to the next, so it is read beside the plain one, for types and links. */
async function membersOf(review: Review, archive: string, probe: Probe): Promise<Member[]> {
  const compression = ["z", "j", "J", "zstd"].filter((name) => review.has(name)).map(spell);
  const list = (mode: string): Promise<string[]> =>
    listing(review, probe, archive, ["tar", ...compression, mode, archive]);
  const [names, lines] = await Promise.all([list("-tf"), list("-tvf")]);
  const strip = Number(review.values("strip-components").at(-1) ?? 0);
  const stripped = (name: string): string =>
    strip > 0 ? name.split("/").filter(Boolean).slice(strip).join("/") : name;

  return (names.length > lines.length ? names : lines).flatMap((line, index): Member[] => {
    const [name, long] = [unescaped(names[index] ?? "\\"), unescaped(line) ?? ""];
    const at = long.indexOf(` ${name} `);
    const target = /^ (?:->|link to) (.+)/.exec(long.slice(at + `${name}`.length + 1))?.[1];
    const isPlain = long.endsWith(` ${name}`) && /^[-d]/.test(long) && !/ (->|link to) /.test(long);
    const isLink =
      at > 0 && target !== undefined && /^[-lh]/.test(long) && long.split(/ (?:->|link to) /).length === 2;
    if (name === undefined || !(isPlain || isLink)) {
      review.refuse(
        "value",
        names[index] ?? line,
        "in the archive is not a plainly named file, folder or link",
      );
      return [];
    }
    if (stripped(name) === "") return [];
    const link = isPlain ? {} : long.startsWith("l") ? { linkText: target! } : { sameAs: stripped(target!) };
    return [{ name: stripped(name), isFolder: long.startsWith("d"), ...link }];
  });
}

function checkCreation(review: Review, folder: string): void {
  const { options, operandsAt } = review.command;
  const isExcluded = (path: string): boolean =>
    review.values("exclude").includes(basename(path)) && !/[*?[\\]/.test(basename(path));
  // -C holds only for the operands after it, so they are checked from both folders.
  const sources = review.operands.flatMap((source) => [
    source,
    source.startsWith("/") ? source : `${folder}/${source}`,
  ]);
  const isFolderFirst = options.every(({ spec, index }) => !spec?.names.includes("C") || index < operandsAt);
  for (const [index, source] of sources.entries()) {
    if (review.path("tree", source) === undefined || (isFolderFirst && index % 2 === 0)) continue;
    review.readsAllBelow(source, isExcluded, "leave it out by its name with --exclude");
  }
  const odd = review.operands.find((source) => source.startsWith("@") || source.startsWith("-C"));
  if (odd) review.needExec("value", odd, "is an instruction to bsdtar", "put ./ before it");
}

export const tar: Entry = {
  options: OPTIONS,
  read,
  positional: ["-C", "--directory"],
  operands: "text...",
  check(review) {
    const [archive = "-", ...otherArchives] = review.values("f");
    const [folder = ".", ...otherFolders] = review.values("C");
    const repeated = otherArchives[0] ?? otherFolders[0];
    if (repeated !== undefined) review.needExec("option", repeated, "is a second archive or folder");
    if (/^[^/]*:/.test(archive)) review.needExec("value", archive, "names an archive on another host");
    if (!/^\d+$/.test(review.values("strip-components").at(-1) ?? "0")) {
      review.needExec("value", "--strip-components", "is not a plain count");
    }
    if (archive !== "-") review.path(review.has("c") ? "write" : "read", archive);
    review.path(review.has("x") ? "write" : "stat", folder);

    if (review.has("c")) checkCreation(review, folder);
    if (!review.has("x") || review.has("O")) return;
    if (archive === "-" || archive.startsWith("/dev/")) {
      return void review.needExec(
        "value",
        archive,
        "is an archive that cannot be listed first",
        "save it to a file",
      );
    }
    review.start.before(async (probe) => {
      const members = await membersOf(review, archive, probe);
      for (const target of new Set([folder, review.operands.length > 0 ? "." : folder])) {
        checkMembers(review, target, members);
      }
    });
  },
};
