import { sleep } from "bun";

import { WINDOWS } from "./find.js";
import { isGroupGone } from "./libc.js";

/** How long a process has between TERM and KILL. */
export const GRACE_MS = 250;
const REAP_MS = 50;

/** False when no process is left. Windows has no groups, so there it reaches the child alone. */
export function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(WINDOWS ? leader : -leader, signal);
  } catch {
    return false;
  }
}

export async function endGroup(leader: number): Promise<void> {
  if (isGroupGone(leader) || !signalGroup(leader, "SIGTERM") || (await isGoneWithin(leader, GRACE_MS))) {
    return;
  }
  signalGroup(leader, "SIGKILL");
  // Bounded, because a container with no init never reaps orphans.
  await isGoneWithin(leader, REAP_MS);
}

async function isGoneWithin(leader: number, ms: number): Promise<boolean> {
  const deadline = performance.now() + ms;
  while (performance.now() < deadline) {
    await sleep(2);
    if (!signalGroup(leader, 0)) return true;
  }
  return false;
}
