// The one checker of what comes from outside the type system: options, config files and the sandbox's messages.

/** What is wrong with a value. `place` leads from the value to the faulty part, as in `.deny[0]`. */
export interface Flaw {
  place: string;
  problem: string;
}

/** Finds the first flaw in a value that should be a `Type`. `type` exists only for the compiler. */
export type Shape<Type> = ((value: unknown) => Flaw | undefined) & { readonly type?: Type };

type RequiredShape<Type> = Shape<Type> & { readonly isRequired: true };

/** A shape for every field of `Type`, so that a new field fails to compile until it is checked. */
export type Fields<Type> = {
  readonly [Key in keyof Type]-?: undefined extends Type[Key] ? Shape<Type[Key]> : RequiredShape<Type[Key]>;
};

export const flaw = (problem: string): Flaw => ({ place: "", problem });

const within = (step: string, { place, problem }: Flaw): Flaw => ({ place: step + place, problem });

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === "[object Object]";

/** Its message never quotes the value, which may be a secret. */
export const shape =
  <Type>(expected: string, accepts: (value: unknown) => boolean): Shape<Type> =>
  (value) =>
    accepts(value) ? undefined : flaw(`must be ${expected}`);

export const fits = <Type>(value: unknown, expected: Shape<Type>): value is Type => !expected(value);

export const required = <Type>(field: Shape<Type>): RequiredShape<Type> =>
  Object.assign((value: unknown) => field(value), { isRequired: true as const });

export const oneOf = <const Choice>(choices: readonly Choice[]): Shape<Choice> =>
  shape(`one of ${choices.join(" ")}`, (value) => choices.includes(value as Choice));

export const listOf =
  <Item>(item: Shape<Item>): Shape<Item[]> =>
  (value) => {
    if (!Array.isArray(value)) return flaw("must be a list");
    // Unlike `forEach`, counting visits the holes of a sparse array.
    for (let index = 0; index < value.length; index++) {
      const found = item(value[index]);
      if (found) return within(`[${index}]`, found);
    }
    return undefined;
  };

/** An object with any keys of one kind. A value of undefined counts as absent. */
export const recordOf =
  <Item>(key: Shape<string>, item: Shape<Item>): Shape<Record<string, Item>> =>
  (value) => {
    if (!isRecord(value)) return flaw("must be an object");
    for (const name in value) {
      const wrongKey = key(name);
      const found = wrongKey
        ? flaw(`is a key that ${wrongKey.problem}`)
        : value[name] !== undefined && item(value[name]);
      if (found) return within(`.${name}`, found);
    }
    return undefined;
  };

/** An object with these fields and no others: a misspelt guard, such as `allowlist`, would be silently off. */
export function objectOf<Type>(fields: Fields<Type>): Shape<Type> {
  const shapes = new Map<string, Shape<unknown>>(Object.entries(fields));
  const needed = [...shapes.keys()].filter((name) => "isRequired" in shapes.get(name)!);
  return (value) => {
    if (!isRecord(value)) return flaw("must be an object");
    for (const name in value) {
      const field = shapes.get(name);
      const found = field
        ? value[name] !== undefined && field(value[name])
        : flaw(`is not a known key; the keys there are ${[...shapes.keys()].join(", ")}`);
      if (found) return within(`.${name}`, found);
    }
    const missing = needed.find((name) => value[name] === undefined);
    return missing === undefined ? undefined : within(`.${missing}`, flaw("is required"));
  };
}

/** Throws a `TypeError` that names the faulty part of `value`, which the message calls `whole`. */
export function assertShape<Type>(
  value: unknown,
  expected: Shape<Type>,
  whole: string,
): asserts value is Type {
  const found = expected(value);
  if (!found) return;
  const place = found.place.replace(/^\./, "");
  throw new TypeError(place ? `${whole}: ${place} ${found.problem}` : `${whole} ${found.problem}`);
}

export const STRING = shape<string>("a string", (value) => typeof value === "string");
export const FLAG = shape<boolean>("true or false", (value) => typeof value === "boolean");
