// The plan as Landlock's rules. Landlock shows the host's own files, so commands must give the same answers as
// unconfined ones: they also get the facts about the machine and the user's settings that they read by themselves.
import { resolve } from "node:path";

import {
  configFolder,
  expandHome,
  homeFolder,
  INCLUDE,
  locate,
  NAMES_A_FILE,
  parentOf,
  type Policy,
  realPath,
  settingsIn,
  statOf,
} from "../../policy/internal.js";
import type { Plan } from "../plan.js";
import { landlockVersion, type Ruleset } from "./confine.js";

/** For ps, df, who, lsblk, ip, dmesg and their kind. Landlock keeps /proc from showing other processes' secrets. */
const MACHINE_FACTS =
  `/proc /sys /dev/kmsg /dev/random /dev/urandom /etc/iproute2 /etc/locale.alias /etc/login.defs
  /run/mount /run/systemd/seats /run/systemd/sessions /run/systemd/users /run/udev/data /run/utmp /var/log/wtmp`.split(
    /\s+/,
  );
const HARMLESS_DEVICES = ["/dev/null", "/dev/zero", "/dev/full"];

/** Searches obey these in every folder above the one that they search. */
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore", ".fdignore", ".git/info/exclude"];

/** Landlock cannot hide a file or a network, so it can enforce only a policy whose check sees all that runs. */
export function whyNotLandlock(policy: Policy): string | undefined {
  const { capabilities, commands, programs } = policy.config;
  const beyond = capabilities.find((capability) => !["read", "write", "env"].includes(capability));
  if (beyond) return `the policy grants ${beyond}`;
  if (commands?.allow?.length || Object.keys(programs ?? {}).length > 0) {
    return "the policy allows programs that are not in the catalogue";
  }
  // The first version forbids moving a file to another folder.
  return landlockVersion() >= (policy.grants("write") ? 2 : 1) ? undefined : "this system lacks Landlock";
}

export function rulesetFor(
  { files }: Plan,
  settings: readonly string[],
  scratch: string | undefined,
): Ruleset {
  return {
    readable: [...files.readOnly, ...files.workspace, ...MACHINE_FACTS, ...settings],
    listable: ["/dev"],
    writable: [...(files.isWritable ? files.workspace : []), ...HARMLESS_DEVICES],
    scratch,
  };
}

/** The files outside the roots from which git and the search tools take settings. Most of them do not exist. */
export function settingsFilesFor(policy: Policy): string[] {
  const env = policy.environment();
  const [home, config] = [homeFolder(), configFolder()];
  // A git from conda or Homebrew has an `etc` of its own, beside the link to it or beside the program.
  const git = locate("git", policy.searchPath) ?? "/bin/git";
  const prefixes = [git, realPath(git) ?? git].map((path) => parentOf(parentOf(path)));
  const systemFolders = [...new Set(["/", ...prefixes])].map((prefix) => resolve(prefix, "etc"));
  const gitConfigs = [
    ...(env["GIT_CONFIG_SYSTEM"]
      ? [env["GIT_CONFIG_SYSTEM"]]
      : systemFolders.map((etc) => `${etc}/gitconfig`)),
    ...(env["GIT_CONFIG_GLOBAL"]
      ? [env["GIT_CONFIG_GLOBAL"]]
      : [`${home}/.gitconfig`, `${config}/git/config`]),
  ];
  const named = (settingsIn(gitConfigs) ?? []).filter(
    ({ name }) => NAMES_A_FILE.test(name) || INCLUDE.test(name),
  );
  const above = new Set(policy.config.roots.flatMap(foldersAbove));
  return [
    ...gitConfigs,
    ...named.map(({ value }) => expandHome(value)),
    ...["git/ignore", "git/attributes", "fd/ignore"].map((name) => `${config}/${name}`),
    ...systemFolders.map((etc) => `${etc}/gitattributes`),
    ...[`${home}/.jq`, env["RIPGREP_CONFIG_PATH"] ?? ""],
    ...[...above].flatMap((folder) => IGNORE_FILES.map((name) => `${folder}/${name}`)),
  ].filter((path) => path.startsWith("/") && !statOf(path)?.isDirectory());
}

const foldersAbove = (path: string): string[] =>
  path === "/" ? [] : [parentOf(path), ...foldersAbove(parentOf(path))];
