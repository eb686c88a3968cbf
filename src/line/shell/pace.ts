// Built-ins run on the host's own thread. Here they take turns with the host, and wait without blocking it.
import type { Job } from "../../core/job.js";
import { nextTurn, Sleeper } from "../../core/timers.js";

/** How long all lines and jobs together may keep the event loop to themselves. */
const TIME_SLICE_MS = 4;
/** Under fake timers the clock stands still, so a slice is a count of steps. */
const STEPS_IN_FROZEN_SLICE = 256;
/** A job's stop is noticed this soon. */
const POLL_MS = 10;

let sliceStart = 0;
let frozenSteps = 0;
const detached = new WeakSet<Job>();

/** From now on, a background job does not keep the host alive. */
export function detach(job: Job): void {
  detached.add(job);
  job.unref();
}

export function startSlice(): void {
  sliceStart = performance.now();
  frozenSteps = 0;
}

export function isSliceOver(): boolean {
  const elapsed = performance.now() - sliceStart;
  return elapsed === 0 ? ++frozenSteps > STEPS_IN_FROZEN_SLICE : elapsed > TIME_SLICE_MS || elapsed < 0;
}

/** With no `ms`, it lasts for one turn of the event loop. */
export function nap(job: Job, ms = 0): Promise<void> {
  if (ms === 0 && !detached.has(job)) return nextTurn();
  return sleeperFor(job).sleep(ms);
}

/** The next turn, for the jobs that keep the host alive and for those that do not. */
const turns = new Map<boolean, Promise<void>>();

/** All that wait here share the next slice, so that a hundred busy jobs stall the host no longer than one. */
export function nextSlice(job: Job): Promise<void> {
  const kind = detached.has(job);
  const begin = (): void => {
    turns.delete(kind);
    startSlice();
  };
  if (!turns.has(kind)) turns.set(kind, nap(job).then(begin));
  return turns.get(kind)!;
}

/** Waits for something outside `job`, until that is stopped. Gives up after `ms`. */
export async function waitFor(job: Job, event: Promise<unknown>, ms = Infinity): Promise<void> {
  const sleeper = sleeperFor(job);
  let hasHappened = false;
  void event.then(() => {
    hasHappened = true;
    sleeper.wake();
  });
  for (let left = ms; left > 0; left -= POLL_MS) {
    if (detached.has(job)) sleeper.unref();
    await sleeper.sleep(POLL_MS);
    if (hasHappened) return;
    job.throwIfStopped();
  }
}

function sleeperFor(job: Job): Sleeper {
  const sleeper = new Sleeper();
  if (detached.has(job)) sleeper.unref();
  return sleeper;
}
