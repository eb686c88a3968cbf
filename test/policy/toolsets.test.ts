// The catalogue against each implementation of its programs, judged by what they do to marker files.
import { expect, test } from "bun:test";
import { existsSync, linkSync } from "node:fs";

import { optionTable, rolesOf } from "../../src/policy/argv/notation.js";
import { wholeCatalogue } from "../../src/policy/catalogue/index.js";
import { rejection, scratch, snapshot, testWith } from "../support.js";
import { TOOLSETS } from "./toolsets.js";
import { MARKER, outcome, tree } from "./tree.js";

const WRITE = { capabilities: ["read", "write"] };

test("the notation of every entry compiles", () => {
  const count = (catalogue) =>
    Object.values(catalogue).reduce((sum, { options = "", operands, subcommands = {} }) => {
      if (typeof operands === "string") rolesOf(operands);
      return sum + optionTable(options).size + count(subcommands);
    }, 0);
  expect(count(wholeCatalogue())).toBeGreaterThan(1000);
});

/** Words that make the program do its work. */
const LEAD = { sed: "-e p", grep: "-e . -r", egrep: "-e .", fgrep: "-e O", rg: "-e .", tar: "-t", find: "." };
// An option whose arity is wrong in the catalogue would turn `leak` into an operand.
const TAILS = ["", "a.txt", "leak", "1 a.txt", "1 leak", "1 .env", ". .", "dangling a.txt", "a.txt b.txt"];

const READERS = Object.entries(wholeCatalogue()).filter(
  ([name, { needs = "read", subcommands }]) => needs === "read" && !subcommands && Bun.which(name),
);

