// A command's flags as clients see them: Bashful's schema, and the page's form. Forbidden flags are in neither.
import { withoutDashes } from "../policy/internal.js";
import type { Endpoint, KeyedFlag } from "./endpoint.js";
import type { Guard } from "./guard.js";
import type { Form } from "./protocol.js";

type Schema = Record<string, { shortFlag?: string; longFlag: string; type: string; description: string }>;

const allowedFlags = ({ words, flags }: Endpoint, guard: Guard): [string, KeyedFlag][] =>
  [...flags].filter(([, { spellings }]) => !guard.forbidsFlag(words, spellings.map(withoutDashes)));

export function schemaOf(endpoint: Endpoint, guard: Guard): Schema {
  const entries = allowedFlags(endpoint, guard).map(([key, flag]) => {
    const { spelling, spellings, placeholder = "boolean", description } = flag;
    const shortFlag = [spelling, ...spellings].find((each) => each.length === 2);
    return [key, { ...(shortFlag && { shortFlag }), longFlag: spelling, type: placeholder, description }];
  });
  return Object.fromEntries(entries);
}

/** Unlike the schema, it has each flag once, under its first long name. */
export function formOf(endpoint: Endpoint, guard: Guard): Form {
  const aliases = Map.groupBy(allowedFlags(endpoint, guard), ([, { spellings }]) => spellings.join());
  const flags = Array.from(aliases.values(), (entries) => {
    const [key, flag] = entries.find(([name]) => name.length > 1) ?? entries[0]!;
    const { spellings, placeholder, isOptional, description } = flag;
    return { key, spellings, placeholder, isOptional, description };
  });
  return { usage: endpoint.usage.text, cwd: guard.cwd, flags };
}
