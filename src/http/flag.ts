// Reads how a help text writes one flag, as in `-o, --output=FILE`.

export interface Flag {
  /** Every spelling, with its dashes, in the help's order. */
  spellings: string[];
  /** What the help calls its value. Undefined for a switch. */
  placeholder: string | undefined;
  /** The value may be left out, so it has to be attached. */
  isOptional: boolean;
  /** It would take an operand that followed it as a value, as `--in FILE [FILE ...]` and `--level [LEVEL]` do. */
  isGreedy: boolean;
  description: string;
}

export const NAME = /^(?:--(?:\[no-?\])?\w(?:[\w+-]|\.(?=\w))*|-\w(?:[\w+-]*\w)?|-[#?@:.%!$](?=[\s,]|$))/;
const SEPARATOR = /^(?:(?: \("\w+"\)|, \w)?\s*[,|]\s*|\s+(?:or|\/)\s+|\/|\s+)(?=-[^\s-]|--[\w[])/;
const COMMON_PLACEHOLDER =
  /^(N|NUM|NUMBER|FILE|DIR|PATH|NAME|SIZE|STRING|VALUE|PATTERN|TYPE|FORMAT|ARG|URL|TEXT|INT|ENUM|[A-Z]+_[A-Z_]+)\b/;

/** The length of the word at the start of `text`. Inside brackets it may hold spaces. */
export function wordLength(text: string): number {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at]!;
    if ("<[{(".includes(character)) depth++;
    else if (">]})".includes(character) && --depth < 0) return at;
    else if (depth === 0 && /^(\s|,(\s|$|-))/.test(text.slice(at, at + 2))) return at;
  }
  return depth === 0 ? text.length : text.search(/\s|$/);
}

type Value = Pick<Flag, "placeholder" | "isOptional" | "isGreedy">;

export const NO_VALUE: Value = { placeholder: undefined, isOptional: false, isGreedy: false };

/** The value that follows a flag's name, if any, and how much of `text` it takes. */
function readValue(text: string): (Value & { length: number }) | undefined {
  const [lead] = /^(?: ?= ?(?=\S)|=| (?=\S)|(?=[[<]))/.exec(text) ?? [];
  if (lead === undefined) return undefined;
  const word = text.slice(lead.length, lead.length + wordLength(text.slice(lead.length)));
  const after = text.slice(lead.length + word.length);
  const endsHere = /^(\s\s|\t|\s*$|,(\s+-|\s*$)| : | [-|]+[\w ]| \[?\.\.\.| [[<])/.test(after);
  // After a mere space, the word may as well be the start of the description.
  if (lead === " ") {
    const isBracketed = /^[<[{]|^#$/.test(word) || (/^\(.*\|/.test(word) && !word.includes(", "));
    const isCapitals =
      /^[A-Z][^a-z]*$/.test(word) &&
      (COMMON_PLACEHOLDER.test(word) || /^( [A-Z_]+)+(\s\s|$|,| [A-Z][a-z])/.test(after));
    const isPlain = /^[\w"'@#]/.test(word) && (endsHere || /^( [a-z]\w*)\s\s+\S/.test(after));
    if (!isBracketed && !isCapitals && !isPlain) return undefined;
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
    isGreedy: lead === " " && (isOptional || (word + more).includes("...")),
    length: lead.length + word.length + more.length,
  };
}

/** With only spaces between them, `-a --all` and `--quiet  --silent  ` are one flag, and `-depth -mount` is two. */
function continuesFlag({ spellings }: Flag, separator: string, name: string, after: string): boolean {
  if (separator.trim() !== "") return true;
  return (
    name.startsWith("--") &&
    (spellings.at(-1)!.length === 2 || (separator === "  " && after.startsWith("  ")))
  );
}

/** The flags that start `text`, and what is left of it. */
export function readFlags(text: string): { flags: Flag[]; rest: string } {
  const flags: Flag[] = [];
  let rest = text;
  for (let separator = "", name; (name = NAME.exec(rest)?.[0]);) {
    const value = readValue(rest.slice(name.length));
    const last = flags.at(-1);
    const isAlias = last && continuesFlag(last, separator, name, rest.slice(name.length));
    // A description may start with a flag too.
    if (last && !isAlias && separator.length > 1) return { flags, rest: separator + rest };
    const flag = isAlias ? last : { spellings: [], ...NO_VALUE, description: "" };
    if (!isAlias) flags.push(flag);
    const isRepeated = flag.spellings.includes(name);
    if (value) {
      Object.assign(flag, {
        placeholder: value.placeholder,
        isGreedy: value.isGreedy,
        // `--check, --check=quiet` lists one flag without a value and with one.
        isOptional: value.isOptional || (isRepeated && !flag.placeholder),
      });
    }
    if (!isRepeated) flag.spellings.push(name);
    rest = rest.slice(name.length + (value?.length ?? 0)).replace(/^\.\.\./, "");
    separator = SEPARATOR.exec(rest)?.[0] ?? "";
    if (!separator) break;
    rest = rest.slice(separator.length);
  }
  return { flags, rest };
}
