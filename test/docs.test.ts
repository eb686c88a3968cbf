// Runs the docs' examples against the installed package. A `// prints:` comment is checked too.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";

import { loadPolicy } from "../src/policy/index.js";
import { bun, cliEnvironment, installed } from "./installed.js";
import { completion, standIn } from "./model.js";
import { finished, REPO, scratch, testSandboxed, testWith } from "./support.js";
import { modelServer } from "./tool/models.js";

const PAGES = ["README.md", ...new Bun.Glob("docs/*.md").scanSync(REPO)];
const SDKS = ["@anthropic-ai", "@modelcontextprotocol", "ai", "openai"];
/** The Vercel AI SDK looks a model's name up in this provider. */
const MOCK_PROVIDER = `import { vercelModel } from "${REPO}/test/tool/models.ts";
globalThis.AI_SDK_DEFAULT_PROVIDER = { specificationVersion: "v4", languageModel: () => vercelModel("ls *.md") };
`;
const project = () => scratch({ "README.md": "text\n", "src/main.py": "" });

async function runProgram(code) {
  const folder = `${installed()}/${crypto.randomUUID()}`;
  mkdirSync(`${folder}/node_modules`, { recursive: true });
  for (const name of SDKS) symlinkSync(`${REPO}/node_modules/${name}`, `${folder}/node_modules/${name}`);
  writeFileSync(`${folder}/example.ts`, code.includes('from "ai"') ? MOCK_PROVIDER + code : code);
  using model = standIn(() => completion("find . -name '*.py' | wc -l"));
  await using agent = modelServer("ls *.md");
  const env = cliEnvironment({
    OPENAI_BASE_URL: code.includes('from "openai"') ? agent.url.href : model.baseUrl,
    OPENAI_API_KEY: "sk-test-0123456789",
    ANTHROPIC_BASE_URL: agent.url.href,
    ANTHROPIC_API_KEY: "none",
    LC_ALL: "C",
  });
  const result = await finished(
    Bun.spawn([process.execPath, `${folder}/example.ts`], { cwd: project(), env, stderr: "pipe" }),
  );
  expect(result).toMatchObject({ exitCode: 0, stderr: "" });
  for (const [, printed] of code.matchAll(/\/\/ prints: (.*)/g)) expect(result.stdout).toContain(printed);
}

function runTranscript(code) {
  for (const [, command, output] of code.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)) {
    const { stdout } = Bun.spawnSync(["sh", "-c", `${command} 2>&1`], {
      cwd: project(),
      env: cliEnvironment(),
    });
    expect(stdout.toString()).toBe(output);
  }
}

async function loadFile(code) {
  expect(Object.keys((await loadPolicy(`${scratch({ "p.json": code })}/p.json`)).config)).toEqual(
    Object.keys(Bun.JSONC.parse(code)),
  );
}

for (const page of PAGES) {
  const blocks = readFileSync(`${REPO}/${page}`, "utf8").matchAll(/^```(ts|console|jsonc)\n([^]*?)^```/gm);
  for (const [index, [, language, code]] of [...blocks].entries()) {
    const it = /createSandbox|sandbox: |--sandbox/.test(code)
      ? testSandboxed
      : page.includes("pwsh")
        ? testWith("pwsh")
        : test;
    it(`example ${index + 1} of ${page} works`, () =>
      ({ ts: runProgram, console: runTranscript, jsonc: loadFile })[language](code));
  }
}

test("the README's example command works", () => {
  expect(bun(REPO, "run", "example")).toMatch(/\$\(whoami\); hello[^]*124/);
});

test("every link between the pages leads to a file and a heading", () => {
  const read = (path) => readFileSync(path, "utf8");
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replaceAll(" ", "-")
      .replace(/[^\w-]/g, "");
  const links = [...PAGES, "CHANGELOG.md"].flatMap((page) =>
    Array.from(
      read(`${REPO}/${page}`).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g),
      ([, file, anchor]) => ({
        page,
        path: resolve(REPO, page, file && "..", file),
        anchor,
      }),
    ),
  );
  const isBroken = ({ path, anchor }) =>
    !existsSync(path) ||
    (anchor &&
      !read(path)
        .matchAll(/^#+ (.*)/gm)
        .some(([, heading]) => anchorOf(heading) === anchor));
  expect(links.length).toBeGreaterThan(50);
  expect(links.filter(isBroken)).toEqual([]);
});
