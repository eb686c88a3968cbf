import { type Catalogue, type Entry, lookUp } from "../entry.js";

/** The commonest come first. A part is loaded only when a name is in none before it. */
const PARTS: readonly (() => Catalogue)[] = [
  () => (require("./text.js") as typeof import("./text.js")).TEXT,
  () => (require("./files.js") as typeof import("./files.js")).FILES,
  () => (require("./system.js") as typeof import("./system.js")).SYSTEM,
  () => (require("./wrappers.js") as typeof import("./wrappers.js")).WRAPPERS,
  () => ({ find: (require("../programs/find.js") as typeof import("../programs/find.js")).find }),
  () => ({ git: (require("../programs/git/entry.js") as typeof import("../programs/git/entry.js")).git }),
  () => (require("./writers.js") as typeof import("./writers.js")).WRITERS,
  () => (require("./archives.js") as typeof import("./archives.js")).ARCHIVES,
  () => (require("./network.js") as typeof import("./network.js")).NETWORK,
];

const loaded: Record<string, Entry> = {};
let loadedParts = 0;

export function entryFor(name: string): Entry | undefined {
  while (loadedParts < PARTS.length && !lookUp(loaded, name)) Object.assign(loaded, PARTS[loadedParts++]!());
  return lookUp(loaded, name);
}

/** For a program that is understood in one form only, such as `node --version`. */
export const entryForForm = (name: string, argv: readonly string[]): Entry | undefined =>
  (require("./forms.js") as typeof import("./forms.js")).entryForForm(name, argv);

export const wholeCatalogue = (): Catalogue => Object.assign({}, ...PARTS.map((load) => load()));
