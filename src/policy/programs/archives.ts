import { optionTable, spell } from "../argv/notation.js";
import { readArgv, type Reading } from "../argv/read.js";
import type { Catalogue, Entry, Probe, Review } from "../entry.js";
import { UNDECODABLE } from "../paths/resolve.js";

interface Member {
  name: string;
  isFolder: boolean;
}

/** An archive names its own targets, so each is checked, as is any way through a link that it brings along. */
function checkMembers(review: Review, folder: string, members: readonly Member[]): void {
  const tidy = (name: string): string[] => name.split("/").filter((part) => part !== "" && part !== ".");
  const files = new Set(members.filter(({ isFolder }) => !isFolder).map(({ name }) => tidy(name).join("/")));
  for (const { name, isFolder } of members) {
    const parts = tidy(name);
    if (parts.includes("..") || parts.some((_, count) => files.has(parts.slice(0, count).join("/")))) {
      review.refuse("path", name, "in the archive could land outside its folder");
    }
    review.path("write", `${folder}/${name}`);
    if (!isFolder) review.path("remove", `${folder}/${name}`);
  }
}

const TAR_OPTIONS = `t|list x|extract|get!write c|create!write f|file= C|directory= v|verbose z|gzip|gunzip j|bzip2 J|xz zstd
  O|to-stdout k|keep-old-files m|touch no-same-owner no-same-permissions wildcards exclude= strip-components=`;

/** In `tar xzf a.tgz` the first word holds option letters, whose values follow in order. */
function readTar(argv: readonly string[]): Reading {
  const table = optionTable(TAR_OPTIONS);
  if (argv[1]?.startsWith("-") !== false) return readArgv(argv, 1, table, {});
  const rest = argv.slice(2);
  const spelled = [...argv[1]].flatMap((letter) => [
    `-${letter}`,
    ...rest.splice(0, Number(table.get(`-${letter}`)?.arity ?? 0)),
  ]);
  const reading = readArgv([argv[0]!, ...spelled, ...rest], 1, table, {});
  for (const option of reading.options) option.index = Math.min(option.index, argv.length - 1);
  return reading;
}

async function checkTarMembers(review: Review, archive: string, folder: string, probe: Probe): Promise<void> {
  const compression = ["z", "j", "J", "zstd"].filter((name) => review.has(name)).map(spell);
  const argv = ["tar", "-tvf", archive, "--numeric-owner", "--quoting-style=c", ...compression];
  const strip = Number(review.values("strip-components").at(-1) ?? 0);
  const nameOf = (quoted: string): string => {
    const bytes = quoted.replace(/\\([0-7]{3}|["\\?])/g, (_, code: string) =>
      code[1] ? String.fromCharCode(parseInt(code, 8)) : code,
    );
    return Buffer.from(bytes, "latin1").toString().split("/").filter(Boolean).slice(strip).join("/");
  };
  const members: Member[] = [];
  for (const line of (await probe(argv, review.cwd!, { LC_ALL: "C" })).text.split("\n").filter(Boolean)) {
    const [name, target] = Array.from(line.matchAll(/"((?:\\[0-7"\\?]|[^"\\])*)"/g), (match) =>
      nameOf(match[1]!),
    );
    if (!/^[-dlh]/.test(line) || /\\[a-z]/.test(line) || name === undefined || name.includes(UNDECODABLE)) {
      review.refuse("value", line, "in the archive is not a plainly named file, folder or link");
      continue;
    }
    if (name !== "") members.push({ name, isFolder: line.startsWith("d") });
    if (line.startsWith("h")) members.push({ name: target ?? "..", isFolder: true });
  }
  checkMembers(review, folder, members);
}

const tar: Entry = {
  options: TAR_OPTIONS,
  read: readTar,
  operands: "text...",
  bsd: "x",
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
    review.path(review.has("x") ? "write" : "read", folder);

    // -C holds only for the operands after it, so they are checked from both folders.
    if (review.has("c")) {
      for (const source of review.operands) {
        [source, source.startsWith("/") ? source : `${folder}/${source}`].forEach((path) =>
          review.path("tree", path),
        );
      }
    } else if (review.has("x") && !review.has("O")) {
      if (archive === "-" || archive.startsWith("/dev/")) {
        return void review.needExec(
          "value",
          archive,
          "is an archive that cannot be listed first",
          "save it to a file",
        );
      }
      for (const target of new Set([folder, review.operands.length > 0 ? "." : folder])) {
        review.start.before((probe) => checkTarMembers(review, archive, target, probe));
      }
    }
  },
};

const unzip: Entry = {
  options: "l v t p z q o n d=",
  operands: "text...",
  check(review) {
    const [archive] = review.operands;
    if (archive === undefined) return;
    if (/[*?[]/.test(archive)) {
      review.needExec("value", archive, "is a pattern that unzip would expand itself");
    }
    for (const suffix of ["", ".zip", ".ZIP"]) review.path("read", archive + suffix);
    // After the archive, anything but -d is the name of a member.
    const modes = review.command.options.filter(({ index }) => index < review.command.operandsAt);
    if (modes.some(({ spelling }) => /[lvtpz]/.test(spelling)) && !review.argv.includes("--")) return;

    review.need("write", "unzip");
    const folders = review.has("d") ? review.values("d") : ["."];
    for (const folder of folders) review.path("write", folder);
    review.start.before(async (probe) => {
      const names = (await probe(["unzip", "-Z1", archive], review.cwd!)).text.split("\n").filter(Boolean);
      // unzip rewrites these as it unpacks, so the listing does not show where they would land.
      const odd = names.find((name) => /[\^?\\;\x7f]/.test(name));
      if (odd) review.refuse("value", odd, "in the archive is not plainly named");
      const members = names.map((name) => ({ name, isFolder: name.endsWith("/") }));
      for (const folder of folders) checkMembers(review, folder, members);
    });
  },
};

/** gzip also tries the name with each of its suffixes. */
function checkCompressed(review: Review): void {
  for (const file of review.operands) {
    for (const suffix of ["", ".gz", ".z", "-z", ".Z", "-gz", "_z"]) {
      review.path("read", file.startsWith("/dev/") ? file : file + suffix);
    }
  }
}

const gzip = (decompresses: boolean): Entry => ({
  options:
    "c|stdout|to-stdout d|decompress l|list t|test k|keep f|force q|quiet v|verbose 1|fast 2 3 4 5 6 7 8 9|best",
  operands: "text...",
  check(review) {
    checkCompressed(review);
    if (review.has("c") || review.has("l") || review.has("t")) return;
    if (review.operands.length > 0) review.need("write", review.command.words[0]!);
    for (const file of review.operands) {
      const unpacked = file.replace(/\.gz$/, "").replace(/\.tgz$/, ".tar");
      const unpacks = decompresses || review.has("d");
      if (unpacks && unpacked === file && review.isCodeKnown(file)) {
        review.needExec("value", file, "does not end in .gz or .tgz");
      }
      for (const path of [file, unpacks ? unpacked : `${file}.gz`]) review.path("remove", path);
    }
  },
});

export const ARCHIVES: Catalogue = {
  tar,
  unzip,
  zcat: { options: "f|force l|list q|quiet", operands: "text...", check: checkCompressed },
  gzip: gzip(false),
  gunzip: gzip(true),
};
