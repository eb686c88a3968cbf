import { afterAll, afterEach, beforeAll, spyOn } from "bun:test";
import dns from "node:dns/promises";

import { definePolicy } from "../../src/policy/index.js";
import { createSandbox } from "../../src/sandbox/index.js";
import { git, scratch, testSandboxed, testWith } from "../support.js";

export const SECRET = "s3cret-marker";
export const AS_USER = "-c user.name=T -c user.email=t@example.com";

/** Call it once in a test file. It gives a maker of sandboxes that close after each test. */
export function sandboxes() {
  const open = [];
  afterEach(() => Promise.all(open.splice(0).map((box) => box.close())));
  return async (root, { capabilities = ["read", "write", "exec"], config, policy, ...options } = {}) => {
    policy ??= definePolicy({ capabilities, roots: [root], ...config });
    const box = await createSandbox({ policy, ...options });
    open.push(box);
    return {
      box,
      run: (line, more) => box.run(line, { cwd: root, timeoutMs: 50_000, ...more }),
      /** No argv check sees into a script, so only the kernel stands in its way. */
      sh: (script, more) =>
        box.spawn({ cmd: "sh", args: ["-c", script], cwd: root, timeoutMs: 50_000, ...more }),
    };
  };
}

/** A repository in which `files` are committed. */
export function repository(files = { "a.txt": "a\n" }) {
  const root = scratch(files);
  git(root, "init -q -b main", "add -f .", `${AS_USER} commit -qm first`);
  return root;
}

/** Call it once in a test file. Every name then resolves to this machine, and the host has no proxy of its own. */
export function resolveLocally() {
  const proxies = Object.entries(process.env).filter(([name]) => /_proxy$/i.test(name));
  let lookup;
  beforeAll(() => {
    for (const [name] of proxies) delete process.env[name];
    lookup = spyOn(dns, "lookup").mockImplementation(async (name) => {
      if (name.endsWith(".outside.test")) throw new Error("known only to the host's proxy");
      return [{ address: "127.0.0.1", family: 4 }];
    });
  });
  afterAll(() => {
    lookup.mockRestore();
    for (const [name, value] of proxies) process.env[name] = value;
  });
}

export const serve = (options) =>
  Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("", { status: 404 }), ...options });

/** For a test that needs these programs inside a sandbox. */
export function testSandboxedWith(...programs) {
  const missing = programs.find((program) => !Bun.which(program));
  return missing ? testWith(missing) : testSandboxed;
}
