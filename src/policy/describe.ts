import { readCommand } from "./catalogue/command.js";
import { wholeCatalogue } from "./catalogue/index.js";
import type { Capability } from "./decision.js";
import type { Catalogue } from "./entry.js";
import type { Policy } from "./policy.js";

const MEANINGS: Record<Capability, string> = {
  read: "read files",
  write: "create, change and delete files",
  "network-out": "connect to other hosts",
  "network-in": "listen for connections",
  env: "see the host's environment",
  exec: "run any other program",
};

/** What a policy allows, in lines that a person or a model can read. */
export function describePolicy(policy: Policy): string {
  const { capabilities, roots, hosts, commands, flags, operators } = policy.config;
  const line = (label: string, items: readonly string[] = []): string[] =>
    items.length > 0 ? [`${label}: ${items.join(", ")}`] : [];
  const meaning = ([capability, text]: [string, string]): string => `${capability} (${text})`;
  const all = Object.entries(MEANINGS);
  const isUsable = (prefix: string): boolean => {
    const words = prefix.trim().split(/\s+/);
    return !policy.rules.denial(readCommand(words[0]!, words));
  };
  return [
    ...line("Granted", all.filter(([name]) => policy.grants(name as Capability)).map(meaning)),
    ...line("Not granted", all.filter(([name]) => !policy.grants(name as Capability)).map(meaning)),
    ...line("Paths must stay inside", roots),
    ...capabilities.flatMap((each) =>
      each === "exec" ? [] : line(`Programs under ${each}`, needing(each, wholeCatalogue()).filter(isUsable)),
    ),
    ...line("Also allowed", commands?.allow?.filter(isUsable)),
    ...line("Hosts", policy.grants("network-out") ? hosts : []),
    ...line("Forbidden commands", commands?.deny),
    ...line("Forbidden operators", operators?.deny),
    ...line("Flag rules", flags && Object.keys(flags).length > 0 ? [JSON.stringify(flags)] : []),
  ].join("\n");
}

function needing(capability: Capability, catalogue: Catalogue): string[] {
  return Object.entries(catalogue).flatMap(
    ([name, { needs = "read", subcommands, operands, listedUnder = needs }]) => {
      if (subcommands && !operands) {
        return needing(capability, subcommands).map((subcommand) => `${name} ${subcommand}`);
      }
      return listedUnder === capability ? [name] : [];
    },
  );
}
