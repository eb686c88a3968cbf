import { describe, expect, test } from "bun:test";

import { createSession, safeRun } from "../../src/line/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { EVERYTHING, tree } from "../policy/tree.js";
import { openDescriptors, rejection, until } from "../support.js";
import { approvalContract } from "./approval-contract.js";
import { lineContract } from "./contract.js";
import { sessionContract } from "./session-contract.js";

describe("the line contract", () =>
  lineContract((config) => (line, options) => safeRun(line, { ...options, policy: definePolicy(config) })));

describe("sessions", () =>
  sessionContract((config, options) => createSession({ ...options, policy: definePolicy(config) })));

describe("approval", () =>
  approvalContract((config, options) => createSession({ ...options, policy: definePolicy(config) })));

test("a queued line rejects as soon as it is aborted, and the order of the rest holds", async () => {
  const session = createSession({ cwd: tree().root });
  const [first, second] = [new AbortController(), new AbortController()];
  const running = session.run("x=1; sleep 600", { signal: first.signal, timeoutMs: Infinity });
  const queued = session.run("x=2", { signal: second.signal });
  const last = session.run("echo $x $?");
  second.abort(new Error("no longer wanted"));
  expect((await rejection(queued)).message).toBe("no longer wanted");
  await Bun.sleep(20);
  first.abort();
  expect((await running).killed).toBe("abort");
  expect((await last).stdout).toBe("1 130\n");
});

test("a session tells when its shell exits, and not when a subshell does", async () => {
  const session = createSession({ cwd: tree().root });
  const exits = [];
  for (const line of ["false || exit 3", "(exit 3); echo exit", "e=exit; $e"]) {
    await session.run(line);
    exits.push(session.hasExited);
  }
  expect(exits).toEqual([true, false, true]);
});

test("a _stdin rule judges the text that the command will read", async () => {
  const { root, policy } = tree();
  const options = { cwd: root, policy: policy({ flags: { cat: { values: { _stdin: "^ok" } } } }) };
  const outcome = (line, stdin) =>
    safeRun(line, { ...options, stdin }).then(
      ({ stdout }) => stdout,
      ({ code }) => code,
    );
  expect(await outcome("cat", "ok")).toBe("ok");
  expect(await outcome("w=ok; cat <<<$w; { cat; } <<<ok")).toBe("ok\nok\n");
  for (const line of [
    "cat <<<no",
    "w=no; cat <<<$w",
    "read first; cat",
    "cat <(head -1) -",
    "echo ok | cat",
  ]) {
    expect(await outcome(line, "ok\nno\n")).toBe("value");
  }
});

test("a download reaches no interpreter, however late their names are known", async () => {
  const { root, policy } = tree({ "bin/curl": "#!/bin/sh\necho touch ran" });
  const options = { cwd: root, policy: policy({ capabilities: EVERYTHING }) };
  const run = (line) => safeRun(`PATH=$PWD/bin:$PATH; SH=sh; GET=curl; ${line}`, options);
  const lines = [
    "curl x | $SH",
    "$(sleep 0.05; echo curl) x | cat | sh",
    "echo $($GET x) | (sleep 0.05; sh)",
    '$SH -c "$(curl x)"',
    "$SH <(curl x)",
    "{ $SH; } < <(curl x)",
    '$SH <<<"$($GET x)"',
  ];
  for (const line of lines) expect((await rejection(run(line))).code).toBe("destructive");
  expect(await Bun.file(`${root}/ran`).exists()).toBe(false);
  expect((await run("curl x | $SH -c cat; $SH -c 'echo $0' \"$(curl x)\"")).stdout).toBe(
    "touch ran\ntouch ran\n",
  );
});

test("both passes read the options of cd alike", async () => {
  const { root } = tree({ "sub/deep/x": "", link: "-> sub/deep" });
  for (const line of ["cd -LP link/../..", "o=-LP; cd $o link/../.."]) {
    expect((await safeRun(`${line}; pwd`, { cwd: root })).stdout).toBe(`${root}\n`);
  }
  for (const line of ["cd -PL link/../..", "o=-PL; cd $o link/../.."]) {
    expect((await rejection(safeRun(line, { cwd: root }))).code).toBe("path");
  }
});

