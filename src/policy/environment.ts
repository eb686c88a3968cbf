/** The host variables that every command gets. */
export const MINIMAL_NAMES = [
  ...[
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TMPDIR",
    "TZ",
    "TERM",
    "NO_COLOR",
    "XDG_CONFIG_HOME",
    "LANG",
    "LANGUAGE",
  ],
  ...["ALL", "COLLATE", "CTYPE", "MESSAGES", "MONETARY", "NUMERIC", "TIME"].map((name) => `LC_${name}`),
];

/** There is no terminal. An editor that succeeds at once leaves git its own message, as in `git rebase --continue`. */
export const UNATTENDED = { GIT_EDITOR: "true", EDITOR: "false", VISUAL: "false", GIT_TERMINAL_PROMPT: "0" };

/** Names and values that change how a command prints or behaves, and never what it opens or starts. */
const HARMLESS: readonly (readonly [name: RegExp, value: RegExp])[] = [
  // In other encodings, a byte of one character can be a backslash to sed or awk.
  [/^(LANG|LANGUAGE|LC_[A-Z]+)$/, /^(C|POSIX|[a-z]{2}(_[A-Z]{2})?)?(\.utf-?8)?$/i],
  [/^TZ$/, /^(\w[\w/+:-]*)?$/],
  [/^(TERM|COLUMNS|LINES|CI|NO_COLOR|FORCE_COLOR|CLICOLOR|CLICOLOR_FORCE)$/, /^[\w-]*$/],
  // Common switches of test runners and compilers. Without a slash or a dot, a value can name no file.
  [
    /^((NODE|APP|RAILS|RACK)_ENV|(LOG|DEBUG)_LEVEL|VERBOSE|GH_(NO_UPDATE_NOTIFIER|PROMPT_DISABLED)|NODE_NO_WARNINGS|GO(OS|ARCH|MAXPROCS))$/,
    /^[\w-]*$/,
  ],
  [
    /^(PYTHON(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|UTF8)|RUST_(BACKTRACE|TEST_THREADS)|CARGO_TERM_COLOR)$/,
    /^\w*$/,
  ],
  [/^(DEBUG|RUST_LOG)$/, /^[\w*:,=-]*$/],
  [/^GH_REPO$/, /^[\w.-]+\/[\w.-]+$/],
  [/^CGO_ENABLED$/, /^0$/],
  [/^(GIT_|GH_)?PAGER$/, /^(cat)?$/],
  [/^(TIME_STYLE|GREP_COLORS?|LS_COLORS|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL|DATE))$/, /^/],
];

/** A value of undefined is one that is not known yet. */
export const isHarmless = (name: string, value: string | undefined): boolean =>
  HARMLESS.some(([names, values]) => names.test(name) && (value === undefined || values.test(value)));
