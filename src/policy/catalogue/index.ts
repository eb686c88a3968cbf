import { type Catalogue, type Entry, lookUp } from "../entry.js";

/** The commonest come first. A part is loaded only when a name is in none before it. */
const PARTS: readonly (() => Catalogue)[] = [
  () => require("./text.js").TEXT,
  () => require("./files.js").FILES,
  () => require("./system.js").SYSTEM,
  () => require("./wrappers.js").WRAPPERS,
  () => ({ find: require("./find.js").find }),
  () => ({ git: require("./git.js").git }),
  () => require("./writers.js").WRITERS,
  () => require("./archives.js").ARCHIVES,
  () => require("./network.js").NETWORK,
];

const loaded: Record<string, Entry> = {};
let loadedParts = 0;

export function entryFor(name: string): Entry | undefined {
  while (loadedParts < PARTS.length && !lookUp(loaded, name)) Object.assign(loaded, PARTS[loadedParts++]!());
  return lookUp(loaded, name);
}

export const wholeCatalogue = (): Catalogue => Object.assign({}, ...PARTS.map((load) => load()));
