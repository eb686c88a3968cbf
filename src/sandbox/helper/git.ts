// A repository's config is read-only inside, since it can name programs for the user's own git to run. So a git
// command that may change it works on a copy, and the host saves the changes if all of them are harmless.
import {
  accessSync,
  constants,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, resolve } from "node:path";

import type { Job } from "../../core/job.js";
import { type Channel, type Command, type Exit, launch } from "../../core/launch.js";
import type { Encoding } from "../../core/types.js";
import { readCommand, realPath, repositoriesAbove } from "../../policy/internal.js";
import type { Host } from "./host.js";

/** The subcommands that may write the config, each with a test of its arguments joined by spaces. */
const WRITERS: Readonly<Record<string, RegExp>> = {
  branch: /./,
  checkout: /./,
  switch: /./,
  config: /^(?!.*--(show-origin|global|system|file))/,
  fetch: /--set-upstream/,
  pull: /--set-upstream/,
  push: /^/,
  remote: /./,
  submodule: /\b(add|init|deinit|sync|absorbgitdirs)\b/,
  worktree: /^add\b/,
  "sparse-checkout": /./,
};

/** Git makes these when it first needs them, which would be among the links. */
const LATE_ENTRIES = ["packed-refs", "shallow"];

/** `gitArgv` is the git command, which `command` is or wraps. */
export async function launchGit(
  job: Job<Encoding>,
  command: Command,
  channels: readonly Channel[],
  gitArgv: readonly string[],
  host: Host,
): Promise<Exit> {
  const gitDir = pinnedGitDir(gitArgv, command);
  if (gitDir === undefined) return launch(job, command, channels);

  const standIn = mkdtempSync(`${process.env["TMPDIR"]}/git-`);
  try {
    // Latin-1 keeps every byte as it is.
    const before = readFileSync(`${gitDir}/config`, "latin1");
    writeFileSync(`${standIn}/config`, before, "latin1");
    for (const name of new Set([...readdirSync(gitDir), ...LATE_ENTRIES])) {
      if (name !== "config") symlinkSync(`${gitDir}/${name}`, `${standIn}/${name}`);
    }
    const exit = await launch(
      job,
      { ...command, env: { ...command.env, GIT_COMMON_DIR: standIn } },
      channels,
    );
    const after = readFileSync(`${standIn}/config`, "latin1");
    if (after === before) return exit;

    const { value: problem } = await host.ask<string | undefined>({
      type: "saveGitConfig",
      gitDir,
      before,
      after,
    });
    if (problem === undefined) return exit;
    await complain(channels[2], `safespawn: ${gitDir}/config was left as it was: ${problem}\n`);
    return { ...exit, exitCode: exit.exitCode || 1 };
  } finally {
    rmSync(standIn, { recursive: true, force: true });
  }
}

/** The folder whose config this command may write, if only that file is read-only there. */
function pinnedGitDir(argv: readonly string[], { cwd = "/", env }: Command): string | undefined {
  if (basename(argv[0]!) !== "git" || env["GIT_DIR"] || env["GIT_COMMON_DIR"]) return undefined;
  const { words, options } = readCommand("git", argv);
  const at = argv.indexOf(words[1]!, 1);
  const own = options.filter(({ index }) => index < at);
  const mayWrite =
    Object.hasOwn(WRITERS, words[1] ?? "") && WRITERS[words[1]!]!.test(argv.slice(at + 1).join(" "));
  if (!mayWrite || own.some(({ spelling }) => spelling === "--git-dir")) return undefined;

  const moves = own.flatMap(({ spelling, value }) => (spelling === "-C" && value ? value : []));
  const gitDir = repositoriesAbove(realPath(resolve(cwd, ...moves)) ?? "/")[0]?.commonDir;
  return gitDir && !failureToWrite(gitDir) && failureToWrite(`${gitDir}/config`) === "EROFS"
    ? gitDir
    : undefined;
}

function failureToWrite(path: string): string | undefined {
  try {
    return void accessSync(path, constants.W_OK);
  } catch (error) {
    return (error as ErrnoException).code;
  }
}

async function complain(stderr: Channel, text: string): Promise<void> {
  if (typeof stderr === "function") await stderr(Buffer.from(text));
  else if (typeof stderr === "number") await Bun.write(Bun.file(stderr), text).catch(() => {});
}
