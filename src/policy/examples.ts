// The example lines of a user's own programs, which hold each entry to what its author meant.
import type { ProgramConfig } from "./config/programs.js";
import { type Capability, quote } from "./decision.js";
import { judge } from "./judge/judge.js";
import { Permissions } from "./permissions.js";

/** It does not exist, so that no example depends on the files of one machine. */
const FOLDER = "/safespawn-example/project";

const wordsOf = (line: string): string[] =>
  (line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [""]).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
  );

/** Throws unless each gets its answer under `read` and what its own entry needs. */
export function checkExamples(programs: Readonly<Record<string, ProgramConfig>>): void {
  const visit = (entries: typeof programs, place: string, inherited: Capability): void => {
    for (const [name, { needs = inherited, examples = {}, subcommands = {} }] of Object.entries(entries)) {
      for (const [expected, lines = []] of Object.entries(examples)) {
        const policy = new Permissions({ capabilities: ["read", needs], roots: [FOLDER], programs });
        for (const line of lines) {
          const { decision } = judge(policy, wordsOf(line), { cwd: FOLDER });
          if (decision.allowed === (expected === "allow")) continue;
          const outcome = decision.allowed ? "is allowed" : `is refused: ${decision.reason}`;
          throw new TypeError(
            `The policy: ${quote(line)} in ${place}.${name}.examples.${expected} ${outcome}`,
          );
        }
      }
      visit(subcommands, `${place}.${name}.subcommands`, needs);
    }
  };
  visit(programs, "programs", "read");
}
