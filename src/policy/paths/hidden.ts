// Files inside a root whose content no command may give out.
import { Glob } from "bun";

import { expandHome } from "./home.js";
import { isInside, listFolder, statOf } from "./resolve.js";

/** A folder of this name is usually a Python environment, so only files count. */
const ENV_FILE = /\/\.env(\.(?!(.*\.)?(example|sample|template)$)[^/]*)?$/;

const CREDENTIAL_STORES = `.ssh .gnupg .aws .azure .kube .oci .config/gcloud .config/doctl .config/gh/hosts.yml
  .docker/config.json .netrc .npmrc .pypirc .pgpass .git-credentials .config/git/credentials .cargo/credentials.toml`;
const CREDENTIALS = new RegExp(`/(${CREDENTIAL_STORES.split(/\s+/).map(RegExp.escape).join("|")})(/|$)`);

interface Pattern {
  hides: boolean;
  matches(path: string): boolean;
}

/** Patterns ignore case, as some file systems do. */
export class HiddenFiles {
  readonly #roots: readonly string[];
  readonly #hidesSecrets: boolean;
  readonly #patterns: readonly Pattern[];

  constructor(roots: readonly string[], hidesSecrets: boolean, hide: readonly string[] = []) {
    this.#roots = roots;
    this.#hidesSecrets = hidesSecrets;
    this.#patterns = hide.map((pattern) => this.#compile(pattern));
  }

  get isEmpty(): boolean {
    return !this.#hidesSecrets && !this.#patterns.some(({ hides }) => hides);
  }

  /** `path` is resolved. The last pattern that matches decides, and a folder hides all that it holds. */
  has(path: string): boolean {
    const pattern = this.#patterns.findLast(({ matches }) => matches(path));
    if (pattern) return pattern.hides;
    if (!this.#hidesSecrets) return false;
    const lower = path.toLowerCase();
    return CREDENTIALS.test(lower) || (ENV_FILE.test(lower) && !statOf(path)?.isDirectory());
  }

  /** The hidden entries below a resolved folder, which is not entered where it is hidden. It follows no link. */
  *below(folder: string): Generator<string> {
    for (let pending = this.isEmpty ? [] : [folder], next; (next = pending.pop()) !== undefined;) {
      for (const entry of listFolder(next)) {
        const path = `${next === "/" ? "" : next}/${entry.name}`;
        if (this.has(path)) yield path;
        else if (entry.isDirectory()) pending.push(path);
      }
    }
  }

  #compile(pattern: string): Pattern {
    const body = expandHome(pattern.replace(/^!/, ""))
      .replace(/^\.\/|\/+$/g, "")
      .toLowerCase();
    const isAbsolute = body.startsWith("/");
    const globs = [body, `${body}/**`].map((each) => new Glob(isAbsolute ? each : `**/${each}`));
    const matchesText = (text: string): boolean => globs.some((glob) => glob.match(text.toLowerCase()));
    return {
      hides: !pattern.startsWith("!"),
      matches: isAbsolute
        ? matchesText
        : (path) => this.#roots.some((root) => isInside(path, root) && matchesText(path.slice(root.length))),
    };
  }
}
