import { readCommand } from "./catalogue/command.js";
import { wholeCatalogue } from "./catalogue/index.js";
import { CAPABILITIES, type Capability } from "./decision.js";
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

const UNBOUNDED =
  "Programs are not confined: they have the user's own access to files and the network. What follows is checked only for redirects and common programs.";
const SANDBOXED =
  "It runs in a sandbox. Outside the workspace, the system and toolchains are read-only and other files are out of reach. $TMPDIR (usually /tmp) is private scratch space, and lasts between lines.";
const OWN_LOOPBACK = "localhost is the sandbox's own: serving and calling there need no capability.";

/** What a policy allows, in lines that a person or a model can read. */
export function describePolicy(policy: Policy, isSandboxed = false): string {
  const { capabilities, roots, hosts, hide = [], commands, flags, operators } = policy.config;
  const line = (label: string, items: readonly string[] = []): string[] =>
    items.length > 0 ? [`${label}: ${items.join(", ")}`] : [];
  const meanings = (isGranted: boolean): string[] =>
    CAPABILITIES.filter((each) => policy.grants(each) === isGranted).map(
      (each) => `${each} (${MEANINGS[each]})`,
    );
  const isUsable = (prefix: string): boolean => {
    const words = prefix.trim().split(/\s+/);
    return !policy.rules.denial(readCommand(words[0]!, words));
  };
  const programs = (capability: Capability): string[] =>
    line(`Programs under ${capability}`, needing(capability, wholeCatalogue()).filter(isUsable));

  // Nothing holds an unknown program to the bounds, so they are not stated as facts.
  const isUnbounded = policy.grants("exec") && !isSandboxed;
  const sharesNetwork = policy.grants("network-out") && !hosts;
  return [
    ...line("Granted", meanings(true)),
    ...(isUnbounded ? [UNBOUNDED] : []),
    ...line(isUnbounded ? "Refused where a command is known to need it" : "Not granted", meanings(false)),
    ...line(isSandboxed ? "Workspace" : "Paths must stay inside", roots),
    ...line("Hidden", [...(policy.grants("env") ? [] : [".env files", "credentials"]), ...hide]),
    ...line("Hosts", policy.grants("network-out") ? hosts : []),
    ...(isSandboxed ? [SANDBOXED] : []),
    ...(isSandboxed && policy.grants("exec") && !sharesNetwork ? [OWN_LOOPBACK] : []),
    // Under exec, the list would only hide that the rest run too.
    ...(policy.grants("exec") ? [] : capabilities.flatMap(programs)),
    ...line("Also allowed", commands?.allow?.filter(isUsable)),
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
