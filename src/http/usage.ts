// Reads what a help text says about the command as a whole: its usage lines, its subcommands, and where flags go.
import { basename } from "node:path";

import { wordLength } from "./flag.js";

export interface Usage {
  /** The usage lines, as the help has them. Empty if it has none. */
  text: string;
  /** Undefined if the help has no list of commands. */
  subcommands: ReadonlySet<string> | undefined;
  /** How many operands stand before the `[options]`. Infinity if all of them do. */
  optionsAt: number;
  /** The same for each flag that the usage names, as it names `-x` in `unzip file [-x list]`. */
  flagsAt: ReadonlyMap<string, number>;
}

const MAX_USAGE_LINES = 12;
/** Such as `Available Commands:`, `CORE COMMANDS` or `<Commands>`. */
const COMMANDS_HEADING = /^ ?(?![\s-]).*([Cc]ommands|COMMANDS)\b.*:$|^[A-Z ]*COMMANDS$|^<?Commands>?$/m;
const LISTED_COMMAND = /^ +([a-z][\w-]*)(?=[,:\t]| {2}| [<[]|$)/gm;
const STANDS_FOR_FLAGS = /option|opts|flag|switch|expression/i;

/** `words` are the program and the subcommands that it is served with. */
export function readUsage(lines: readonly string[], words: readonly string[]): Usage {
  const help = lines.join("\n");
  const name = RegExp.escape(basename(words[0]!));
  const usageLines = usageLinesOf(lines, name);
  const text = usageLines.join("\n");
  // The first form of the command runs from the program's name to the next line that has it.
  const [, form] = new RegExp(`${name}(?!\\S)(.*(?:\\n(?!.*${name}).*)*)`).exec(text) ?? [];
  return {
    text: /^\s*usage:?$/i.test(text) ? "" : text,
    subcommands: COMMANDS_HEADING.test(help)
      ? new Set(Array.from(help.matchAll(LISTED_COMMAND), ([, command]) => command!))
      : undefined,
    ...placesIn(itemsOf(form ?? "").slice(words.length - 1)),
  };
}

/** The line that says "usage", and those that continue it. `name` is the program's, escaped for a pattern. */
function usageLinesOf(lines: readonly string[], name: string): string[] {
  const start = lines.findIndex((line) => /(^|\. ) *usage(:|$)/i.test(line));
  if (start < 0) return [];
  const [first, ...rest] = lines.slice(start, start + MAX_USAGE_LINES);
  // Not indented, a line that starts with the program's name may be a sentence about it.
  const goesOn = new RegExp(`^\\s*([Uu]sage:|or:|${name} +[-<[A-Z{])|^\\s+([[{<]|${name}\\b)`);
  const end = rest.findIndex((line) => !goesOn.test(line));
  return [first!, ...rest.slice(0, end < 0 ? undefined : end)];
}

/** Splits at the spaces that are outside brackets. */
function itemsOf(form: string): string[] {
  const items: string[] = [];
  for (let rest = form.trim(); rest !== ""; rest = rest.slice(items.at(-1)!.length).trimStart()) {
    items.push(rest.slice(0, wordLength(rest) || 1));
  }
  return items;
}

function placesIn(items: readonly string[]): Pick<Usage, "optionsAt" | "flagsAt"> {
  const flagsAt = new Map<string, number>();
  let optionsAt: number | undefined;
  let operands = 0;
  for (const [index, item] of items.entries()) {
    if (/^[[(]* ?-/.test(item) && !/^\[-opt/.test(item)) {
      for (const spelling of item.match(/(?<![\w-])--?\w[\w-]*/g) ?? []) {
        // `-xi` may be one flag or two.
        const letters = spelling.startsWith("--")
          ? []
          : Array.from(spelling.slice(1), (letter) => `-${letter}`);
        for (const each of [spelling, ...letters]) flagsAt.set(each, operands > 0 ? Infinity : 0);
      }
    } else if (STANDS_FOR_FLAGS.test(item)) {
      optionsAt ??= operands > 0 && index === items.length - 1 ? Infinity : operands;
    } else if (!items[index - 1]?.startsWith("-") && item !== "...") {
      // After a flag with no brackets, as in `-f file`, the item was that flag's value.
      operands += item.includes("...") ? Infinity : 1;
    }
  }
  return { optionsAt: optionsAt ?? 0, flagsAt };
}
