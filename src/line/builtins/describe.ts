import { locate, statOf, UNKNOWN } from "../../policy/internal.js";
import { isUnsupportedBuiltIn, KEYWORD } from "../names.js";
import { unsupported } from "../refusals.js";
import { write } from "../shell/io.js";
import { permitListing } from "../shell/permits.js";
import type { Shell } from "../shell/shell.js";
import type { BuiltIn, Invocation } from "./built-in.js";

const FORMS = { command: /^-v$/, type: /^-[tpP]$/ };

type IsBuiltInName = (name: string) => boolean;

function kindOf({ functions }: Shell, word: string, isBuiltInName: IsBuiltInName): string {
  if (KEYWORD.test(word)) return "keyword";
  if (functions.has(word)) return "function";
  return (word !== "xargs" && isBuiltInName(word)) || isUnsupportedBuiltIn(word) ? "builtin" : "file";
}

async function programFor(shell: Shell, word: string): Promise<string | undefined> {
  const { policy } = shell.line;
  // Without `exec`, another PATH would be a way to look for files outside the roots.
  const searchPath = (policy.grants("exec") && shell.variables.searchPath) || policy.searchPath;
  if (word.includes("/")) await permitListing(shell, word);
  const path = locate(word, searchPath, shell.cwd);
  const stats = path && statOf(shell.pathTo(path));
  return stats && stats.isFile() && stats.mode & 0o111 ? path : undefined;
}

/** `command -v` and `type`. */
export const describer =
  (name: keyof typeof FORMS, isBuiltInName: IsBuiltInName): BuiltIn =>
  (args) => {
    const rare = args.find(
      (arg, index) => arg.startsWith("-") && !arg.includes(UNKNOWN) && (index > 0 || !FORMS[name].test(arg)),
    );
    if (rare) unsupported(`${name} ${rare}`, "a rare option", "use command -v");
    const option = args[0]?.startsWith("-") ? args[0] : undefined;
    const words = option ? args.slice(1) : args;

    const run = async ({ shell, streams }: Invocation): Promise<number> => {
      let found = 0;
      for (const word of words) {
        const kind = option === "-P" ? "file" : kindOf(shell, word, isBuiltInName);
        if (kind === "function" && !option) {
          unsupported(`type ${word}`, "a listing of a function", "use type -t");
        }
        const path = kind === "file" ? await programFor(shell, word) : word;
        if (!path) {
          if (!option) await shell.fail(streams, `type: ${word}: not found`);
          continue;
        }
        const isHashed = shell.variables.hashed.includes(word) && path !== word;
        const sentence = `${word} is ${kind !== "file" ? `a shell ${kind}` : isHashed ? `hashed (${path})` : path}`;
        const answer = option === "-t" ? kind : option ? path : sentence;
        if (option !== "-p" || kind === "file") await write(shell.job, streams[1], `${answer}\n`);
        found++;
      }
      return Number(found < (name === "type" ? words.length : Math.min(words.length, 1)));
    };
    return { run };
  };

/** Programs are looked up afresh each time, so the table is kept only for `type` to tell of. */
export const hash =
  (isBuiltInName: IsBuiltInName): BuiltIn =>
  (args) => {
    const words = args[0] === "-r" ? args.slice(1) : args;
    if (args.length === 0 || words.some((word) => word.startsWith("-"))) {
      unsupported(
        `hash ${args.join(" ")}`.trim(),
        "a form other than hash -r and hash NAME",
        "use command -v",
      );
    }
    return {
      async run({ shell, streams }) {
        if (words !== args) shell.variables.hashed = [];
        let status = 0;
        for (const word of words) {
          if (word.includes("/") || /^(function|builtin)$/.test(kindOf(shell, word, isBuiltInName))) continue;
          if (await programFor(shell, word)) {
            shell.variables.hashed = [...new Set(shell.variables.hashed).add(word)];
          } else status = await shell.fail(streams, `hash: ${word}: not found`);
        }
        return status;
      },
    };
  };

/** Scripts ask whether an alias exists, and none can. */
export const noAliases =
  (name: "alias" | "unalias"): BuiltIn =>
  (args) => {
    const words = name === "unalias" && args[0] === "-a" ? [] : args;
    if (words.some((word) => /^-|=/.test(word)) || (name === "unalias" && args.length === 0)) {
      unsupported(name, "a bash built-in", "use a function");
    }
    return {
      async run({ shell, streams }) {
        for (const word of words) await shell.fail(streams, `${name}: ${word}: not found`);
        return Number(words.length > 0);
      },
    };
  };
