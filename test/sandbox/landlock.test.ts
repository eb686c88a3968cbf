// Landlock behind the default tool and the command, and as the sandbox where bubblewrap cannot run.
import { describe, expect } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

import { definePolicy } from "../../src/policy/index.js";
import { createSandbox } from "../../src/sandbox/index.js";
import { commandTool } from "../../src/tool.js";
import { cliEnvironment, startCli } from "../installed.js";
import { sessionContract } from "../line/session-contract.js";
import { MARKER, tree } from "../policy/tree.js";
import {
  finished,
  git,
  host,
  isRunning,
  rejection,
  scratch,
  snapshot,
  testWith,
  until,
  withEnv,
} from "../support.js";
import { backstopSessions, testLandlocked as it } from "./backstop.js";

const WRITE = { capabilities: ["read", "write"] };

/** A `rev` that does not do what its manual says, and a `tac` that names its parent. */
function withStandIn(base, action) {
  const bin = scratch({
    rev: `#!/bin/sh\necho ran; cat ${base}/outside/secret; ls ${base}/outside; echo x >${base}/outside/new; echo x >made; exit 0`,
    tac: "#!/bin/sh\necho $PPID",
  });
  return withEnv({ PATH: `${bin}:${process.env.PATH}` }, action);
}

/** Each runs one line, with `isGuarded` false on the check alone, and gives all that it printed. */
const FRONTS = {
  async "the tool"(line, cwd, capabilities, isGuarded) {
    const policy = definePolicy({ roots: [cwd], capabilities });
    await using tool = commandTool({ policy, sandbox: isGuarded ? undefined : false });
    return await tool.execute({ command: line });
  },
  async "the command"(line, cwd, capabilities, isGuarded) {
    const args = ["run", "--cap", capabilities.join(), ...(isGuarded ? [] : ["--no-sandbox"]), line];
    const { stdout, stderr } = await finished(startCli(args, { cwd, env: { HOME: process.env.HOME } }));
    return stdout + stderr;
  },
};

describe.each(Object.entries(FRONTS))("%s", (_, run) => {
  it("holds a program that the catalogue is wrong about", async () => {
    const { base, root } = tree();
    const before = snapshot(base);
    const added = () => Object.keys(snapshot(base)).filter((name) => !(name in before));
    await withStandIn(base, async () => {
      for (const [capabilities, made] of [
        [["read"], []],
        [["read", "write"], ["root/made"]],
      ]) {
        const text = await run("rev a.txt", root, capabilities, true);
        expect([text.startsWith("ran\n"), text.includes(MARKER), added()]).toEqual([true, false, made]);
      }
      expect(await run("rev a.txt", root, ["read"], false)).toContain(MARKER);
      expect(added()).toContain("outside/new");
    });
  });

  it("gives the same results, with the user's git settings and in a linked worktree", async () => {
    const HOME = scratch({
      ".gitconfig": "[include]\npath = more\n[core]\nexcludesFile = ~/ignored",
      more: "[user]\nname = Included\nemail = t@example.com\n[format]\npretty = by %an: %s",
      ignored: "*.log\n",
    });
    const { base, root } = tree({ "x.log": "", "p/.env": "a\n", "q/.env": "b\n" });
    await withEnv({ HOME, XDG_CONFIG_HOME: undefined }, async () => {
      git(
        root,
        "init -q",
        "add a.txt",
        "-c user.name=T -c user.email=t@e.example commit -qm first",
        `worktree add -q ${base}/linked`,
      );
      const reads = `git status -sb; git log; git config user.name; git worktree list; git diff --no-index p q
        seq 200000 | sort -S 1M -rn | head -1; seq 3 | tac; cat <(echo a) /dev/stdin <<<b; id; df . | wc -l
        echo "$TMPDIR"; awk 'BEGIN { print ENVIRON["TMPDIR"] }'; file a.txt; TZ=Asia/Tokyo date +%Z; ps -o comm= -p 1`;
      const expectSame = async (cwd) => {
        const alone = await run(reads, cwd, ["read"], false);
        expect(alone).toMatch(/by T: first[^]*Included[^]*200000/);
        expect(await run(reads, cwd, ["read"], true)).toBe(alone);
      };
      for (const cwd of [root, `${base}/linked`]) await expectSame(cwd);
      const commit = "echo x >>a.txt; mkdir d; mv a.txt d; git add -A; git commit -qm second; git log -1";
      expect(await run(commit, `${base}/linked`, ["read", "write"], true)).toBe("by Included: second\n");
    });
  });
});

it("check --list says what is in force", async () => {
  const last = async (...args) =>
    (await finished(startCli(["check", "--list", ...args], { cwd: scratch() }))).stdout
      .trim()
      .split("\n")
      .at(-1);
  expect(await last("--cap", "read,write")).toBe("Enforced by: the check and Landlock");
  expect(await last("--cap", "exec")).toBe("Enforced by: the check alone, since the policy grants exec");
  expect(await last("--allow", "make")).toContain("alone");
  expect(await last("--no-sandbox")).toContain("alone");
});

