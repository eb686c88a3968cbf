// The names that mean something to bash itself.
import { unsupported } from "./refusals.js";

export const IDENTIFIER = /^[a-z_]\w*$/i;

const SPECIAL_VARIABLE =
  /^(BASH\w*|S?RANDOM|SECONDS|EPOCH(SECONDS|REALTIME)|LINENO|PIPESTATUS|E?UID|PPID|GROUPS|HOSTNAME|(HOST|OS|MACH)TYPE|SHLVL|SHELLOPTS|FUNCNAME|OPT(IND|ERR)|PS4|TIMEFORMAT|FUNCNEST|DIRSTACK|HISTCMD|COMP_WORDBREAKS|(GLOB|EXEC)IGNORE|GLOBSORT|CDPATH|POSIXLY_CORRECT|TMOUT|_)$/;

const VARIABLE_HINTS: Readonly<Record<string, string>> = {
  SECONDS: "use $(date +%s)",
  HOSTNAME: "use $(hostname)",
  UID: "use $(id -u)",
  EUID: "use $(id -u)",
};

/** Splits `NAME=value`, `NAME+=value` or a bare `NAME`, as `export` takes them. */
export function splitAssignment(word: string): [name: string, value?: string, appends?: boolean] {
  const at = word.indexOf("=");
  const appends = word[at - 1] === "+";
  return at < 0 ? [word] : [word.slice(0, at - Number(appends)), word.slice(at + 1), appends];
}

/** The parameters and special variables that the shell provides. They can be read, and not set. */
const PROVIDED =
  /^([?#@*$!]|\d+|(BASH_REMATCH|PIPESTATUS)(\[([@*]|0|[1-9]\d*)\])?|RANDOM|BASH_SOURCE|BASH_VERSION|FUNCNAME|OSTYPE)$/;

export const isProvided = (name: string): boolean => PROVIDED.test(name);

export const checkReadable = (name: string): string => (isProvided(name) ? name : checkVariable(name));

/** Refuses a name that a line may not set. */
export function checkVariable(name: string): string {
  if (SPECIAL_VARIABLE.test(name)) unsupported(name, "one of bash's special variables", VARIABLE_HINTS[name]);
  if (!IDENTIFIER.test(name)) {
    unsupported(`$${name}`, "a special parameter", "to pass it on as text, use single quotes");
  }
  return name;
}

const UNSUPPORTED_BUILT_INS = new Map(
  Object.entries({
    exec: "write the command itself",
    "declare typeset readonly": "use name=value",
    "pushd popd dirs": "use (cd folder && command)",
    let: "use (( expression ))",
    "mapfile readarray": "use a while read loop",
    fg: "use wait",
    "bg suspend trap getopts shopt ulimit umask": "",
    "bind caller compgen complete compopt enable fc help history logout times": "",
  }).flatMap(([names, hint]) => names.split(" ").map((name) => [name, hint])),
);

export function checkCommandName(name: string): void {
  const hint = UNSUPPORTED_BUILT_INS.get(name);
  if (hint !== undefined) unsupported(name, "a bash built-in", hint);
}

export const isUnsupportedBuiltIn = (name: string): boolean => UNSUPPORTED_BUILT_INS.has(name);

export const KEYWORD =
  /^(if|then|else|elif|fi|case|esac|for|select|while|until|do|done|in|function|time|coproc|[{}!]|\[\[|\]\])$/;