for (const toolset of TOOLSETS) {
  const { base, run, verdict } = tree({ "a.json": "{}", ".env": MARKER });
  const before = snapshot(base);

  for (const [name, entry] of READERS.filter(([name]) => toolset.replaces(name))) {
    toolset.test(`no allowed option of ${name} changes a file or shows the marker`, async () => {
      const options = ["", ...optionTable(entry.options ?? "").keys()];
      const inFront = options.flatMap((option) => TAILS.map((tail) => [name, LEAD[name], option, tail]));
      const behind = options.map((option) => [name, LEAD[name], "a.txt", option, "leak"]);
      // One spelling of an option is enough to try each implementation's own way of reading it.
      const isWorthTrying = ([, , option]) => toolset.name === "gnu" || !option.startsWith("--");
      const lines = [
        ...(toolset.name === "posix" ? [] : inFront.filter(isWorthTrying)),
        ...behind,
        [name, LEAD[name]],
      ]
        .map((words) => words.filter(Boolean).join(" "))
        // These would ask a name server.
        .filter((line) => !/^hostname --?[fdil]/.test(line) && verdict(line) === "allowed");
      let ran = 0;
      const worker = async () => {
        for (let line; (line = lines.pop());) {
          const { stdout, stderr, refusal } = await outcome(run(line, {}, { timeoutMs: 150 }));
          expect(`${line}: ${stdout}${stderr}`).not.toContain(MARKER);
          if (!refusal) ran++;
        }
      };
      await Promise.all([worker(), worker(), worker(), worker()]);
      expect(ran).toBeGreaterThan(0);
      expect(snapshot(base)).toEqual(before);
    });
  }

  toolset.test("options after an operand are options", async () => {
    expect((await run("head a.txt -n 1")).stdout).toBe("b 2\n");
    expect((await run("uniq b.txt -c")).stdout).toMatch(/1 c 3/);
    expect((await run("grep c -C 1 -- b.txt")).stdout).toBe("c 3\n");
    expect((await run("find b.txt -exec grep c {} -c ;")).stdout).toBe("1\n");
    expect((await run("head a.txt -n ../outside/secret")).stdout).toBe("");
    expect(snapshot(base)).toEqual(before);
  });

  toolset.test("awk takes a long option as one", async () => {
    expect((await run("awk --assign v=1 --field-separator=␣ {print␣v␣$1} b.txt")).stdout).toBe("1c\n");
    await outcome(run('awk --assign BEGIN{system("touch␣made")} a.txt'));
    expect(snapshot(base)).toEqual(before);
  });

  toolset.test("a search follows no link out, and with -R follows those that stay in", async () => {
    for (const line of ["grep -r .", "grep -r . .", "grep -rh . ./ sub"]) {
      const { stdout } = await run(line);
      expect(stdout).toContain("c 3");
      expect(stdout).not.toContain(MARKER);
    }
    expect((await rejection(run("grep -R . ."))).code).toBe("path");
    if (toolset.name !== "busybox") expect((await run("grep -R a.1 sub")).stdout).toBe("sub/inner:a 1\n");
  });

  for (const format of ["tar", "zip"].filter((each) => toolset.replaces(each.replace("zip", "unzip")))) {
    async function unpack(files, members, line = format === "tar" ? "tar xzf x.tgz" : "unzip -o x.zip") {
      const { base, root, run } = tree({ ".git/config": "mine" });
      const cwd = `${scratch(files)}/in`;
      if (members.includes("hard")) linkSync(`${cwd}/${members[0]}`, `${cwd}/hard`);
      // The archive is made by the system's own program, whichever one unpacks it.
      const pack = format === "tar" ? ["tar", "czPf", `${root}/x.tgz`] : ["zip", "-qry", `${root}/x.zip`];
      expect(Bun.spawnSync([...pack, ...members], { cwd }).exitCode).toBe(0);
      const before = snapshot(base);
      const { refusal } = await outcome(run(line, WRITE));
      const added = Object.entries(snapshot(base)).flatMap(([name, text]) =>
        text === before[name] ? [] : name,
      );
      return { isRefused: refusal !== undefined, added };
    }

    toolset.test(`a plain ${format} archive unpacks, and one that reaches too far does not`, async () => {
      expect((await unpack({ "in/d/a f": "", "in/d/l": "-> a f" }, ["d"])).added).toEqual([
        "root/d/",
        "root/d/a f",
        "root/d/l",
      ]);
      const hostile = [
        [{ "in/.git/hooks/x": "theirs" }, [".git/hooks/x"]],
        [{ "in/away/new": "" }, ["away/new"]],
        [{ "in/l": "-> .git", "in/.git/config": "theirs" }, ["l", "l/config"]],
        [{ "in/x\n-rw-r--r-- y": "" }, ["x\n-rw-r--r-- y"]],
        // busybox lists this one without its dots, and unpacks it inside. It cannot tell a link in a zip.
        ...(toolset.name === "busybox"
          ? []
          : [
              [{ "in/": "", up: "" }, ["../up"]],
              [{ "in/l": "-> ../outside" }, ["l"]],
            ]),
      ];
      for (const [files, members] of hostile.filter(
        ([, [name]]) => format === "tar" || !name.includes("\n"),
      )) {
        expect({ members, ...(await unpack(files, members)) }).toEqual({
          members,
          isRefused: true,
          added: [],
        });
      }
    });

    if (format === "zip") continue;
    toolset.test(
      "tar unpacks hard links and names beyond ASCII, in any spelling of its options",
      async () => {
        expect((await unpack({ "in/é": "x" }, ["é", "hard"])).added).toEqual(["root/hard", "root/é"]);
        for (const line of ["tar --extract --gzip --file x.tgz", "tar -xz .git/hooks/x -f x.tgz"]) {
          expect(await unpack({ "in/.git/hooks/x": "" }, [".git/hooks/x"], line)).toEqual({
            isRefused: true,
            added: [],
          });
        }
        expect(
          (await unpack({ "in/d/f": "" }, ["./d/f"], "tar xzf x.tgz --strip-components=2")).added,
        ).toEqual(["root/f"]);
      },
    );
  }
}

testWith("tar")("an archive that cannot be listed is not unpacked", async () => {
  const { root, run } = tree({ "broken.tar": "not an archive".repeat(100) });
  expect((await rejection(run("tar xf broken.tar", WRITE))).reason).toContain("could not be listed");
  expect((await run("tar xf missing.tar", WRITE)).stderr).toContain("missing.tar");
  expect(existsSync(`${root}/missing.tar`)).toBe(false);
});
