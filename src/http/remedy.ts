// A refusal's remedy, as the options of the safespawn command. The page and the command both show it.
import type { Policy, Refusal } from "../policy/index.js";

/** The word as a person would type it at a shell's prompt. */
export const shellQuoted = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** The options that would lift the refusal, such as `--cap read,write`. Undefined where none would. */
export function remedyOptions({ remedy }: Refusal, { config }: Policy): string | undefined {
  const rootOption = (root: string): string => `--root ${root === process.cwd() ? "." : shellQuoted(root)}`;
  // `--cap`, `--root` and `--host` replace what is in force, so each repeats it.
  const choices = [
    remedy?.allow && `--allow ${shellQuoted(remedy.allow)}`,
    remedy?.capability && `--cap ${[...config.capabilities, remedy.capability].join(",")}`,
    remedy?.root && [...config.roots, remedy.root].map(rootOption).join(" "),
    remedy?.host &&
      [...(config.hosts ?? []), remedy.host].map((host) => `--host ${shellQuoted(host)}`).join(" "),
  ];
  return choices.filter(Boolean).join("  or  ") || undefined;
}
