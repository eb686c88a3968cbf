import { locate, statOf, UNKNOWN } from "../../policy/internal.js";
import { isOtherBuiltIn, KEYWORD } from "../names.js";
import { unsupported } from "../refusals.js";
import { write } from "../shell/io.js";
import type { BuiltIn, Invocation } from "./built-in.js";

const FORMS = { command: /^-v$/, type: /^-[tpP]$/ };

/** `command -v` and `type`. */
export const describer =
  (name: keyof typeof FORMS, isBuiltInName: (name: string) => boolean): BuiltIn =>
  (args) => {
    const rare = args.find(
      (arg, index) => arg.startsWith("-") && !arg.includes(UNKNOWN) && (index > 0 || !FORMS[name].test(arg)),
    );
    if (rare) unsupported(`${name} ${rare}`, "a rare option", "use command -v");
    const option = args[0]?.startsWith("-") ? args[0] : undefined;
    const words = option ? args.slice(1) : args;

    const run = async ({ shell, streams }: Invocation): Promise<number> => {
      const { policy } = shell.line;
      // Without `exec`, another PATH would be a way to look for files outside the roots.
      const searchPath = (policy.grants("exec") && shell.variables.searchPath) || policy.searchPath;
      let found = 0;
      for (const word of words) {
        if (word.includes("/")) await shell.permitListing(word);
        const isBuiltIn = (word !== "xargs" && isBuiltInName(word)) || isOtherBuiltIn(word);
        const kind =
          option === "-P" ? "file" : KEYWORD.test(word) ? "keyword" : isBuiltIn ? "builtin" : "file";
        const path = kind === "file" ? locate(word, searchPath, shell.cwd) : word;
        const stats = path && statOf(shell.pathTo(path));
        if (!path || (kind === "file" && !(stats && stats.isFile() && stats.mode & 0o111))) {
          if (!option) await shell.fail(streams, `type: ${word}: not found`);
          continue;
        }
        const isHashed = shell.hashed.includes(word) && path !== word;
        const sentence = `${word} is ${kind !== "file" ? `a shell ${kind}` : isHashed ? `hashed (${path})` : path}`;
        const answer = option === "-t" ? kind : option ? path : sentence;
        if (option !== "-p" || kind === "file") await write(shell.job, streams[1], `${answer}\n`);
        found++;
      }
      return Number(found < (name === "type" ? words.length : Math.min(words.length, 1)));
    };
    return { run };
  };
