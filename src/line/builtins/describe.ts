import { statOf, UNKNOWN } from "../../policy/internal.js";
import { isOtherBuiltIn, KEYWORD } from "../names.js";
import { unsupported } from "../refusals.js";
import { write } from "../run/io.js";
import { findOnPath } from "../run/program.js";
import type { BuiltIn, Invocation } from "./built-in.js";
import { isBuiltInName } from "./index.js";

/** `command -v` and `type`. */
function describer(name: string, forms: RegExp): BuiltIn {
  const validate = (args: readonly string[]): void => {
    const option = args.find(
      (arg, index) => arg.startsWith("-") && !arg.includes(UNKNOWN) && (index > 0 || !forms.test(arg)),
    );
    if (option) unsupported(`${name} ${option}`, "a rare option", "use command -v");
  };
  const run = async ({ shell, args, streams }: Invocation): Promise<number> => {
    validate(args);
    const option = args[0]?.startsWith("-") ? args[0] : undefined;
    const words = option ? args.slice(1) : args;
    let found = 0;
    for (const word of words) {
      if (word.includes("/")) await shell.permitListing(word);
      const isBuiltIn = (word !== "xargs" && isBuiltInName(word)) || isOtherBuiltIn(word);
      const kind = option === "-P" ? "file" : KEYWORD.test(word) ? "keyword" : isBuiltIn ? "builtin" : "file";
      const path = kind === "file" ? findOnPath(shell, word) : word;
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
  return { validate, run };
}

export const command = describer("command", /^-v$/);
export const type = describer("type", /^-[tpP]$/);
