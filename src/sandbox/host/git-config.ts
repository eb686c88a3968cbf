// Saves what git did to a copy of a repository's config. Whoever made the copy, only harmless settings may differ.
import { closeSync, constants, ftruncateSync, readFileSync, rmSync, writeSync } from "node:fs";

import { isInside } from "../../policy/internal.js";
import { openExactly } from "../kernel.js";
import type { Errand } from "../protocol/messages.js";
import { askGit } from "../walls/git.js";
import { trustedPath } from "../walls/ground.js";
import { isGitFolder, isHarmless, settingsIn } from "../walls/repository.js";
import type { Enforcer } from "./enforcer.js";

const { O_RDWR, O_WRONLY, O_CREAT, O_EXCL, O_DIRECTORY, O_NONBLOCK } = constants;

/** Throws an error that says why, if it saves nothing. */
export async function saveGitConfig(
  { gitDir, before, after }: Extract<Errand, { type: "saveGitConfig" }>,
  { policy, plan: { files } }: Enforcer,
): Promise<undefined> {
  const isOurs = (path: string): boolean => files.workspace.some((top) => isInside(path, top));
  if (!files.isWritable || gitDir.includes("/..") || !isOurs(gitDir) || !isGitFolder(gitDir)) {
    throw new Error("it is not a repository that this sandbox may write");
  }
  const riskyIn = async (text: string): Promise<string[]> => {
    const listing = await askGit(["config", "--file", "-", "--no-includes", "--list", "-z"], {
      searchPath: trustedPath(policy),
      stdin: Buffer.from(text, "latin1"),
    });
    if (!listing) throw new Error("git cannot read it");
    const risky = settingsIn(listing.toString()).filter((setting) => !isHarmless(setting, gitDir, isOurs));
    return risky.map(([name, value]) => `${name}\n${value}`);
  };
  const [old, now] = await Promise.all([riskyIn(before), riskyIn(after)]);
  if (!Bun.deepEquals(old, now)) {
    const [changed = "a setting"] = new Set(old).symmetricDifference(new Set(now));
    throw new Error(
      `git outside the sandbox would obey ${changed.split("\n")[0]}; give it with git -c, or with git config --global`,
    );
  }
  replaceText(gitDir, before, after);
}

/** In place and under git's own lock. A new file would not be under the mount that keeps it read-only inside. */
function replaceText(gitDir: string, before: string, after: string): void {
  const opened = [openExactly(gitDir, O_DIRECTORY)];
  try {
    opened.push(openExactly(`${gitDir}/config.lock`, O_WRONLY | O_CREAT | O_EXCL, 0o666));
    const config = openExactly(`${gitDir}/config`, O_RDWR | O_NONBLOCK);
    opened.push(config);
    if (readFileSync(config, "latin1") !== before) throw new Error("something else changed it meanwhile");
    ftruncateSync(config, writeSync(config, after, 0, "latin1"));
  } finally {
    if (opened.length > 1) rmSync(`/proc/self/fd/${opened[0]}/config.lock`, { force: true });
    for (const fd of opened) closeSync(fd);
  }
}
