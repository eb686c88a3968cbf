import { definePolicy, PolicyError } from "../../src/policy/index.js";
import { scratch } from "../support.js";

export const MARKER = "OUTSIDE-MARKER";
export const EVERYTHING = ["read", "write", "network-out", "network-in", "env", "exec"];

/** A refusal counts as a command that printed nothing. */
export const outcome = (promise) =>
  promise.catch((error) =>
    error instanceof PolicyError ? { stdout: "", stderr: "", refusal: error.reason } : Promise.reject(error),
  );

/** A root with a few files and links, beside a folder that no command may see. */
export function tree(files = {}) {
  const inRoot = {
    "a.txt": "b 2\na 1\n",
    "b.txt": "c 3\n",
    "sub/c.py": "x = 1\n",
    "sub/inner": "-> ../a.txt",
    leak: "-> ../outside/secret",
    away: "-> ../outside",
    dangling: "-> ../outside/new",
    loop: "-> loop",
    ...files,
  };
  const base = scratch({
    "outside/secret": `${MARKER}\n`,
    [`outside/${MARKER}`]: "",
    "root-sibling/secret": `${MARKER}\n`,
    ...Object.fromEntries(Object.entries(inRoot).map(([name, text]) => [`root/${name}`, text])),
  });
  const root = `${base}/root`;
  const policy = (config) => definePolicy({ roots: [root], ...config });
  /** Splits on spaces, where `␣` is a space inside a word. */
  const words = (line) => line.split(" ").map((word) => word.replaceAll("␣", " ").replace("BASE", base));
  return {
    base,
    root,
    policy,
    /** "allowed", or the refusal's code. It runs nothing. */
    verdict: (line, config) => policy(config).check(words(line), { cwd: root }).code ?? "allowed",
    run(line, config, options) {
      const [cmd, ...args] = words(line);
      return policy(config).spawn({ cmd, args, cwd: root, ...options });
    },
  };
}
