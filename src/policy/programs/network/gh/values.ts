import type { Review } from "../../../entry.js";

/** A variable as gh would have it in the user's shell, since it is handed those of its login. */
export const variableOf = ({ changes }: Review, name: string): string | undefined =>
  (Object.hasOwn(changes, name) ? changes : process.env)[name];

/** An option's values as gh reads them: in `-R=x`, the sign is not part of the value. */
export function valuesOf({ command, argv }: Review, name: string): string[] {
  return command.options.flatMap(({ spec, spelling, value, index }) => {
    if (!spec?.names.includes(name) || value === undefined) return [];
    const isAttached = !spelling.startsWith("--") && argv[index]!.endsWith(spelling[1] + value);
    return isAttached ? value.replace(/^=(?=.)/s, "") : value;
  });
}