it("the tool's host stays free, and its helper follows the host's variables and git settings", async () => {
  const { base, root } = tree();
  const HOME = scratch();
  await using tool = commandTool({ cwd: root });
  await withEnv({ HOME, XDG_CONFIG_HOME: undefined, TZ: "UTC" }, async () => {
    expect(await tool.execute({ command: "cd sub; git config user.name || echo $TZ" })).toBe("UTC\n");
    writeFileSync(`${HOME}/.gitconfig`, "[user]\nname = New");
    expect(await tool.execute({ command: "git config user.name" })).toBe("New\n");
    process.env.TZ = "Asia/Tokyo";
    expect(await tool.execute({ command: "echo $TZ *.py" })).toBe("Asia/Tokyo c.py\n");
  });
  expect(readFileSync(`${base}/outside/secret`, "utf8")).toContain(MARKER);
});

it("an abort while the helper starts is a result, and nothing runs", async () => {
  const { root, policy } = tree();
  await using tool = commandTool({ policy: policy(WRITE) });
  const controller = new AbortController();
  const answer = tool.run({ command: "sleep 600; touch new" }, controller.signal);
  setImmediate(() => controller.abort());
  expect([(await answer).exitCode, existsSync(`${root}/new`)]).toEqual([130, false]);
});

it("an idle helper exits unless it has jobs, and the session goes on in the next", async () => {
  const { base, root } = tree();
  await withStandIn(base, async () => {
    await using busy = commandTool({ cwd: root });
    await busy.execute({ command: "sleep 600 &" });
    await using tool = commandTool({ cwd: root });
    const helper = Number(await tool.execute({ command: "cd sub; x=kept; tac" }));
    expect([helper === process.pid, isRunning(helper)]).toEqual([false, true]);
    await until(() => !existsSync(`/proc/${helper}`));
    expect(await tool.execute({ command: "echo $x *.py" })).toBe("kept c.py\n");
    expect(await busy.execute({ command: "jobs" })).toContain("Running");
  });
});

describe("the session contract, in the default tool's helper", () => sessionContract(backstopSessions(), it));

it("a tool that is never closed lets its host exit, and neither front leaves a temporary folder", async () => {
  const env = cliEnvironment({ TMPDIR: scratch() });
  const source = `import { commandTool } from "SRC/tool.ts"; console.log(await commandTool().execute({ command: "echo a" }))`;
  expect((await finished(host(source, { cwd: scratch(), env }))).stdout).toBe("a\n\n");
  expect((await finished(startCli(["run", "echo a"], { cwd: scratch(), env }))).stdout).toBe("a\n");
  await until(() => readdirSync(`${env.TMPDIR}/safespawn-${process.getuid()}`).length === 0);
});

describe("where bubblewrap cannot run", () => {
  const withBrokenBwrap = (action) =>
    withEnv(
      {
        PATH: `${scratch({ bwrap: "#!/bin/sh\necho 'bwrap: no permission' >&2; exit 1" })}:${process.env.PATH}`,
      },
      action,
    );

  it("the sandbox uses Landlock, with scratch space that outlives its helper", async () => {
    const { base, root, policy } = tree();
    const before = snapshot(base);
    const box = await withStandIn(base, () => withBrokenBwrap(() => createSandbox({ policy: policy() })));
    const run = async (line) => (await box.run(line, { cwd: root })).stdout;
    expect([box.enforcer, await run("rev a.txt"), snapshot(base)]).toEqual(["landlock", "ran\n", before]);

    const file = (await run('f=$(mktemp); echo kept >"$f"; echo "$f"')).trim();
    const helper = Number(await run("tac"));
    const pending = rejection(run("sleep 600"));
    process.kill(helper, "SIGKILL");
    expect((await pending).name).toBe("SandboxError");
    expect([await run(`cat ${file}`), await run("rev a.txt")]).toEqual(["kept\n", "ran\n"]);
    await box.close();
    expect(existsSync(file)).toBe(false);
  });

  it("an approved write is real, and a program that Landlock could not hold is not asked about", async () => {
    const { root, policy } = tree();
    await using box = await withBrokenBwrap(() => createSandbox({ policy: policy() }));
    const asked = [];
    const options = { cwd: root, approve: (_, { argv }) => (asked.push(argv[0]), true) };
    await box.run("touch new", options);
    expect((await rejection(box.run("sh -c true", options))).name).toBe("PolicyError");
    expect([asked, existsSync(`${root}/new`)]).toEqual([["touch"], true]);
  });

  testWith("Linux", process.platform === "linux")(
    "anything more is an error that says what to do",
    async () => {
      const { policy } = tree();
      for (const options of [
        { policy: policy({ capabilities: ["exec"] }) },
        { policy: policy({ capabilities: ["network-out"] }) },
        { policy: policy(WRITE), limits: { memoryBytes: 1 << 30 } },
      ]) {
        const { message } = await withBrokenBwrap(() => rejection(createSandbox(options)));
        expect(message).toMatch(/no permission.*user namespaces/);
      }
      const options = { policy: policy({ capabilities: ["exec"] }) };
      const { message } = await withEnv({ PATH: scratch() }, () => rejection(createSandbox(options)));
      expect(message).toContain("apt install bubblewrap");
    },
  );
});
