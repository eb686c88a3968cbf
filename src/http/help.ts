// Reads a program's flags from its help text.
import { stripANSI } from "bun";

import { type Flag, NAME, NO_VALUE, readFlags, wordLength } from "./flag.js";

const MAX_LINE_LENGTH = 2000;
/** Further in than this, a line that starts with a dash continues the description above. */
const MAX_NESTED_INDENT = 6;

/** Flags that have a line of their own. */
function listedFlags(lines: readonly string[]): Flag[] {
  const all: Flag[] = [];
  let open: { flags: Flag[]; indent: number; column: number | undefined } | undefined;
  const describe = (text: string): void => {
    for (const flag of open?.flags ?? []) flag.description = `${flag.description} ${text}`.trim();
  };
  for (const line of lines) {
    const indent = line.search(/\S/);
    if (indent < 0) continue;
    const text = line.slice(indent);
    const nesting = open?.column === undefined ? MAX_NESTED_INDENT : MAX_NESTED_INDENT + 2;
    const isFarIn =
      open !== undefined && (indent >= (open.column ?? Infinity) || indent > open.indent + nesting);
    const { flags, rest } = isFarIn ? { flags: [], rest: "" } : readFlags(text);
    // A sentence about a flag has only one space after it, and starts in lower case.
    if (flags.length === 0 || /^([^\s,:]|[,:]? (?!\s)[a-z]+ )/.test(indent === 0 ? rest : rest.slice(0, 1))) {
      if (open && indent > open.indent) open.column ??= indent;
      else open = undefined;
      describe(text);
      continue;
    }
    // Some programs list their flags in two columns.
    const [description = "", second] = rest.split(/(?<=\S)\s{2,}(?=-\w{1,2}\s{2,}\S)/);
    const words = description.replace(/^[\s,:]+/, "");
    open = {
      flags,
      indent,
      column: words ? line.length - rest.length + description.length - words.length : undefined,
    };
    describe(words);
    all.push(...flags, ...(second ? listedFlags([` ${second}`]) : []));
  }
  return all;
}

/** Flags in a usage line, such as `[-abc] [-o file] [--to=<x> | --all]`. */
function synopsisFlags(text: string): Flag[] {
  const synopses = text.match(/^ *(usage|or):.*(\n[ \t]+\S.*)*/gim) ?? [];
  return synopses.flatMap((synopsis) =>
    Array.from(synopsis.matchAll(/(?<=[[(]|\| ?)-/g)).flatMap(({ index }) => {
      const item = synopsis.slice(index, index + 200).split("\n")[0]!;
      const letters = /^-(\w{3,})\]/.exec(item)?.[1];
      const isCluster =
        letters !== undefined &&
        new Set(letters).size === letters.length &&
        /[A-Z\d]|^[^aeiou]+$/.test(letters);
      if (isCluster) return [...letters].flatMap((letter) => readFlags(`-${letter}`).flags);
      const name = NAME.exec(item)?.[0] ?? "";
      const length = name.length + (/^ [^\s[|.-]/.test(item.slice(name.length)) ? 1 : 0);
      return readFlags(item.slice(0, length + (item[length] === "|" ? 0 : wordLength(item.slice(length)))))
        .flags;
    }),
  );
}

/** A help text as plain lines, with no colours, and with its indents in spaces. */
export function helpLines(help: string): string[] {
  // A manual page makes letters bold by striking them twice.
  const text = stripANSI(help.replace(/[^\n][\b]/g, "")).replaceAll("\r", "");
  return text.split("\n").map((line) =>
    line
      .slice(0, MAX_LINE_LENGTH)
      .replace(/^[ \t]+/, (lead) => lead.replaceAll("\t", " ".repeat(8)))
      .trimEnd(),
  );
}

export function readHelp(lines: readonly string[]): Flag[] {
  const known = new Map<string, Flag>();
  for (const flag of [...listedFlags(lines), ...synopsisFlags(lines.join("\n"))].flatMap(withNegation)) {
    const earlier = flag.spellings.map((spelling) => known.get(spelling)).find(Boolean);
    // A flag that is listed twice, with a value and without one, has an optional value.
    const isLongAlone =
      /^--[^,]*$/.test(flag.spellings.join()) && flag.description !== "" && !flag.isOptional;
    if (earlier && isLongAlone && !earlier.placeholder !== !flag.placeholder) {
      Object.assign(earlier, { placeholder: earlier.placeholder ?? flag.placeholder, isOptional: true });
    }
    // In `-p, --style=slash`, where `--style` has a line of its own, the letter stands for that one value.
    if (earlier?.placeholder) Object.assign(flag, NO_VALUE);
    flag.spellings = flag.spellings.filter(
      (spelling) => !known.has(spelling) && !/^-(NUM|N\d)$/.test(spelling),
    );
    for (const spelling of flag.spellings) known.set(spelling, flag);
  }
  return [...new Set(known.values())];
}

/** `--[no-]color` is two flags. */
function withNegation(flag: Flag): Flag[] {
  const negatable = flag.spellings.filter((spelling) => spelling.includes("["));
  if (negatable.length === 0) return [flag];
  const negation = {
    ...flag,
    spellings: negatable.map((spelling) => spelling.replace(/[[\]]/g, "")),
    ...NO_VALUE,
  };
  return [{ ...flag, spellings: flag.spellings.map((spelling) => spelling.replace(/\[.*\]/, "")) }, negation];
}
