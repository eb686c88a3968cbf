import type * as Bash from "unbash";

import { checkCommandName } from "../names.js";
import { unsupported } from "../refusals.js";
import type { Context } from "./context.js";
import { lowerRedirect } from "./redirects.js";
import { type Assignment, literal, quotedText, type Simple, type Word } from "./tree.js";
import { hasBraces, lowerArgument, lowerWord } from "./words.js";

export function lowerSimple(context: Context, { name, prefix, args, redirects }: Bash.Command): Simple {
  const words = name ? lowerArgument(context, name) : [];
  checkCommandName(literal(words[0]) ?? "");
  for (const arg of args) {
    if (arg.type === "Assignment") words.push(lowerDeclaration(context, arg));
    else for (const word of lowerArgument(context, arg)) words.push(word);
  }
  const assignments = prefix.flatMap((each) =>
    each.type === "Assignment" ? [lowerAssignment(context, each)] : [],
  );
  return {
    type: "simple",
    assignments,
    words,
    redirects: redirects.flatMap((each) => lowerRedirect(context, each)),
  };
}

function lowerAssignment(
  context: Context,
  { text, name, value, index, append }: Bash.Assignment,
): Assignment {
  if (index || value.type === "ArrayValue") {
    return unsupported(text, "an array", "use a for loop over words");
  }
  context.assigns(name);
  return { name, value: lowerWord(context, value, "value"), appends: Boolean(append) };
}

/** An argument of `export` or `local` is one word, neither split nor matched against files. */
function lowerDeclaration(context: Context, declaration: Bash.Assignment): Word {
  const { name, value, appends } = lowerAssignment(context, declaration);
  if (hasBraces(value)) {
    unsupported(declaration.text, "a declaration with unquoted braces", "quote the value");
  }
  return [
    quotedText(`${name}${appends ? "+" : ""}=`),
    ...value.map((piece) => ("quoted" in piece ? { ...piece, quoted: true } : piece)),
  ];
}
