// The kernel treats root differently, so a run as root repeats the tests of the walls as nobody.
import { expect, test } from "bun:test";
import { chmodSync, cpSync, mkdtempSync, rmSync } from "node:fs";

import { finished, REPO, testSandboxed } from "../support.js";

const FILES = ["protected", "hidden", "view", "limits", "network"].map(
  (name) => `test/sandbox/${name}.test.ts`,
);

(process.getuid?.() === 0 ? testSandboxed : test.skip)(
  "the walls hold for an ordinary user",
  async () => {
    // Bun and the checkout may lie where only root can go.
    const copy = mkdtempSync("/tmp/safespawn-user-");
    try {
      chmodSync(copy, 0o755);
      for (const name of ["src", "test", "package.json", "bunfig.toml", "node_modules/unbash"]) {
        cpSync(`${REPO}/${name}`, `${copy}/${name}`, { recursive: true, dereference: true });
      }
      cpSync(process.execPath, `${copy}/bin/bun`);
      const asNobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
      const env = { PATH: `${copy}/bin:/usr/bin:/bin`, HOME: "/nonexistent", CI: "true" };
      const argv = [...asNobody, `${copy}/bin/bun`, "test", "--timeout", "60000", ...FILES];
      const { exitCode, stderr } = await finished(Bun.spawn(argv, { cwd: copy, env, stderr: "pipe" }));
      expect(exitCode, stderr.replace(/^\(pass\).*\n/gm, "")).toBe(0);
      expect(stderr).toContain("(pass) processes are bounded");
    } finally {
      rmSync(copy, { recursive: true });
    }
  },
  300_000,
);
