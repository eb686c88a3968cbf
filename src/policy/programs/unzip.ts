import type { Entry, Probe, Review } from "../entry.js";
import { checkMembers, listing, type Member } from "./members.js";

/** A line of `unzip -l`, which Info-ZIP and busybox both have: a size, a date, a time and the name. */
const LISTED = /^ *\d+ +[\d-]+ [\d:]+ {3}(.+)$/;

async function membersOf(review: Review, archive: string, probe: Probe): Promise<Member[]> {
  const lines = await listing(review, probe, archive, ["unzip", "-qql", archive]);
  // Only Info-ZIP can tell a link from a file. busybox makes its links last, and writes nothing through them.
  const { text } = await probe(["unzip", "-Z", archive], review.cwd!, { LC_ALL: "C" });
  const links = new Set(Array.from(text.matchAll(/^l.*? \d\d:\d\d (.+)$/gm), ([, name]) => name));
  const members: Member[] = [];
  for (const line of lines) {
    const name = LISTED.exec(line)?.[1];
    // unzip rewrites these characters as it unpacks, so the listing does not show where the member would land.
    if (name === undefined || /[\^?\\;\x7f]|#[UL][\da-f]{4}/.test(name)) {
      review.refuse("value", name ?? line, "in the archive is not plainly named");
    } else if (links.has(name)) {
      const pattern = name.replace(/[[*]|^-/g, "[$&]");
      members.push({ name, linkText: (await probe(["unzip", "-p", archive, pattern], review.cwd!)).text });
    } else members.push({ name, isFolder: name.endsWith("/") });
  }
  return members;
}

export const unzip: Entry = {
  options: "l v t p z q o n d=",
  operands: "text...",
  isLeftAsTyped: true,
  check(review) {
    const [archive] = review.operands;
    if (archive === undefined) return;
    if (/[*?[]|^-/.test(archive)) review.needExec("value", archive, "is not the plain name of an archive");
    for (const suffix of ["", ".zip", ".ZIP"]) review.path("read", archive + suffix);
    // After the archive, anything but -d is the name of a member.
    const modes = review.command.options.filter(({ index }) => index < review.command.operandsAt);
    const folders = review.has("d") ? review.values("d") : ["."];
    // busybox makes the folder of -d even for a listing.
    const lists = modes.some(({ spelling }) => /[lvtpz]/.test(spelling)) && !review.argv.includes("--");
    if (lists && !review.has("d")) return;

    review.need("write", "unzip");
    for (const folder of folders) review.path("write", folder);
    review.start.before(async (probe) => {
      const members = await membersOf(review, archive, probe);
      for (const folder of folders) checkMembers(review, folder, members);
    });
  },
};
