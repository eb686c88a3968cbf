// The host's git, as the walls use it, and the user's git settings that hold inside.
import { safeSpawn } from "../../core/safe-spawn.js";
import { configFolder, expandHome, statOf } from "../../policy/internal.js";
import { configText, type Setting, settingsIn } from "./repository.js";

/** They decide what a commit holds or what a command does, and none holds a secret. */
const CARRIED_OVER =
  /^((user|author|committer)\.(name|email)|core\.(autocrlf|safecrlf|eol|quotepath)|filter\.lfs\.\w+|init\.defaultbranch|fetch\.prune|merge\.(ff|conflictstyle)|pull\.(ff|rebase)|push\.(default|autosetupremote)|rebase\.auto\w+)$/;

/** Gives the output of a git command that reads, or undefined if it failed. The repository can make it start nothing. */
export async function askGit(
  args: readonly string[],
  options: { searchPath: readonly string[]; cwd?: string; stdin?: string | Uint8Array },
): Promise<Buffer | undefined> {
  const result = await safeSpawn("git", ["-c", "core.fsmonitor=false", ...args], {
    cwd: "/",
    ...options,
    env: { ...gitVariables(), GIT_ALLOW_PROTOCOL: "none" },
    encoding: "buffer",
    maxOutputBytes: 64 << 20,
    timeoutMs: 10_000,
  }).catch(() => undefined);
  return result?.exitCode === 0 && !result.truncated ? Buffer.from(result.stdout) : undefined;
}

function gitVariables(): Record<string, string> {
  const names = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

/** The text of three files for git inside, by name. The config finds the other two in `folder`. */
export async function userGitFiles(
  cwd: string,
  searchPath: readonly string[],
  folder: string,
): Promise<Record<"config" | "ignore" | "attributes", string>> {
  // It runs in the workspace, since the user's config may depend on where the repository is.
  const listing = await askGit(["config", "--list", "--show-scope", "-z"], { cwd, searchPath });
  const entries = listing?.toString().matchAll(/(\w+)\0([^\0]*\0)/g) ?? [];
  const settings = [...entries].flatMap(([, scope, entry]) =>
    scope === "system" || scope === "global" ? settingsIn(entry!) : [],
  );
  const textOf = async (setting: string, name: string): Promise<string> => {
    const path = expandHome(new Map(settings).get(setting) ?? `${configFolder()}/git/${name}`);
    return statOf(path)?.isFile()
      ? Bun.file(path)
          .text()
          .catch(() => "")
      : "";
  };
  const own: Setting[] = [
    ["core.excludesFile", `${folder}/ignore`],
    ["core.attributesFile", `${folder}/attributes`],
  ];
  return {
    config: configText([...settings.filter(([name]) => CARRIED_OVER.test(name)), ...own]),
    ignore: await textOf("core.excludesfile", "ignore"),
    attributes: await textOf("core.attributesfile", "attributes"),
  };
}
