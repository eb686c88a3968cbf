// What every kind of session must do with jobs and scripts. `open(config, options)` gives one under that policy.
import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

import { MARKER, tree } from "../policy/tree.js";
import { rejection, until } from "../support.js";

const EXEC = { capabilities: ["read", "write", "exec"] };
/** It beats until it is ended, which shows from any process namespace. */
const BEAT = "#!/bin/sh\nwhile :; do echo >>$1; sleep 0.01; done";

export function sessionContract(open, declare = test) {
  async function setUp(config = {}, options = {}, files = {}) {
    const { root } = tree({ beat: BEAT, ...files });
    const session = await open({ roots: [root], ...config }, { cwd: root, ...options });
    const size = (name) => (existsSync(`${root}/${name}`) ? readFileSync(`${root}/${name}`).length : 0);
    return {
      root,
      session,
      out: async (line, options) => (await session.run(line, options)).stdout,
      release: () => writeFileSync(`${root}/go`, ""),
      async beats(name) {
        const before = size(name);
        await until(() => size(name) > before);
      },
      async isStill(name) {
        const before = size(name);
        await Bun.sleep(100);
        return before > 0 && size(name) === before;
      },
      /** Runs empty lines until their results have held `text`, and gives all that they held. */
      async hears(text, heard = "") {
        await until(async () => {
          if (heard.includes(text)) return true;
          const { stdout, stderr } = await session.run("");
          heard += stdout + stderr;
        });
        return heard;
      },
      [Symbol.asyncDispose]: () => session.close(),
    };
  }
  const GO = "until [ -e go ]; do sleep 0.01; done";

  declare("a job outlives its line and that line's timeout, and kill ends it", async () => {
    await using t = await setUp(EXEC);
    expect((await t.session.run("./beat one & sleep 600", { timeoutMs: 200 })).killed).toBe("timeout");
    await t.beats("one");
    expect(await t.out("jobs")).toBe("[1]+  Running                 ./beat one &\n");
    expect(await t.out("ps -o args= -p $!")).toContain("beat");
    expect(await t.out("kill $!; wait $!; echo $?; jobs; kill -0 $! 2>/dev/null || echo gone")).toBe(
      "143\ngone\n",
    );
    expect(await t.isStill("one")).toBe(true);
  });

  declare("kill reaches all of a compound job, and leaves it time to clean up", async () => {
    const slow = "#!/bin/sh\ntrap 'sleep 0.4; echo clean; exit' TERM; touch go; while :; do sleep 0.01; done";
    await using t = await setUp(EXEC, {}, { slow });
    await t.out(
      `{ ./slow | cat; echo no; } & ${GO}; rm go; kill %1; wait; true && ./slow && echo no & ${GO}`,
    );
    expect(await t.out("kill %1; wait %1; echo $?")).toBe("clean\n143\n");
    expect(await t.out("while :; do :; done & kill -9 $!; wait $!; echo $?")).toBe("137\n");
  });

  declare("a job's output and its end come once, with a later result", async () => {
    await using t = await setUp();
    expect(await t.out(`{ ${GO}; echo late; false; } & echo early`)).toBe("early\n");
    t.release();
    expect(await t.hears("Exit 1")).toMatch(/^late\n\[1\]\+ {2}Exit 1 +\{ until.*\}\n$/);
    expect(await t.session.run("wait $!")).toMatchObject({ exitCode: 1, stdout: "", stderr: "" });
  });

  declare("while a line waits, a job's output keeps its place", async () => {
    await using t = await setUp(EXEC);
    await t.out(`{ ${GO}; sleep 0.1; seq 2; } &`);
    expect(await t.session.run("echo a; touch go; wait; echo b")).toMatchObject({
      stdout: "a\n1\n2\nb\n",
      stderr: "",
    });
  });

  declare("a flood from a job stays under the cap, and hides none of a line's own output", async () => {
    await using t = await setUp(EXEC, { maxOutputBytes: 1000 });
    await t.out(`{ ${GO}; yes; } &`);
    t.release();
    let result;
    await until(async () => (result = await t.session.run("sleep 0.05; echo own")).truncated);
    expect(result.stdout).toBe(`${"y\n".repeat(498)}own\n`);
  });

  declare("a refusal stops its job alone, and is reported", async () => {
    await using t = await setUp();
    await t.out(`sleep 600 & f=leak; { ${GO}; cat $f; echo no; } &`);
    t.release();
    const heard = await t.hears("Exit 126");
    expect(heard).toMatch(/^safespawn: job 2 was stopped: "leak" leads outside/);
    expect(heard).not.toContain(MARKER);
    expect(await t.out("jobs")).toMatch(/^\[1\]\+ +Running +sleep 600 &\n$/);
  });

  declare("what a command or a subshell leaves becomes a job", async () => {
    await using t = await setUp(EXEC);
    const { stderr, leftovers } = await t.session.run(
      "sh -c 'nohup ./beat one >/dev/null 2>&1 &'; (./beat two &)",
    );
    expect([stderr, leftovers]).toEqual([expect.stringContaining("Running"), undefined]);
    await Promise.all([t.beats("one"), t.beats("two")]);
    expect(await t.out("jobs | wc -l; kill $(jobs -p); wait; jobs")).toBe("2\n");
    expect([await t.isStill("one"), await t.isStill("two")]).toEqual([true, true]);
  });

  declare("a job holds a pipe or a substitution only while it can write there", async () => {
    await using t = await setUp(EXEC);
    expect(
      await t.out("p=$(./beat one >/dev/null & echo $!); { ./beat two >log & } | cat; kill $p; echo $?"),
    ).toBe("0\n");
  });

  declare("without exec, kill reaches only the session's own jobs", async () => {
    await using t = await setUp();
    await using other = await setUp();
    const pid = (await other.out("sleep 600 & echo $!")).trim();
    for (const line of [`kill -0 ${pid}`, `p=${pid}; kill -0 -- -$p`]) {
      expect((await rejection(t.session.run(line))).code).toBe("command");
    }
    expect(await other.out(`kill ${pid}; wait ${pid}; echo $?`)).toBe("143\n");
  });

  declare("close ends every job, a disowned one too", async () => {
    await using t = await setUp(EXEC);
    await t.out("./beat one & ./beat two & disown; while :; do echo >>three; done &");
    await Promise.all(["one", "two", "three"].map(t.beats));
    await t.session.close();
    expect(await Promise.all(["one", "two", "three"].map(t.isStill))).toEqual([true, true, true]);
  });

  declare("there is a limit on jobs that run, and none on those that have ended", async () => {
    await using t = await setUp();
    expect(await t.out("for i in {1..600}; do true & wait $!; done; echo $i")).toBe("600\n");
    expect((await rejection(t.session.run("while :; do while :; do :; done & done"))).reason).toContain(
      "256 jobs",
    );
    expect(await t.out("jobs | wc -l")).toBe("256\n");
  });

  declare("a job can ask for approval after its line has ended", async () => {
    const asked = [];
    await using t = await setUp({}, { approve: (_, { argv }) => asked.push(argv.join(" ")) > 0 });
    await t.out(`f=made; { ${GO}; touch $f; } &`);
    t.release();
    await until(() => existsSync(`${t.root}/made`));
    expect(asked).toEqual(["touch made"]);
  });

  declare("functions last for the session, and each command in them is judged", async () => {
    await using t = await setUp(
      {},
      {},
      { "lib.sh": 'show() { cat "$@"; }\n[ "$ZSH_VERSION" ] && x=(a)\nn=$1' },
    );
    expect(await t.out('twice() { local n=2; "$@"; "$@"; }; source lib.sh 1 && show b.txt')).toBe("c 3\n");
    expect(await t.out("twice show b.txt; echo $n")).toBe("c 3\nc 3\n1\n");
    for (const line of [
      "show leak",
      "twice cat leak",
      "f=leak; eval cat $f",
      "f=leak; source $f",
      "f=leak; [[ -s $f ]]",
    ]) {
      expect(await rejection(t.session.run(line))).toMatchObject({ code: "path", stdout: "" });
    }
    expect((await rejection(t.session.run("unset -f show; show b.txt"))).code).toBe("command");
  });

  declare("$$ is the session's own, and no process", async () => {
    await using t = await setUp();
    const id = await t.out("echo $$");
    expect(await t.out("(echo $$)")).toBe(id);
    expect(Number(id)).toBeGreaterThan(2 ** 22);
    expect(
      new Set((await t.out("for i in {1..20}; do echo $RANDOM; done")).split("\n")).size,
    ).toBeGreaterThan(10);
  });
}
