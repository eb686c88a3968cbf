// Repositories for judging git by its effects, with each git that is on PATH.
import { test } from "bun:test";
import { existsSync, realpathSync } from "node:fs";

import { safeRun } from "../../src/line/index.js";
import { scratch, testWith, withEnv } from "../support.js";
import { outcome, tree } from "./tree.js";

export const WRITE = { capabilities: ["read", "write"] };
export const ONLINE = { capabilities: ["read", "write", "network-out"] };

const found = process.env.PATH.split(":").flatMap((PATH) => Bun.which("git", { PATH }) ?? []);
const GITS = [...new Set(found.map((path) => realpathSync(path)))].map((path) => ({
  version: /[\d.]+\d/.exec(Bun.spawnSync([path, "version"]).stdout.toString())[0],
  PATH: `${scratch({ git: `-> ${path}` })}:${process.env.PATH}`,
}));

/** A test for each git, and in CI for two at least. The user's own settings are those of a new home folder. */
export function testGit(title, body) {
  for (const { version, PATH } of GITS) {
    test(`git ${version}: ${title}`, () => {
      const HOME = scratch({ ".gitconfig": "[user]\nname = T\nemail = t@example.com\n" });
      return withEnv({ PATH, HOME, XDG_CONFIG_HOME: undefined }, body);
    });
  }
  if (GITS.length < 2 && process.env.CI) testWith("a second version of git", false)(title);
}

/** A `tree` with one commit, after which `script` has run in it. `$TRAP` is a program that leaves a mark. */
export function repository(script = "", files = {}) {
  const made = tree({ "../trap": '#!/bin/sh\ntouch "${0%/*}/started"\n', ...files });
  const { base, root, policy } = made;
  /** Runs a script with no policy, as the user would. */
  const sh = (text) => {
    const env = { ...process.env, TRAP: `${base}/trap` };
    const { exitCode, stdout, stderr } = Bun.spawnSync(["sh", "-ec", text], { cwd: root, env });
    if (exitCode !== 0) throw new Error(`${text}: ${stderr}`);
    return stdout.toString();
  };
  sh(`git init -qb main; git add .; git commit -qm first; ${script}`);
  const line = (text, config, options) => safeRun(text, { cwd: root, policy: policy(config), ...options });
  return {
    ...made,
    sh,
    trap: `${base}/trap`,
    line,
    /** All that a line prints, or why it is refused. */
    async said(...args) {
      const { stdout, stderr, refusal = "" } = await outcome(line(...args));
      return stdout + stderr + refusal;
    },
    wasStarted: () => existsSync(`${base}/started`),
  };
}

/** Lines that are separated by newlines or " ;; ". */
export const linesOf = (text) => text.trim().split(/\s*\n\s*| ;; /);
