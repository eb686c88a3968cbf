// Reads git's config files without starting git.
import type { Env } from "../../../../core/types.js";
import { parentOf } from "../../../paths/resolve.js";
import { pathIn, textOf, UNREADABLE } from "./files.js";

export interface Setting {
  /** In lower case but for the middle part, as in `remote.Origin.pushurl`. */
  name: string;
  value: string;
  /** Empty for one given with `-c`. */
  file: string;
  /** It comes from an `includeIf`, whose condition is not worked out. */
  isConditional: boolean;
}

/** In git's order, so a later one wins. */
export type Settings = readonly Setting[];

export const INCLUDE = /^include(if\..*)?\.path$/s;
export const NAMES_A_FILE =
  /^(core\.(excludes|attributes)file|blame\.ignorerevsfile|mailmap\.file|diff\.orderfile|commit\.template|(\w+\.)?fsck\.skiplist)$/;
const MAX_FILES = 100;
const TOKEN =
  /\s+|[#;][^\n]*|\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\[^\n])*)")?\]|([a-z][\w-]*)[ \t]*(?:=[ \t]*((?:"(?:[^"\\\n]|\\[^])*"|\\[^]|[^\n#;"\\])*))?/giy;
const ESCAPES: Record<string, string> = { "\n": "", n: "\n", t: "\t", b: "\b" };

/** The settings in these files and in all that they include. Undefined if one cannot be read. */
export function settingsIn(files: readonly string[]): Settings | undefined {
  const settings: Setting[] = [];
  let filesLeft = MAX_FILES;
  const read = (file: string, isConditional: boolean): boolean => {
    const pairs = filesLeft-- > 0 ? parse(textOf(file)) : undefined;
    return !!pairs?.every(([name, value]) => {
      if (!INCLUDE.test(name)) return settings.push({ name, value, file, isConditional });
      const path = pathIn(value);
      const included = path.startsWith("/") ? path : `${parentOf(file)}/${path}`;
      settings.push({ name, value: included, file, isConditional });
      return read(included, isConditional || name !== "include.path");
    });
  };
  return files.every((file) => read(file, false)) ? settings : undefined;
}

function parse(content: string): [name: string, value: string][] | undefined {
  const text = content.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  const pairs: [string, string][] = [];
  let section = "";
  let end = 0;
  for (const [token, header, subsection, key, raw = "true"] of text.matchAll(TOKEN)) {
    end += token.length;
    if (header) section = header.toLowerCase();
    if (subsection !== undefined) section += `.${subsection.replace(/\\([^])/g, "$1")}`;
    if (key) pairs.push([`${section}.${key.toLowerCase()}`, unquoted(raw)]);
  }
  return end === text.length && !text.includes(UNREADABLE) ? pairs : undefined;
}

const unquoted = (raw: string): string =>
  raw.replace(/(?<![ \t])[ \t]+$/, "").replace(/\\([^])|"/g, (_, letter = "") => ESCAPES[letter] ?? letter);

/** The system's and the user's settings. A git that is installed outside /usr may have further ones. */
export function userSettings(env: Env): Settings {
  const { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM = "/etc/gitconfig" } = env;
  const global =
    GIT_CONFIG_GLOBAL === undefined
      ? [`${XDG_CONFIG_HOME || `${HOME}/.config`}/git/config`, `${HOME}/.gitconfig`]
      : [GIT_CONFIG_GLOBAL];
  const files = env["GIT_CONFIG_NOSYSTEM"] ? global : [GIT_CONFIG_SYSTEM, ...global];
  return files.flatMap((file) => settingsIn([file]) ?? []);
}

/** A name as a person types it, such as `core.hooksPath`, in the form of `Setting.name`. */
export const settingName = (typed: string): string =>
  typed.replace(/^[^.]*|[^.]*$/g, (part) => part.toLowerCase());

/** Reads the `name=value` of a `-c`. */
export function settingFrom(assignment: string): Setting {
  const [, name, value = "true"] = /^([^=]*)(?:=(.*))?$/s.exec(assignment)!;
  return { name: settingName(name!), value, file: "", isConditional: false };
}

export const valuesOf = (settings: Settings, wanted: RegExp | string): string[] =>
  settings
    .filter(({ name }) => (typeof wanted === "string" ? name === wanted : wanted.test(name)))
    .map(({ value }) => value);

/** The values that may be in force, where undefined means that it may be unset. */
export function possibleValues(settings: Settings, wanted: string): (string | undefined)[] {
  let values: (string | undefined)[] = [undefined];
  for (const { name, value, isConditional } of settings) {
    if (name === wanted) values = isConditional ? [...values, value] : [value];
  }
  return values;
}

export const mayBeOn = (settings: Settings, name: string): boolean =>
  possibleValues(settings, name).some((value = "") => !/^(false|no|off|0|)$/i.test(value));
