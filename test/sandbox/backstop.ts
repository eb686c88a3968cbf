import { afterAll } from "bun:test";

import { sessionOn } from "../../src/line/session.js";
import { definePolicy } from "../../src/policy/index.js";
import { backstopFor } from "../../src/sandbox/default.js";
import { landlockVersion } from "../../src/sandbox/landlock/confine.js";
import { testWith } from "../support.js";

export const testLandlocked = testWith("Landlock", landlockVersion() >= 2);

/** Gives a function that opens a session as the default tool does, for the contracts. Call it in a `describe`. */
export function backstopSessions() {
  const opened = [];
  afterAll(() => Promise.all(opened.map((backstop) => backstop.close())));
  return (config, options) => {
    const policy = definePolicy(config);
    const backstop = backstopFor(policy);
    opened.push(backstop);
    return sessionOn((...line) => backstop.runLine(...line), { ...options, policy });
  };
}
