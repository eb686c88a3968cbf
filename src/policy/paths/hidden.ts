// Files inside a root whose content no command may give out.
import { Glob } from "bun";

import { configFolder, expandHome, homeFolder } from "./home.js";
import { foldCase, isInside, joinSuffix, listFolder, realPath, statOf, walk } from "./resolve.js";

/** An `.env` file with one of these endings holds no secret. */
const EXAMPLE_ENDINGS = [".example", ".sample", ".template"];

const STORES_IN_CONFIG = "gh/hosts.yml git/credentials glab-cli gcloud doctl rclone hub".split(" ");
const CREDENTIAL_STORES = [
  ...`.ssh .gnupg .password-store .aws .azure .kube .oci .boto .s3cfg .vault-token .terraform.d/credentials.tfrc.json
    .docker/config.json .netrc .npmrc .pypirc .pgpass .git-credentials .cargo/credentials .cargo/credentials.toml
    .gem/credentials`.split(/\s+/),
  ...STORES_IN_CONFIG.map((store) => `.config/${store}`),
];

const anyOf = (texts: readonly string[]): string => `(?:${texts.map(RegExp.escape).join("|")})`;

const ENV_FILE = new RegExp(`/\\.env(?:\\.[^/]*)?(?<!${anyOf(EXAMPLE_ENDINGS)})$`);
const IN_STORE = new RegExp(`/${anyOf(CREDENTIAL_STORES)}(?:/|$)`);

interface Pattern {
  hides: boolean;
  matches(foldedPath: string): boolean;
}

/** Names are compared without their case, as some file systems do. */
export class HiddenFiles {
  readonly #roots: readonly string[];
  readonly #hidesSecrets: boolean;
  readonly #hide: readonly string[];
  readonly #patterns: readonly Pattern[];
  #elsewhere: string[] | undefined;

  constructor(roots: readonly string[], hidesSecrets: boolean, hide: readonly string[] = []) {
    this.#roots = roots;
    this.#hidesSecrets = hidesSecrets;
    this.#hide = hide;
    this.#patterns = hide.map((pattern) => compile(pattern, roots.map(foldCase)));
  }

  get isEmpty(): boolean {
    return !this.#hidesSecrets && !this.#patterns.some(({ hides }) => hides);
  }

  /** `path` is resolved. A hidden folder hides all that it holds. */
  has(path: string): boolean {
    return this.cause(path) !== undefined;
  }

  /** What hides a path: the defaults, or the user's patterns, of which the last that matches decides. */
  cause(path: string): "default" | "pattern" | undefined {
    const folded = foldCase(path);
    const pattern = this.#patterns.findLast(({ matches }) => matches(folded));
    if (pattern) return pattern.hides ? "pattern" : undefined;
    const isSecret =
      this.#hidesSecrets &&
      (hasSecretName(path, folded) || this.#secretsElsewhere.some((secret) => isInside(folded, secret)));
    return isSecret ? "default" : undefined;
  }

  /** The hidden files and folders below a resolved folder. It follows no link. */
  *below(folder: string): Generator<string> {
    if (this.isEmpty) return;
    let isHidden = false;
    for (const { suffix } of walk(folder, () => !isHidden)) {
      const path = joinSuffix(folder, suffix);
      if ((isHidden = this.has(path))) yield path;
    }
  }

  /**
   * Globs, blind to case, for all that is hidden below a resolved folder, so that a program can skip it without
   * a walk of ours. Undefined where a glob cannot say it: that needs the folders above, or an exception.
   */
  globsBelow(folder: string): string[] | undefined {
    if (!this.#hide.every((pattern) => /^[\w.*?-]+$/.test(pattern))) return undefined;
    if (!this.#hidesSecrets) return [...this.#hide];
    const folded = foldCase(folder);
    const startsMidway =
      CREDENTIAL_STORES.some((store) => store.includes("/") && folded.includes(`/${store.split("/")[0]}`)) ||
      this.#secretsElsewhere.some((secret) => isInside(secret, folded));
    if (startsMidway || statOf(`${folder}/.env`)?.isDirectory()) return undefined;
    return [...this.#hide, ...CREDENTIAL_STORES, ".env", ...envGlobs("")];
  }

  /** Where a secret really lies if its usual name is a link at the top of a root, or the config folder is moved. */
  get #secretsElsewhere(): readonly string[] {
    if (this.#elsewhere) return this.#elsewhere;
    const links = this.#roots.flatMap((root) =>
      listFolder(root).flatMap((entry) => (entry.isSymbolicLink() ? joinSuffix(root, `/${entry.name}`) : [])),
    );
    const isConfigMoved =
      configFolder() !== `${homeFolder()}/.config` || links.some((link) => link.endsWith("/.config"));
    const paths = [
      ...links.filter((link) => hasSecretName(link)),
      ...(isConfigMoved ? STORES_IN_CONFIG.map((store) => `${configFolder()}/${store}`) : []),
      ...(process.env["GH_CONFIG_DIR"] ? [`${process.env["GH_CONFIG_DIR"]}/hosts.yml`] : []),
    ];
    // A link to a root, or to a folder above one, must not hide the whole workspace.
    const isWorthHiding = (path: string | undefined): path is string =>
      path !== undefined && !hasSecretName(path) && !this.#roots.some((root) => isInside(root, path));
    return (this.#elsewhere = paths.map(realPath).filter(isWorthHiding).map(foldCase));
  }
}

/** A folder named `.env` is usually a Python environment, so only files count. */
const hasSecretName = (path: string, folded = foldCase(path)): boolean =>
  IN_STORE.test(folded) || (ENV_FILE.test(folded) && !statOf(path)?.isDirectory());

/** Globs have no "except", so this spells out each way in which a name can part from the example endings. */
function envGlobs(ending: string): string[] {
  if (EXAMPLE_ENDINGS.includes(ending)) return [];
  const longer = EXAMPLE_ENDINGS.filter((each) => each.endsWith(ending));
  const letters = [...new Set(longer.map((each) => each.at(-ending.length - 1)!))];
  return [
    `.env.*[!${letters.join("")}]${ending}`,
    ...(letters.includes(".") ? [] : [`.env.${ending}`]),
    ...letters.flatMap((letter) => envGlobs(letter + ending)),
  ];
}

/** A pattern that is not absolute may begin at any depth of a root. */
function compile(pattern: string, roots: readonly string[]): Pattern {
  const body = expandHome(pattern.replace(/^!/, "")).replace(/^\.\/|(?<=.)\/+$/g, "");
  const [, folders = "", rest] = /^(\/[^*?[{]*(?=\/|$))?(.*)$/s.exec(body)!;
  const real = folders && (realPath(folders) ?? folders);
  const globOf = (text: string): Glob[] => [text, `${text}/**`].map((each) => new Glob(foldCase(each)));
  const anywhere = body.startsWith("/") ? globOf(real + rest) : [];
  // As in .gitignore, a leading slash may also stand for the top of a root.
  const inRoot = globOf(body.startsWith("/") ? body : `**/${body}`);
  const fits = (globs: Glob[], text: string): boolean => globs.some((glob) => glob.match(text));
  return {
    hides: !pattern.startsWith("!"),
    matches: (path) =>
      fits(anywhere, path) ||
      roots.some(
        (root) => isInside(path, root) && fits(inRoot, root === "/" ? path : path.slice(root.length)),
      ),
  };
}
