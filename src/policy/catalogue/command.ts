import { type OptionTable, optionTable } from "../argv/notation.js";
import { readArgv, type UsedOption } from "../argv/read.js";
import { type Entry, lookUp, type ParsedCommand } from "../entry.js";
import { entryFor } from "./index.js";

/** `learned` adds options from elsewhere, such as the program's own help. `own` replaces our entry. */
export function readCommand(
  name: string,
  argv: readonly string[],
  learned?: OptionTable,
  own = entryFor(name),
): ParsedCommand {
  const words = [name];
  const entries: Entry[] = [];
  let options: UsedOption[] = [];
  for (let entry = own, argumentsAt = 1; ;) {
    if (entry) entries.push(entry);
    const listed = optionTable(entry?.options ?? "");
    const table = learned && !entry?.subcommands ? merged(listed, learned) : listed;
    const dialect = entry?.subcommands ? { ...entry, optionsEndAt: 1 } : entry;
    const reading =
      entry?.read?.(argv) ??
      readArgv(argv, argumentsAt, table, learned ? { ...dialect, wary: true } : (dialect ?? {}));
    options = options.length > 0 ? options.concat(reading.options) : reading.options;

    const subcommand = entry?.subcommands && reading.operands[0];
    const next = subcommand === undefined ? undefined : lookUp(entry!.subcommands!, subcommand);
    // An entry with both subcommands and operands takes any other word as an operand.
    if (subcommand === undefined || (!next && entry!.operands)) {
      const all = subcommand === undefined ? reading : readArgv(argv, reading.operandsAt, table, entry!);
      if (all !== reading) options = options.concat(all.options);
      return { ...all, argv, words, entries, argumentsAt, table, options };
    }
    words.push(subcommand);
    argumentsAt = reading.operandsAt + 1;
    entry = next;
  }
}

/** The catalogue's arity wins, and each option answers to the aliases of both. */
function merged(own: OptionTable, learned: OptionTable): OptionTable {
  const table = new Map(learned);
  for (const [spelling, spec] of own) {
    table.set(spelling, { ...spec, names: [...spec.names, ...(learned.get(spelling)?.names ?? [])] });
  }
  return table;
}
