// The `programs` of a config: catalogue entries as plain JSON.
import { flaw, listOf, objectOf, oneOf, recordOf, type Shape, shape, STRING } from "../../core/shape.js";
import { optionsIn, rolesOf } from "../argv/notation.js";
import { CAPABILITIES, type Capability } from "../decision.js";
import type { Catalogue } from "../entry.js";

/** One program or subcommand, in the notation that docs/policy.md describes. */
export interface ProgramConfig {
  /** Unset: `"read"`, or what the program needs, for a subcommand. */
  needs?: Capability | undefined;
  /** The options that are allowed, such as `"v|verbose o|output=write"`. */
  options?: string | undefined;
  /** A role for each operand, such as `"text read..."`. Unset: none may be given. */
  operands?: string | undefined;
  subcommands?: Readonly<Record<string, ProgramConfig>> | undefined;
  /** 1 for a program that reads no option after its first operand. Unset: options may stand anywhere. */
  optionsEndAt?: number | undefined;
  /** `"none"` where `-abc` is one option and not three. */
  clusters?: "none" | "flags" | undefined;
  /** What to use in place of an option that is left out, by its spelling. */
  hints?: Readonly<Record<string, string>> | undefined;
  /** Whole command lines, which are judged when the policy is made. */
  examples?: { allow?: readonly string[] | undefined; refuse?: readonly string[] | undefined } | undefined;
}

const notation =
  (compile: (text: string) => unknown): Shape<string> =>
  (value) => {
    try {
      return STRING(value) ?? void compile(value as string);
    } catch (error) {
      return flaw(`is broken: ${(error as Error).message}`);
    }
  };

/** In `o=write o`, the second would silently undo the first. */
function refuseRepeats(options: string): void {
  const seen = new Set<string>();
  for (const [spelling] of optionsIn(options)) {
    if (seen.has(spelling)) throw new SyntaxError(`${spelling} is listed twice`);
    if (!/^-.$|^-[\w.+-]+$/.test(spelling)) {
      throw new SyntaxError(`"${spelling}" is not one option; write it as in o|output=write`);
    }
    seen.add(spelling);
  }
}

const NAME = shape<string>("one word, with no slash", (name) => /^[^\s/\0]+$/.test(name as string));

export const PROGRAMS: Shape<Record<string, ProgramConfig>> = recordOf(
  NAME,
  objectOf<ProgramConfig>({
    needs: oneOf(CAPABILITIES),
    options: notation(refuseRepeats),
    operands: notation(rolesOf),
    subcommands: (value) => PROGRAMS(value),
    optionsEndAt: shape(
      "a whole number from 0",
      (count) => Number.isInteger(count) && (count as number) >= 0,
    ),
    clusters: oneOf(["none", "flags"]),
    hints: recordOf(STRING, STRING),
    examples: objectOf<NonNullable<ProgramConfig["examples"]>>({
      allow: listOf(STRING),
      refuse: listOf(STRING),
    }),
  }),
);

/** We cannot know how such a program reads its words, so they are left as typed. */
export function catalogueOf(
  programs: Readonly<Record<string, ProgramConfig>>,
  inherited?: Capability,
): Catalogue {
  return Object.fromEntries(
    Object.entries(programs).map(([name, { needs = inherited ?? "read", subcommands, ...rest }]) => [
      name,
      {
        ...rest,
        needs,
        isLeftAsTyped: true,
        ...(subcommands && { subcommands: catalogueOf(subcommands, needs) }),
      },
    ]),
  ) as Catalogue;
}
