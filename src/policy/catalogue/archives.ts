import { optionTable, readArgv, type Reading, spell } from "../argv.js";
import type { Call } from "../call.js";
import type { Catalogue, Entry } from "../entry.js";
import { UNDECODABLE } from "../paths.js";
import type { Probe } from "../verdict.js";

interface Member {
  name: string;
  isFolder: boolean;
}

/** An archive names its own targets, so each is checked, as is any way through a link that it brings along. */
function checkMembers(call: Call, folder: string, members: readonly Member[]): void {
  const tidy = (name: string): string[] => name.split("/").filter((part) => part !== "" && part !== ".");
  const files = new Set(members.filter(({ isFolder }) => !isFolder).map(({ name }) => tidy(name).join("/")));
  for (const { name, isFolder } of members) {
    const parts = tidy(name);
    if (parts.includes("..") || parts.some((_, count) => files.has(parts.slice(0, count).join("/")))) {
      call.refuse("path", name, "in the archive could land outside its folder");
    }
    call.path("write", `${folder}/${name}`);
    if (!isFolder) call.path("remove", `${folder}/${name}`);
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

async function checkTarMembers(call: Call, archive: string, folder: string, probe: Probe): Promise<void> {
  const compression = ["z", "j", "J", "zstd"].filter((name) => call.has(name)).map(spell);
  const argv = ["tar", "-tvf", archive, "--numeric-owner", "--quoting-style=c", ...compression];
  const strip = Number(call.values("strip-components").at(-1) ?? 0);
  const nameOf = (quoted: string): string => {
    const bytes = quoted.replace(/\\([0-7]{3}|["\\?])/g, (_, code: string) =>
      code[1] ? String.fromCharCode(parseInt(code, 8)) : code,
    );
    return Buffer.from(bytes, "latin1").toString().split("/").filter(Boolean).slice(strip).join("/");
  };
  const members: Member[] = [];
  for (const line of (await probe(argv, call.cwd!, { LC_ALL: "C" })).split("\n").filter(Boolean)) {
    const [name, target] = Array.from(line.matchAll(/"((?:\\[0-7"\\?]|[^"\\])*)"/g), (match) =>
      nameOf(match[1]!),
    );
    if (!/^[-dlh]/.test(line) || /\\[a-z]/.test(line) || name === undefined || name.includes(UNDECODABLE)) {
      return call.refuse("value", line, "in the archive is not a plainly named file, folder or link");
    }
    if (name !== "") members.push({ name, isFolder: line.startsWith("d") });
    if (line.startsWith("h")) members.push({ name: target ?? "..", isFolder: true });
  }
  checkMembers(call, folder, members);
}

const tar: Entry = {
  options: TAR_OPTIONS,
  read: readTar,
  operands: "text...",
  bsd: "x",
  check(call) {
    const [archive = "-", ...otherArchives] = call.values("f");
    const [folder = ".", ...otherFolders] = call.values("C");
    const repeated = otherArchives[0] ?? otherFolders[0];
    if (repeated !== undefined) call.unclear("option", repeated, "is a second archive or folder");
    if (/^[^/]*:/.test(archive)) call.unclear("value", archive, "names an archive on another host");
    if (!/^\d+$/.test(call.values("strip-components").at(-1) ?? "0")) {
      call.unclear("value", "--strip-components", "is not a plain count");
    }
    if (archive !== "-") call.path(call.has("c") ? "write" : "read", archive);
    call.path(call.has("x") ? "write" : "read", folder);

    // -C holds only for the operands after it, so they are checked from both folders.
    if (call.has("c")) {
      for (const source of call.operands) {
        [source, source.startsWith("/") ? source : `${folder}/${source}`].forEach((path) =>
          call.path("tree", path),
        );
      }
    } else if (call.has("x") && !call.has("O")) {
      if (archive === "-" || archive.startsWith("/dev/")) {
        return call.unclear(
          "value",
          archive,
          "is an archive that cannot be listed first",
          "save it to a file",
        );
      }
      for (const target of new Set([folder, call.operands.length > 0 ? "." : folder])) {
        call.verdict.preparations.push((probe) => checkTarMembers(call, archive, target, probe));
      }
    }
  },
};

const unzip: Entry = {
  options: "l v t p z q o n d=",
  operands: "text...",
  check(call) {
    const [archive] = call.operands;
    if (archive === undefined) return;
    if (/[*?[]/.test(archive)) call.unclear("value", archive, "is a pattern that unzip would expand itself");
    for (const suffix of ["", ".zip", ".ZIP"]) call.path("read", archive + suffix);
    // After the archive, anything but -d is the name of a member.
    const modes = call.command.options.filter(({ index }) => index < call.command.operandsAt);
    if (modes.some(({ spelling }) => /[lvtpz]/.test(spelling)) && !call.argv.includes("--")) return;

    const folders = call.has("d") ? call.values("d") : ["."];
    for (const folder of folders) call.path("write", folder);
    call.verdict.preparations.push(async (probe) => {
      const names = (await probe(["unzip", "-Z1", archive], call.cwd!)).split("\n").filter(Boolean);
      // unzip rewrites these as it unpacks, so the listing does not show where they would land.
      const odd = names.find((name) => /[\^?\\;\x7f]/.test(name));
      if (odd) call.refuse("value", odd, "in the archive is not plainly named");
      const members = names.map((name) => ({ name, isFolder: name.endsWith("/") }));
      for (const folder of folders) checkMembers(call, folder, members);
    });
  },
};

/** gzip also tries the name with each of its suffixes. */
function checkCompressed(call: Call): void {
  for (const file of call.operands) {
    for (const suffix of ["", ".gz", ".z", "-z", ".Z", "-gz", "_z"]) {
      call.path("read", file.startsWith("/dev/") ? file : file + suffix);
    }
  }
}

const gzip = (decompresses: boolean): Entry => ({
  options:
    "c|stdout|to-stdout d|decompress l|list t|test k|keep f|force q|quiet v|verbose 1|fast 2 3 4 5 6 7 8 9|best",
  operands: "text...",
  check(call) {
    checkCompressed(call);
    if (call.has("c") || call.has("l") || call.has("t")) return;
    for (const file of call.operands) {
      const unpacked = file.replace(/\.gz$/, "").replace(/\.tgz$/, ".tar");
      const unpacks = decompresses || call.has("d");
      if (unpacks && unpacked === file && call.knows(file)) {
        call.unclear("value", file, "does not end in .gz or .tgz");
      }
      for (const path of [file, unpacks ? unpacked : `${file}.gz`]) call.path("remove", path);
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
