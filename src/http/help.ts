// Reads a program's flags from its help text.
import { stripANSI } from "bun";

export interface Flag {
  /** Every spelling, with its dashes, in the help's order. */
  spellings: string[];
  /** What the help calls its value. Undefined for a switch. */
  placeholder: string | undefined;
  /** The value may be left out, so it has to be attached. */
  isOptional: boolean;
  description: string;
}

const MAX_LINE_LENGTH = 2000;
/** Further in than this, a line that starts with a dash continues the description above. */
const MAX_NESTED_INDENT = 6;

const NAME = /^(?:--(?:\[no-?\])?\w(?:[\w+-]|\.(?=\w))*|-\w(?:[\w+-]*\w)?|-[#?@:.%!$](?=[\s,]|$))/;
const SEPARATOR = /^(?:(?: \("\w+"\)|, \w)?\s*[,|]\s*|\s+(?:or|\/)\s+|\/|\s+)(?=-[^\s-]|--[\w[])/;
const COMMON_PLACEHOLDER =
  /^(N|NUM|NUMBER|FILE|DIR|PATH|NAME|SIZE|STRING|VALUE|PATTERN|TYPE|FORMAT|ARG|URL|TEXT|INT|ENUM|[A-Z]+_[A-Z_]+)\b/;

/** The length of the word at the start of `text`. Inside brackets it may hold spaces. */
function wordLength(text: string): number {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at]!;
    if ("<[{(".includes(character)) depth++;
    else if (">]})".includes(character) && --depth < 0) return at;
    else if (depth === 0 && /^(\s|,(\s|$|-))/.test(text.slice(at, at + 2))) return at;
  }
  return depth === 0 ? text.length : text.search(/\s|$/);
}

/** The value that follows a flag's name, if any, and how much of `text` it takes. */
function readValue(text: string): { placeholder: string; isOptional: boolean; length: number } | undefined {
  const [lead] = /^(?: ?= ?(?=\S)|=| (?=\S)|(?=[[<]))/.exec(text) ?? [];
  if (lead === undefined) return undefined;
  const word = text.slice(lead.length, lead.length + wordLength(text.slice(lead.length)));
  const after = text.slice(lead.length + word.length);
  const endsHere = /^(\s\s|\t|\s*$|,(\s+-|\s*$)| : | [-|]+[\w ]| \[?\.\.\.| [[<])/.test(after);
  if (lead === " ") {
    const isBracketed = /^[<[{]|^#$/.test(word) || (/^\(.*\|/.test(word) && !word.includes(", "));
    const isShouted =
      /^[A-Z][^a-z]*$/.test(word) &&
      (COMMON_PLACEHOLDER.test(word) || /^( [A-Z_]+)+(\s\s|$|,| [A-Z][a-z])/.test(after));
    const isPlain = /^[\w"'@#]/.test(word) && (endsHere || /^( [a-z]\w*)\s\s+\S/.test(after));
    if (!isBracketed && !isShouted && !isPlain) return undefined;
  }
  const isOptional =
    !lead.includes("=") &&
    word.startsWith("[") &&
    wordLength(word.slice(1)) + 2 >= word.replace(/\.\.\.$/, "").length;
  const more = /^( ?\[?\.\.\.\]?| \[[^\]]*\.\.\.\]| <[^>]+>| [A-Z_]+(?=\s\s|$|,)| [a-z]\w*(?=\s\s))*/.exec(
    after,
  )![0];
  const placeholder = isOptional ? word.replace(/^\[=?|\](\.\.\.)?$/g, "") : word;
  // In cobra's `--color string[="auto"]`, the value is optional too.
  return {
    placeholder: placeholder || "VALUE",
    isOptional: isOptional || /^[a-z]+\[=/.test(word),
    length: lead.length + word.length + more.length,
  };
}

/** The flags that start `text`, and what is left of it. */
function readFlags(text: string): { flags: Flag[]; rest: string } {
  const flags: Flag[] = [];
  let rest = text;
  for (let separator = "", name; (name = NAME.exec(rest)?.[0]);) {
    const value = readValue(rest.slice(name.length));
    const last = flags.at(-1);
    // With only spaces between them, `-a --all` is one flag and `-depth -mount` is two.
    const isAlias =
      last &&
      (separator.trim() !== "" ||
        (name.startsWith("--") &&
          (last.spellings.at(-1)!.length === 2 ||
            (separator === "  " && rest.startsWith("  ", name.length)))));
    // A description may start with a flag too.
    if (last && !isAlias && separator.length > 1) return { flags, rest: separator + rest };
    const flag = isAlias
      ? last
      : { spellings: [], placeholder: undefined, isOptional: false, description: "" };
    if (!isAlias) flags.push(flag);
    const isRepeated = flag.spellings.includes(name);
    if (value)
      Object.assign(flag, {
        placeholder: value.placeholder,
        isOptional: value.isOptional || (isRepeated && !flag.placeholder),
      });
    if (!isRepeated) flag.spellings.push(name);
    rest = rest.slice(name.length + (value?.length ?? 0)).replace(/^\.\.\./, "");
    separator = SEPARATOR.exec(rest)?.[0] ?? "";
    if (!separator) break;
    rest = rest.slice(separator.length);
  }
  return { flags, rest };
}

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

export function readHelp(help: string): Flag[] {
  // A manual page makes letters bold by striking them twice.
  const text = stripANSI(help.replace(/[^\n][\b]/g, "")).replaceAll("\r", "");
  const lines = text.split("\n").map((line) =>
    line
      .slice(0, MAX_LINE_LENGTH)
      .replace(/^[ \t]+/, (lead) => lead.replaceAll("\t", " ".repeat(8)))
      .trimEnd(),
  );
  const known = new Map<string, Flag>();
  for (const flag of [...listedFlags(lines), ...synopsisFlags(lines.join("\n"))].flatMap(withNegation)) {
    const earlier = flag.spellings.map((spelling) => known.get(spelling)).find(Boolean);
    // Listed both with and without a value, it may have one or not.
    if (
      earlier &&
      flag.description &&
      !flag.isOptional &&
      flag.spellings.length === 1 &&
      !earlier.placeholder !== !flag.placeholder &&
      flag.spellings[0]!.startsWith("--")
    ) {
      Object.assign(earlier, { placeholder: earlier.placeholder ?? flag.placeholder, isOptional: true });
    }
    // In `-p, --style=slash`, where `--style` has a line of its own, the letter stands for that one value.
    if (earlier?.placeholder) Object.assign(flag, { placeholder: undefined, isOptional: false });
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
    placeholder: undefined,
    isOptional: false,
  };
  return [{ ...flag, spellings: flag.spellings.map((spelling) => spelling.replace(/\[.*\]/, "")) }, negation];
}
