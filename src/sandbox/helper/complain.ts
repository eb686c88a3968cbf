import type { Channel } from "../../core/launch.js";

/** Adds a line of our own to a command's stderr. */
export async function complain(stderr: Channel, problem: string): Promise<void> {
  const text = `safespawn: ${problem}\n`;
  if (typeof stderr === "function") await stderr(Buffer.from(text));
  else if (typeof stderr === "number") await Bun.write(Bun.file(stderr), text).catch(() => {});
}
