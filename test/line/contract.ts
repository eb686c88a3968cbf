// What every way to run a line must do. `runUnder(config)` gives a `run(line, options)` under that policy.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";

import { PolicyError } from "../../src/policy/index.js";
import { MARKER, tree } from "../policy/tree.js";
import { rejection, snapshot, testWith, withEnv } from "../support.js";
import { hasBash, PERMISSIVE, replay } from "./oracle.js";

const LINES = readFileSync(`${import.meta.dir}/lines.txt`, "utf8")
  .trim()
  .split("\n");

export function lineContract(runUnder, declare = test) {
  for (const line of LINES) {
    (hasBash ? declare : testWith("bash 5.2", false))(`as in bash: ${line.slice(0, 90)}`, async () => {
      expect(
        await replay(await runUnder(PERMISSIVE), line.replaceAll("⏎", "\n").replaceAll("→", "\t")),
      ).toBeUndefined();
    });
  }

  async function setUp(config = {}, files = {}) {
    const { base, root } = tree(files);
    const run = await runUnder({ roots: [root], ...config });
    return { base, root, run: (line, options) => run(line, { cwd: root, ...options }) };
  }
  const WRITE = { capabilities: ["read", "write"] };

  declare("if anything known is refused, nothing runs", async () => {
    const { base, run } = await setUp(WRITE);
    const before = snapshot(base);
    for (const rest of [
      "cat leak",
      "echo $(python3)",
      "echo >../x",
      "cd ..",
      "ls ../*",
      "if false; then sh; fi",
      "cat <<E\n${u:-`sh`}\nE",
      "sh &",
      "f() { sh; }",
      "eval sh",
      "[[ -f leak ]]",
      "case a in b) sh; esac",
      "source leak",
      "trap : EXIT",
      "fi",
    ]) {
      const error = await rejection(run(`touch first; ${rest}`));
      expect(error).toBeInstanceOf(PolicyError);
    }
    expect(snapshot(base)).toEqual(before);
  });

  declare("a word known only later is judged then, and the error carries the output so far", async () => {
    const { base, run } = await setUp({}, { "trap/-oout": "", "trap/in": "" });
    const before = snapshot(base);
    const late = [
      "f=-oout; sort $f",
      "cd trap; sort *",
      "$(echo touch) x",
      "echo -oout | xargs sort",
      "f=leak; cat <$f",
      "cat l*k",
      "diff -rN /dev/stdin sub <.",
      "d=away; echo $d/*",
      "d=away; cd $d",
    ];
    for (const rest of late) {
      const error = await rejection(run(`echo before; ${rest}; echo after`));
      expect(error).toMatchObject({ name: "PolicyError", stdout: "before\n" });
    }
    expect(snapshot(base)).toEqual(before);
  });

  declare("a command is judged on the files as an earlier one left them", async () => {
    const { run } = await setUp(WRITE);
    const error = await rejection(run("mv leak harmless; cat harmless"));
    expect(error.code).toBe("path");
    expect(error.stdout).not.toContain(MARKER);
  });

  declare("a refused command's redirect does not empty its file", async () => {
    const { root, run } = await setUp(WRITE);
    await rejection(run("f=leak; cat $f >a.txt"));
    await rejection(run("f=leak; cat >a.txt <$f"));
    expect(await Bun.file(`${root}/a.txt`).text()).toBe("b 2\na 1\n");
  });

  declare("a refusal in one stage stops the others", async () => {
    const { run } = await setUp();
    expect(
      (await rejection(run("f=leak; sleep 600 | cat $f | sleep 600", { timeoutMs: Infinity }))).code,
    ).toBe("path");
  });

  declare("the host's variables stay unseen", () =>
    withEnv({ HOST_SECRET: MARKER }, async () => {
      const { run } = await setUp();
      expect((await run("echo $HOST_SECRET; awk 'BEGIN {print ENVIRON[\"HOST_SECRET\"]}'")).stdout).toBe(
        "\n\n",
      );
    }),
  );

  declare(
    "one timeout covers programs, built-in loops and blocked reads, and the host keeps ticking",
    async () => {
      const { run } = await setUp();
      const lines = [
        "sleep 600 | sleep 600; echo no",
        "while :; do :; done",
        "until false; do x=$(echo); done",
        "sleep 600 | read x",
        "while :; do echo y; done | sleep 600",
        "cat <(sleep 600)",
      ];
      for (const line of lines) {
        let ticks = 0;
        const timer = setInterval(() => ticks++, 1);
        const result = await run(`echo start; ${line}`, { timeoutMs: 200 }).finally(() =>
          clearInterval(timer),
        );
        expect(result).toMatchObject({ exitCode: 124, killed: "timeout", stdout: "start\n" });
        expect(ticks).toBeGreaterThan(1);
      }
    },
  );

  declare("an abort ends the line", async () => {
    const { run } = await setUp();
    const controller = new AbortController();
    const result = await run("echo up; sleep 600; echo no", {
      signal: controller.signal,
      onOutput: () => controller.abort(),
    });
    expect(result).toMatchObject({ exitCode: 130, killed: "abort", stdout: "up\n" });
  });

  declare("one cap covers the line", async () => {
    const { run } = await setUp();
    const result = await run("echo abc; seq 3; echo xyz", { maxOutputBytes: 8, keep: "ends" });
    expect(result).toMatchObject({ stdout: "abc\n\n[... 6 bytes dropped ...]\nxyz\n", truncated: true });
  });

  declare("stdin is shared by the line's commands, and a large heredoc arrives whole", async () => {
    const { run } = await setUp();
    for (const stdin of ["1\n2\n", Buffer.from("1\n2\n"), new Blob(["1\n2\n"]).stream()]) {
      expect((await run("read a; echo $a$a; cat", { stdin })).stdout).toBe("11\n2\n");
    }
    const body = "0123456789 $ `\n".repeat(100_000);
    expect((await run(`wc -c <<'E'\n${body}E\ntrue <<'E'\n${body}E`)).stdout.trim()).toBe(`${body.length}`);
  });

  declare("past a limit, the line is refused", async () => {
    const { run } = await setUp();
    const lines = [
      "echo {1..999999999}",
      `echo ${"{a,b}".repeat(40)}`,
      "x=$(yes)",
      "x=$(printf %9999999s); for i in {1..99}; do eval v$i=\\$x; done",
      "x=a; while :; do x=$x$x; done",
      "echo $(seq 600000)",
      "printf %999999999s",
      `${"( ".repeat(100)}true${" )".repeat(100)}`,
      `echo ${"$(".repeat(5000)}${")".repeat(5000)}`,
      Array(200).fill("cat").join("|"),
      `echo ${"a".repeat(8_000_000)}`,
    ];
    for (const line of lines) expect((await rejection(run(line))).code).toBe("limit");
  });

  declare("approve lets one command through, and is asked once, before anything runs", async () => {
    const { run } = await setUp({}, { say: '#!/bin/sh\necho "$@"' });
    const asked = [];
    const approve = async ({ code }, { argv }) => (
      asked.push([code, ...argv].join(" ")),
      argv.includes("yes")
    );
    expect((await run("w=yes; ./say late $w; ./say yes", { approve })).stdout).toBe("late yes\nyes\n");
    expect(asked).toEqual(["command ./say yes", "command ./say late yes"]);
    expect((await rejection(run("echo a; ./say yes; ./say no", { approve }))).stdout).toBe("");
  });

  declare("approve cannot overrule a deny rule, and a hook cannot change the argv", async () => {
    const { run } = await setUp({ commands: { deny: ["touch"] } });
    expect((await rejection(run("touch x", { approve: () => true }))).code).toBe("command");
    expect((await rejection(run("mkdir x", { approve: () => "yes" }))).code).toBe("capability");
    const meddle = (_, { argv }) => void (argv[1] = "leak");
    expect((await run("cat b.txt", { onDecision: meddle })).stdout).toBe("c 3\n");
  });

  declare("onDecision sees every verdict", async () => {
    const { run } = await setUp();
    const seen = [];
    const onDecision = ({ allowed }, { argv }) => void seen.push(`${allowed} ${argv.join(" ")}`);
    await rejection(run("for f in a.txt leak; do wc $f 2>/dev/null; done", { onDecision }));
    await rejection(run("trap", { onDecision }));
    expect(seen).toEqual(["true wc a.txt", "true > /dev/null", "false wc leak", "false "]);
  });
}
