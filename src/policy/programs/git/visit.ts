// What the checks of one git command share.
import type { Probe, Review } from "../../entry.js";
import { parentOf } from "../../paths/resolve.js";
import type { Repository } from "./repository/location.js";
import type { Settings } from "./repository/settings.js";

/** What a subcommand does that could lead git to a program or a file that its argv does not name. */
export interface Traits {
  /** It runs diff drivers and text converters. */
  diffs?: boolean;
  convertsText?: boolean;
  /** It reads the work tree, through any filter, and looks into submodules. */
  readsFiles?: boolean;
  /** It rewrites the index, even with optional locks off. */
  refreshesIndex?: boolean;
  /** It reads the work tree as it is. */
  searches?: boolean;
  merges?: boolean;
  connects?: boolean;
  /** It prints the config, in which our own settings must not appear. */
  showsConfig?: boolean;
  /** It takes relative paths from the top of the work tree. */
  runsFromTop?: boolean;
  /** Set for one that writes in `.git`: the hooks that it runs, besides those that any write may. */
  hooks?: readonly string[];
  /** The settings that make it sign. */
  signsOn?: readonly string[];
  /** Whatever else must be checked once the repository is known. */
  inspect?: (visit: Visit) => void;
}

/** A command, and the place where git would run it. */
export interface Visit {
  review: Review;
  traits: Traits;
  cwd: string;
  /** It may start any program: `exec` is granted, or an allow rule stands in for it. */
  isTrusted: boolean;
  /** Undefined outside any. */
  repository: Repository | undefined;
  /** The system's and the user's settings. */
  users: Settings;
  /** The settings that are not the user's own choice, since the repository brought them or a command could. */
  untrusted: Settings;
  /** All of them: the user's, the repository's and those of `-c`. */
  settings: Settings;
}

/** Gives the command settings that win over every config file. */
export function pin(review: Review, ...settings: string[]): void {
  review.start.insert(1, ...settings.flatMap((setting) => ["-c", setting]));
}

const PROBE_SETTINGS = ["core.fsmonitor=false", "core.quotePath=true", "log.showSignature=false"];
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** The lines that a reading git command prints. If it fails, the command under review is refused. */
export async function askGit(
  review: Review,
  probe: Probe,
  { top }: Repository,
  args: readonly string[],
  cwd = top,
): Promise<string[]> {
  const argv = ["git", ...PROBE_SETTINGS.flatMap((setting) => ["-c", setting]), ...args];
  const env = { GIT_CEILING_DIRECTORIES: parentOf(top), GIT_ALLOW_PROTOCOL: "none", GIT_OPTIONAL_LOCKS: "0" };
  const { text, exitCode } = await probe(argv, cwd, env);
  if (exitCode !== 0) {
    const asked = args.find((word) => !word.startsWith("-"));
    review.refuse("path", top, `cannot be checked, because "git ${asked}" fails there for these arguments`);
  }
  return text.split("\n").filter(Boolean);
}

/** git prints an unusual name as a C string. */
export function unquoteName(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = name
    .slice(1, -1)
    .replace(/\\(\d{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, "latin1").toString();
}
