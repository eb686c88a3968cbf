// What outlives a reload. It is in localStorage, because the link that a restarted server prints opens a new tab.

/** Undefined too where the browser's settings forbid storage. */
export function recall(key: string): unknown {
  try {
    return JSON.parse(localStorage.getItem(`safespawn:${key}`) ?? "");
  } catch {
    return undefined;
  }
}

/** Says whether the value was stored. One that is too large still replaces the old one, which would mislead. */
export function remember(key: string, value: unknown): boolean {
  try {
    localStorage.removeItem(`safespawn:${key}`);
    localStorage.setItem(`safespawn:${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
