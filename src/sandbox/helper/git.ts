// A repository's config is read-only inside, since it can name programs for the user's own git to run. So a git
// command that may change it works on a copy, and the host saves the changes if all of them are harmless.
import { accessSync, constants, mkdirSync } from "node:fs";
import { basename, resolve } from "node:path";

import type { Job } from "../../core/job.js";
import { type Channel, type Command, type Exit, launch } from "../../core/launch.js";
import type { Encoding } from "../../core/types.js";
import {
  PolicyError,
  readCommand,
  realPath,
  refusal,
  repositoriesAbove,
  type Repository,
  settingsOf,
} from "../../policy/internal.js";
import { complain } from "./complain.js";
import { StandIn } from "./git-stand-in.js";
import type { Host } from "./host.js";

/** The subcommands that may write the config, each with a test of its arguments joined by spaces. */
const WRITERS: Readonly<Record<string, RegExp>> = {
  branch: /^(?!.*--(list|format|show-current))./,
  checkout: /./,
  switch: /./,
  config: /^(?!.*--(show-origin|global|system|file))/,
  fetch: /--set-upstream/,
  pull: /--set-upstream/,
  push: /^/,
  remote: /./,
  submodule: /\b(add|init|update|deinit|sync|set-url|absorbgitdirs)\b/,
  worktree: /^add\b/,
  "sparse-checkout": /./,
};

/** These write a submodule's config by its path, for which nothing can stand in. */
const WRITES_SUBMODULE_CONFIG = /\b(update|deinit|sync|set-url)\b/;

/** `gitArgv` is the git command, which `command` is or wraps. */
export async function launchGit(
  job: Job<Encoding>,
  command: Command,
  channels: readonly Channel[],
  gitArgv: readonly string[],
  host: Host,
): Promise<Exit> {
  const writer = configWriter(gitArgv, command);
  if (!writer) return launch(job, command, channels);
  const { repository, subcommand, args } = writer;
  const gitDir = repository.commonDir;
  if (subcommand === "submodule" && WRITES_SUBMODULE_CONFIG.test(args)) refusePinnedSubmodules(repository);
  if (subcommand === "worktree") mkdirSync(`${gitDir}/worktrees`, { recursive: true });

  using standIn = new StandIn(repository);
  try {
    standIn.fill(subcommand !== "config");
  } catch (error) {
    await complain(channels[2], `git needs room in scratch space: ${(error as Error).message}`);
    return { exitCode: 1, bySignal: false };
  }
  const env = { ...command.env, GIT_COMMON_DIR: standIn.folder };
  const exit = await launch(job, { ...command, env }, channels);
  if (subcommand === "worktree") standIn.redirectWorktrees();
  const { configBefore: before, config: after } = standIn;
  if (after === before) return exit;

  const { value: problem } = await host.ask<string | undefined>({
    type: "saveGitConfig",
    gitDir,
    before,
    after,
  });
  if (problem === undefined) return exit;
  await complain(channels[2], `${gitDir}/config was left as it was: ${problem}`);
  return { ...exit, exitCode: exit.exitCode || 1 };
}

/** Undefined unless this command may write a config that is read-only in a writable repository. */
function configWriter(argv: readonly string[], { cwd = "/", env }: Command) {
  if (basename(argv[0]!) !== "git" || env["GIT_DIR"] || env["GIT_COMMON_DIR"]) return undefined;
  const { words, options } = readCommand("git", argv);
  const subcommand = words[1] ?? "";
  const at = argv.indexOf(subcommand, 1);
  const args = argv.slice(at + 1).join(" ");
  const own = options.filter(({ index }) => index < at);
  const mayWrite = Object.hasOwn(WRITERS, subcommand) && WRITERS[subcommand]!.test(args);
  if (!mayWrite || own.some(({ spelling }) => spelling === "--git-dir")) return undefined;

  const moves = own.flatMap(({ spelling, value }) => (spelling === "-C" && value ? value : []));
  const [repository] = repositoriesAbove(realPath(resolve(cwd, ...moves)) ?? "/");
  return repository && hasPinnedConfig(repository.commonDir) ? { repository, subcommand, args } : undefined;
}

function refusePinnedSubmodules(repository: Repository): void {
  const names = settingsOf(repository)?.flatMap(
    ({ name }) => /^submodule\.(.+)\.url$/s.exec(name)?.[1] ?? [],
  );
  const pinned = names?.find((name) => hasPinnedConfig(`${repository.gitDir}/modules/${name}`));
  if (pinned === undefined) return;
  const predicate = `would rewrite the config of the submodule ${JSON.stringify(pinned)}, which is read-only in the sandbox; use git -C on the submodule, or run this outside`;
  throw new PolicyError(refusal("command", "git submodule", predicate));
}

const hasPinnedConfig = (gitDir: string): boolean =>
  !failureToWrite(gitDir) && failureToWrite(`${gitDir}/config`) === "EROFS";

function failureToWrite(path: string): string | undefined {
  try {
    return void accessSync(path, constants.W_OK);
  } catch (error) {
    return (error as ErrnoException).code;
  }
}
