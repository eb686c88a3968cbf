import { Scanner } from "./scanner.js";

const IGNORED = /[ \t\r]+|\\\n|#[^\n]*/y;
const STRING = /"(\\[^\n]|[^"\\\n])*"/y;
/** Only plain brackets may hold a slash: an awk that ends the pattern there finds it broken, and runs nothing. */
const REGEX =
  /\/(\\[^\n]|\[(?!\^\])[^[\]\\\n/]*\/[^[\]\\\n]*\]|\[(\^\]|\]|\^(?!\])|(?![\]^]))(\[:\w+:\]|\[(?![:.=])|\\[^\n]|[^[\]/\\\n])*\]|[^[/\\\n])*\//y;
/** Awks differ on where `0x1fsystem` ends, so a number may not touch a name. */
const NUMBER = /(\d+\.?\d*|\.\d+)(e[+-]?\d+)?(?![\w.])|0x[\da-f]+(?![\w.])/iy;
const NAME = /[a-z_]\w*/iy;
const PUNCTUATION = /\|\||\+\+|--|[-+*/%^!<>=~?:,;&$()[\]{}\n]/y;
const TO_STANDARD_STREAM = />>?[ \t]*"\/dev\/std(out|err)"(?=[ \t]*([;}\n]|$))/y;

/** These run programs, or change which files are read. */
const UNSAFE_NAME = /^(system|ARGV|ARGC|SYMTAB|FUNCTAB|extension|bindtextdomain)$/;
const KEYWORD = /^(BEGIN|END|print|printf|return|do|else|in|case|exit|if|while|for|switch|delete)$/;
/** After these, one awk reads a slash as division and another as a pattern. */
const AMBIGUOUS = /^(\+\+|--|length|getline|next|nextfile|break|continue)$/;

/** Gives the text from the first thing in an awk program that could write, read another file or run a command. */
export function unsafeInAwk(program: string): string | undefined {
  // gawk's time functions open whatever file `ENVIRON["TZ"]` is set to.
  if (/\b(strftime|mktime)\b/.test(program) && program.includes("ENVIRON")) {
    return program.slice(program.indexOf("ENVIRON"));
  }
  const scanner = new Scanner(program);
  /** The token before each parenthesis that is still open. */
  const open: string[] = [];
  let previous = "";
  let slashMeans: "regex" | "division" | "either" = "regex";
  let printDepth: number | undefined;
  let isAfterGetline = false;

  while (!scanner.isDone) {
    if (scanner.take(IGNORED)) continue;
    const isRedirectPossible = printDepth !== undefined && open.length <= printDepth;
    if (isRedirectPossible && scanner.take(TO_STANDARD_STREAM)) continue;

    const { rest } = scanner;
    const isSlash = rest.startsWith("/");
    if (isSlash && slashMeans === "either") return rest;
    const value: string | undefined =
      isSlash && slashMeans === "regex"
        ? scanner.take(REGEX)
        : (scanner.take(STRING) ?? scanner.take(NUMBER));
    const name: string | undefined = value ? undefined : scanner.take(NAME);
    const token: string | undefined =
      value ?? name ?? (isSlash && slashMeans === "regex" ? undefined : scanner.take(PUNCTUATION));
    if (token === undefined || UNSAFE_NAME.test(token)) return rest;
    if ((token === ">" && isRedirectPossible) || (token === "<" && isAfterGetline)) return rest;
    // gawk may read `/=` as the start of a pattern.
    if (token === "/" && rest[1] === "=" && /^\/=.*\//.test(rest)) return rest;

    const endsStatement = token === ";" || token === "}" || (token === "\n" && slashMeans !== "regex");
    if (endsStatement) [printDepth, isAfterGetline] = [undefined, false];
    if (token === "print" || token === "printf") printDepth = open.length;
    if (token === "getline") isAfterGetline = true;
    if (token === "(") open.push(previous);

    const endsCondition: boolean = token === ")" && /^(if|while|for|switch)$/.test(open.pop() ?? "if");
    const isOperand: boolean =
      value !== undefined || token === ")" || token === "]" || (name !== undefined && !KEYWORD.test(name));
    slashMeans = endsCondition || AMBIGUOUS.test(token) ? "either" : isOperand ? "division" : "regex";
    if (token !== "\n") previous = token;
  }
  return undefined;
}
