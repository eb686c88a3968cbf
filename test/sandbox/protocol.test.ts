// The host against a stand-in for the helper, which says what a real one never would.
import { expect } from "bun:test";
import { existsSync } from "node:fs";

import { Supervisor } from "../../src/sandbox/host/supervisor.js";
import { planFor } from "../../src/sandbox/plan.js";
import { tree } from "../policy/tree.js";
import { rejection, REPO, scratch, testWith } from "../support.js";

const it = testWith("Linux", process.platform === "linux");

/** `onTask` is source that runs at each task. It has `say` and `ask`, and can `end` the task with an output. */
async function performWith(onTask, { root, policy } = tree()) {
  const script = `${scratch({
    "helper.ts": `import { writeSync } from "node:fs";
      import { Host } from "${REPO}/src/sandbox/helper/host.ts";
      const result = { exitCode: 0, truncated: false, durationMs: 1 };
      const host = new Host(async ({ type, id }) => {
        const say = (message, body) => host.tell(message, body);
        const ask = async (message) => (await host.ask(message)).value;
        const end = (text, changes) =>
          say({ type: "end", id, outcome: { result: { ...result, ...changes }, stdoutBytes: text.length } }, Buffer.from(text));
        if (type === "task") { ${onTask} } else say({ type: "pong" });
      });`,
  })}/helper.ts`;
  const supervisor = new Supervisor({
    policy: policy(),
    plan: planFor(policy()),
    confine(_, stdio) {
      const child = Bun.spawn([process.execPath, script], { stdio });
      const end = () => (child.kill("SIGKILL"), child.exited);
      return { child, setup: {}, guard: (_, options, run) => run(options), isStale: () => false, end };
    },
    close() {},
  });
  return supervisor
    .perform({ kind: "spawn" }, { cmd: "true", cwd: root, maxOutputBytes: 1000, timeoutMs: 100 })
    .finally(() => supervisor.close());
}

it("a sound answer is taken", async () => expect((await performWith('end("hi")')).stdout).toBe("hi"));

for (const [kind, onTask] of Object.entries({
  "text that is no frame": 'writeSync(0, "nonsense, and more of it")',
  "a result of the wrong shape": 'end("", { exitCode: "0" })',
  "a result past the cap": 'end("x".repeat(100_000))',
  "a message of no known type": 'say({ type: "constructor" })',
  "a call to a function that it was not given": 'say({ type: "onOutput", id, ticket: 1, stream: "stdout" })',
  "signs of life but no result": "",
})) {
  it(`a helper that sends ${kind} is ended`, async () => {
    const { name, message } = await rejection(performWith(onTask));
    expect(name).toBe("SandboxError");
    expect(message).toContain(onTask ? "broke the protocol" : "stopped answering");
  });
}

it("the host starts and opens nothing that nobody approved", async () => {
  const made = tree();
  const cwd = JSON.stringify(made.root);
  const { stdout } = await performWith(
    `end(JSON.stringify([
      await ask({ type: "start", asked: { argv: ["touch", "marker"], cwd: ${cwd}, env: {} }, positions: [] }),
      await ask({ type: "open", operator: ">", file: "marker", cwd: ${cwd} }),
      await ask({ type: "open", operator: "<", file: "leak", cwd: ${cwd} }),
      await ask({ type: "saveGitConfig", gitDir: ${cwd}, before: "", after: "" }),
    ]))`,
    made,
  );
  expect(stdout).toMatch(/nobody approved.*EACCES.*EACCES.*not a repository/);
  expect(existsSync(`${made.root}/marker`)).toBe(false);
});
