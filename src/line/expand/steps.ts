// Expansion is written once, as generators. The check pass never has to wait, and a running line seldom does.

export type Eventually<Value> = Value | Promise<Value>;

/** Work that yields each promise that it must wait for. */
export type Steps<Result> = Generator<Promise<unknown>, Result, unknown>;

/** `yield* wait(x)` is the `await x` of steps. */
export function* wait<Value>(value: Eventually<Value>): Steps<Value> {
  return value instanceof Promise ? ((yield value) as Value) : value;
}

/** Gives the result at once, unless a step has to wait. */
export function perform<Result>(steps: Steps<Result>, input?: unknown): Eventually<Result> {
  const step = steps.next(input);
  return step.done ? step.value : step.value.then((value) => perform(steps, value));
}

/** Like a promise's `then`, but at once for a value that is there already. */
export const then = <Value, Result>(
  value: Eventually<Value>,
  next: (value: Value) => Eventually<Result>,
): Eventually<Result> => (value instanceof Promise ? value.then(next) : next(value));
