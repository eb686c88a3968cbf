import { expect, test } from "bun:test";
import { cpSync, writeFileSync } from "node:fs";

import manifest from "../package.json";
import { bun, install, installed } from "./installed.js";
import { git, REPO, scratch } from "./support.js";

const ENTRIES = Object.keys(manifest.exports)
  .filter((path) => !/\.json$|\/helper$/.test(path))
  .map((path) => `safespawn${path.slice(1)}`);

const CONSUMER = `${ENTRIES.map((entry, n) => `export * as m${n} from "${entry}";`).join("\n")}
import { safeSpawn, type SpawnResult } from "safespawn";
import { safeRun } from "safespawn/line";
const result: SpawnResult = await safeSpawn("echo", ["hi"], { allowList: ["echo"] });
console.log(result.stdout + (await safeRun("echo a | tr a b")).stdout);
// @ts-expect-error: the option is timeoutMs.
export const wrong = () => safeSpawn({ cmd: "true", timeout: 1 });`;

function runsIn(folder) {
  writeFileSync(`${folder}/main.ts`, CONSUMER);
  expect(bun(folder, "main.ts")).toBe("hi\nb\n\n");
}

test("it installs from its tarball, and runs", () => runsIn(installed()));

test("it installs from a git URL, and runs", () => {
  const source = scratch();
  for (const name of ["src", "package.json"]) {
    cpSync(`${REPO}/${name}`, `${source}/${name}`, { recursive: true });
  }
  git(source, "init -q", "add .", "-c user.name=T -c user.email=t@example.com commit -qm first");
  runsIn(install(`git+file://${source}`));
});

test.each([
  {
    module: "Preserve",
    moduleResolution: "Bundler",
    target: "ESNext",
    lib: ["ESNext"],
    verbatimModuleSyntax: true,
  },
  { module: "NodeNext", target: "ESNext" },
  {
    module: "ESNext",
    moduleResolution: "Bundler",
    target: "ES2022",
    lib: ["ES2022", "DOM", "DOM.Iterable"],
    isolatedModules: true,
  },
])("a consumer type-checks under %j", (options) => {
  const folder = installed();
  const compilerOptions = {
    ...options,
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    types: ["bun"],
    typeRoots: [`${REPO}/node_modules/@types`],
  };
  writeFileSync(`${folder}/main.ts`, CONSUMER);
  writeFileSync(`${folder}/consumer.json`, JSON.stringify({ compilerOptions, files: ["main.ts"] }));
  expect(bun(folder, `${REPO}/node_modules/.bin/tsc`, "-p", "consumer.json")).toBe("");
});
