// Children have their own session, so neither Ctrl-C nor the host's exit reaches them by itself.
import { sleepSync } from "bun";

import { signalGroup } from "./group.js";
import { isIgnored } from "./libc.js";
import { armLifelines } from "./lifeline.js";
import { nextPoll } from "./timers.js";

/** Work that is stopped when the host ends. */
export interface Dependant {
  /** The leaders of its live process groups. */
  readonly groups: Iterable<number>;
  stop(reason: "abort"): void;
}

const SIGNAL_NUMBERS = { SIGHUP: 1, SIGINT: 2, SIGTERM: 15 };
/** The host blocks for this long, so it is shorter than the usual grace. */
const EXIT_GRACE_MS = 50;

const dependants = new Set<Dependant>();
const host: NodeJS.EventEmitter = process;
let signals: string[] | undefined;

function signalsToWatch(): string[] {
  // PID 1 is never ended by a signal that it does not handle, and a listener would undo `nohup`.
  const candidates = process.pid === 1 ? { SIGINT: SIGNAL_NUMBERS.SIGINT } : SIGNAL_NUMBERS;
  return Object.entries(candidates).flatMap(([signal, number]) => (isIgnored(number) ? [] : signal));
}

export function tieToHost(dependant: Dependant): void {
  if (dependants.add(dependant).size > 1) return;
  host.on("exit", endAll).on("uncaughtExceptionMonitor", onUncaught);
  // Ours goes first so that it still sees the host's `once` listeners.
  for (const signal of (signals ??= signalsToWatch())) host.prependListener(signal, onSignal);
}

export async function untieFromHost(dependant: Dependant): Promise<void> {
  // A signal that is caught but not yet handled would vanish with our listener.
  if (dependants.size === 1) await nextPoll();
  untie(dependant);
}

function untie(dependant: Dependant): void {
  if (!dependants.delete(dependant) || dependants.size > 0) return;
  host.off("exit", endAll).off("uncaughtExceptionMonitor", onUncaught);
  for (const signal of signals!) host.off(signal, onSignal);
}

/** For Ctrl-Z, which the terminal sends to the host alone. */
export function signalChildren(signal: "SIGSTOP" | "SIGCONT"): void {
  for (const { groups } of dependants) for (const leader of groups) signalGroup(leader, signal);
}

function endAll(): void {
  const leaders = [...dependants].flatMap(({ groups }) => [...groups]);
  for (const dependant of dependants) {
    dependant.stop("abort");
    untie(dependant);
  }
  if (leaders.length > 0) sleepSync(EXIT_GRACE_MS);
  for (const leader of leaders) signalGroup(leader, "SIGKILL");
}

/** Bun puts off a fatal error's exit until a top-level `await` settles, which may be waiting on a child. */
function onUncaught(): void {
  if (host.listenerCount("uncaughtException") === 0) endAll();
}

function onSignal(signal: string): void {
  const endsHost = host.listenerCount(signal) === 1;
  if (!endsHost && signal !== "SIGINT") return stepAside(signal);
  endAll();
  // Not at once: `--watch` calls this listener just before a reload, which the signal would prevent.
  if (endsHost) queueMicrotask(() => process.kill(process.pid, signal));
}

/**
 * Lets the host's own listeners decide. Some raise the signal again only if they are the last listener, so ours
 * is removed while they run. Should they end the host that way, the lifelines end the children.
 */
function stepAside(signal: string): void {
  armLifelines();
  host.off(signal, onSignal);
  queueMicrotask(() => {
    const isMissed = dependants.size > 0 && !host.listeners(signal).includes(onSignal);
    if (isMissed) host.prependListener(signal, onSignal);
  });
}