test("the default policy is read-only inside cwd", async () => {
  const { root } = tree();
  expect((await safeRun("cat b.txt", { cwd: root })).stdout).toBe("c 3\n");
  expect((await rejection(safeRun("cat ../b.txt", { cwd: `${root}/sub` }))).code).toBe("path");
  expect((await rejection(safeRun("ls", { cwd: `${root}/gone` }))).message).toContain("does not exist");
  expect((await rejection(safeRun("ls", { policy: {} }))).message).toContain('"policy"');
});

test("a session keeps the folder, the variables and $?, and runs its lines in order", async () => {
  const { root } = tree();
  const session = createSession({ cwd: root });
  const results = await Promise.allSettled(
    ["sleep 0.05; cd sub; x=1; false", "echo $? $x; ls", "cd ../..", "exit 3", "cat ../b.txt"].map((line) =>
      session.run(line),
    ),
  );
  expect(results.map(({ value, reason }) => value?.stdout ?? reason.code)).toEqual([
    "",
    "1 1\nc.py\ninner\n",
    "path",
    "",
    "c 3\n",
  ]);
  expect(session.cwd).toBe(`${root}/sub`);
});

test("an export that would block later programs is refused, and taken back", async () => {
  const session = createSession({ cwd: tree().root });
  for (const line of [
    "export NAME=1",
    "v=NAME; export $v=$(echo 1)",
    "set -a; NAME=1",
    "read HOME <a.txt",
    "PATH=.",
  ]) {
    expect((await rejection(session.run(line))).reason).toMatch(/^"(NAME|HOME|PATH)"/);
    expect((await session.run("ls b.txt")).stdout).toBe("b.txt\n");
  }
  expect((await session.run("export LC_ALL=C; NAME=1; ls b.txt; echo $NAME")).stdout).toBe("b.txt\n1\n");
});

test("an approved export is asked about once, and holds for that value alone", async () => {
  const asked = [];
  const approve = (_, { argv }) => asked.push(argv.join(" ")) > 0;
  const session = createSession({ cwd: tree().root, approve });
  expect((await session.run("export NAME=1; printenv NAME")).stdout).toBe("1\n");
  expect((await session.run("printenv NAME; NAME=2 printenv NAME; env NAME=3 true")).stdout).toBe("1\n2\n");
  expect(asked.slice(0, 3)).toEqual(["export NAME=1", "printenv NAME", "env NAME=3 true"]);
});

test("an assignment before a command may not be changed by the next one's expansion", async () => {
  expect((await safeRun("TZ=1 NO_COLOR=$((TZ+2)) printenv TZ NO_COLOR")).stdout).toBe("1\n3\n");
  expect((await rejection(safeRun("TZ=1 NO_COLOR=$((TZ+=2)) printenv TZ"))).code).toBe("unsupported");
});

test("a destructive command is not put to approve", async () => {
  const { root, policy } = tree();
  const approve = () => Promise.reject(new Error("asked"));
  // The command could not be reached even if it were let through.
  expect(
    (await rejection(safeRun("mkdir x; exit; mkfs.none", { cwd: root, policy: policy(), approve }))).code,
  ).toBe("destructive");
});

test("lines leave no descriptor behind, however they end", async () => {
  const cwd = tree().root;
  const before = openDescriptors();
  const lines = [
    "cat <a.txt | wc <<<x",
    "diff <(yes) <(sleep 9)",
    "f=leak; yes | cat <(yes) $f",
    "echo <nope",
    "yes | xargs -P3 -n1 sleep",
  ];
  await Promise.allSettled(
    lines.flatMap((line) => [1, 2, 3].map(() => safeRun(line, { cwd, timeoutMs: 100, stdin: "x" }))),
  );
  await rejection(safeRun("x=$(yes)", { cwd }));
  await until(() => openDescriptors() <= before);
  expect(openDescriptors()).toBeLessThanOrEqual(before);
});

test("no pattern takes exponential time", async () => {
  const line = `x=$(printf %0200000d 0); p=${"*0".repeat(30)}*1; echo \${x##$p} \${x%$p} \${x//$p} \${x%0} | wc -c`;
  expect((await safeRun(line, { cwd: tree().root })).stdout.trim()).toBe("800003");
});
