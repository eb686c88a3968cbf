// What `safespawn serve` makes of its words.
import { expect, test } from "bun:test";

import { finished, firstLine, REPO, scratch } from "../support.js";

const serve = (...args) =>
  Bun.spawn([process.execPath, `${REPO}/src/cli/main.ts`, "serve", ...args], {
    cwd: scratch(),
    env: { PATH: process.env.PATH, PORT: "not a port", SAFESPAWN_TOKEN: "t" },
    stderr: "pipe",
  });

test("--port is ours even after a command, and a help with no flags gets a warning", async () => {
  const child = serve("grep", "--port", "0", "|", "sort", "--misspelt");
  try {
    const link = /http\S+/.exec(await firstLine(child.stdout))[0];
    const response = await fetch(new URL("/grep/schema", link), { headers: { authorization: "Bearer t" } });
    expect(await response.json()).toContainKey("ignore-case");
  } finally {
    child.kill();
  }
  expect(await child.stderr.text()).toBe(
    'safespawn: warning: /sort has no flags: none were found in the output of "sort --misspelt"\n',
  );
});

test.each(["x", "65536"])("--port %s is bad usage", async (port) => {
  expect(await finished(serve("grep", "--port", port))).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/port.* whole number/),
  });
});
