// What an archive would unpack. It names its own targets, so it is listed first and each member is judged.
import type { Probe, Review } from "../entry.js";
import { foldCase, statOf } from "../paths/resolve.js";
import { checkNewLink } from "./copies.js";

export interface Member {
  name: string;
  isFolder?: boolean;
  /** The text of a symbolic link. */
  linkText?: string;
  /** The member or file of which it is a hard link. */
  sameAs?: string;
}

const partsOf = (name: string): string[] => name.split("/").filter((part) => part !== "" && part !== ".");

/** The lines that a listing prints. One that fails says nothing of the archive, so it is refused. */
export async function listing(
  review: Review,
  probe: Probe,
  archive: string,
  argv: readonly string[],
): Promise<string[]> {
  const { text, exitCode } = await probe(argv, review.cwd!, { LC_ALL: "C" });
  // Where the program or the archive is missing, the command says so better than we could.
  const isMissing =
    exitCode === 127 ||
    !["", ".zip", ".ZIP"].some((suffix) => statOf(review.resolve(archive + suffix) ?? ""));
  if (exitCode !== 0 && !isMissing) {
    review.needExec("value", archive, "could not be listed, and what it would unpack is unknown");
  }
  return text.split("\n").filter(Boolean);
}

export function checkMembers(review: Review, folder: string, members: readonly Member[]): void {
  const keyOf = (parts: readonly string[]): string => foldCase(parts.join("/"));
  const files = new Set(members.filter(({ isFolder }) => !isFolder).map(({ name }) => keyOf(partsOf(name))));
  /** A name that goes on below another file could pass through a link that the archive brings along. */
  const checkName = (name: string): string => {
    const parts = partsOf(name);
    if (parts.includes("..") || parts.some((_, count) => files.has(keyOf(parts.slice(0, count))))) {
      review.refuse("path", name, "in the archive could land outside its folder");
    }
    review.path("write", `${folder}/${name}`);
    return `${folder}/${name}`;
  };
  const links = new Set(members.filter(({ linkText }) => linkText).map(({ name }) => keyOf(partsOf(name))));
  for (const { name, isFolder, linkText, sameAs } of members) {
    const word = checkName(name);
    const path = isFolder ? undefined : review.path("remove", word);
    if (path !== undefined && linkText !== undefined && !review.bounds.grants("exec")) {
      checkNewLink(review, path, linkText);
    }
    if (sameAs === undefined) continue;
    review.path("read", checkName(sameAs));
    // busybox does not take the slash off an absolute one.
    if (sameAs.startsWith("/") || links.has(keyOf(partsOf(sameAs)))) {
      review.needExec("path", name, "in the archive is a hard link to a link, or to an absolute path");
    }
  }
}
