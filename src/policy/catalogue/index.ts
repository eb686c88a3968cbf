import { type Catalogue, type Entry, inParts, lookUp } from "../entry.js";

/** The commonest come first. */
const PROGRAMS = inParts(
  () => (require("./text.js") as typeof import("./text.js")).TEXT,
  () => (require("./files.js") as typeof import("./files.js")).FILES,
  () => (require("./system.js") as typeof import("./system.js")).SYSTEM,
  () => (require("./wrappers.js") as typeof import("./wrappers.js")).WRAPPERS,
  () => ({ find: (require("../programs/find.js") as typeof import("../programs/find.js")).find }),
  () => (require("./writers.js") as typeof import("./writers.js")).WRITERS,
  () => (require("./archives.js") as typeof import("./archives.js")).ARCHIVES,
  () => (require("./network.js") as typeof import("./network.js")).NETWORK,
);

/** It is both common and large, so it loads no other part, and no other name loads it. */
const GIT = inParts(() => ({
  git: (require("../programs/git/entry.js") as typeof import("../programs/git/entry.js")).git,
}));

export const entryFor = (name: string): Entry | undefined => lookUp(name === "git" ? GIT : PROGRAMS, name);

/** For a program that is understood in one form only, such as `node --version`. */
export const entryForForm = (name: string, argv: readonly string[]): Entry | undefined =>
  (require("./forms.js") as typeof import("./forms.js")).entryForForm(name, argv);

export const wholeCatalogue = (): Catalogue => ({ ...PROGRAMS, ...GIT });
