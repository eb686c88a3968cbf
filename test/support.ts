import { test } from "bun:test";
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const REPO = dirname(import.meta.dir);
export const SCRATCH_ROOT = realpathSync(mkdtempSync(join(tmpdir(), "safespawn-test-")));

/** A new folder holding `files`. Text that starts with `#!` is executable, and `-> x` is a link to x. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(SCRATCH_ROOT, "t"));
  for (const [name, text] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(name.endsWith("/") ? path : dirname(path), { recursive: true });
    if (typeof text !== "string") writeFileSync(path, text);
    else if (text.startsWith("-> ")) symlinkSync(text.slice(3), path);
    else if (!name.endsWith("/")) writeFileSync(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  return folder;
}

/** Everything under a folder, for judging a command by its effect. */
export function snapshot(folder, into = {}, prefix = "") {
  for (const name of readdirSync(folder).sort()) {
    const path = join(folder, name);
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) into[prefix + name] = `-> ${readlinkSync(path)}`;
    else if (stats.isDirectory()) {
      snapshot(path, Object.assign(into, { [`${prefix}${name}/`]: "" }), `${prefix}${name}/`);
    } else into[prefix + name] = `${stats.mode.toString(8)} ${readFileSync(path, "latin1")}`;
  }
  return into;
}

/** `test`, or a skip that says what is missing. In CI nothing may be missing. */
export function testWith(what, isPresent = Bun.which(what) !== null) {
  if (isPresent) return test;
  return (title) =>
    process.env.CI
      ? test(title, () => Promise.reject(new Error(`${what} is missing`)))
      : test.if(isPresent)(`${title} (needs ${what})`, () => {});
}

/** A zombie counts as ended: an orphan waits for init, which a container may lack. */
export function isRunning(pid) {
  const state = Bun.spawnSync(["ps", "-o", "stat=", "-p", String(pid)])
    .stdout.toString()
    .trim();
  return state !== "" && !state.startsWith("Z");
}

export async function until(condition) {
  for (let tries = 0; tries < 2000; tries++) {
    if (await condition()) return;
    await Bun.sleep(10);
  }
  throw new Error(`Never became true: ${condition}`);
}

export const openDescriptors = () => readdirSync("/dev/fd").length;

export const rejection = (promise) =>
  promise.then(
    (result) => Promise.reject(new Error(`Expected a rejection, got ${JSON.stringify(result)}`)),
    (error) => error,
  );

/** Starts `source` as another Bun program, with the package's folder `src` as `SRC/`. */
export function host(source, { wrapper = [], ...options } = {}) {
  const main = join(scratch({ "main.ts": source.replaceAll("SRC/", `${REPO}/src/`) }), "main.ts");
  return Bun.spawn([...wrapper, process.execPath, main], { stdout: "pipe", stderr: "pipe", ...options });
}

export async function finished(child) {
  const [stdout, stderr, exitCode] = await Promise.all([
    child.stdout.text(),
    child.stderr.text(),
    child.exited,
  ]);
  return { stdout, stderr, exitCode };
}

export async function firstLine(stream) {
  const reader = stream.getReader();
  let text = "";
  for (let next; !text.includes("\n") && !(next = await reader.read()).done;) text += Buffer.from(next.value);
  reader.releaseLock();
  return text.split("\n")[0];
}

/** Sets host variables for the length of `action`. */
export async function withEnv(variables, action) {
  const before = Object.keys(variables).map((name) => [name, process.env[name]]);
  const apply = (entries) => {
    for (const [name, value] of entries) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
  apply(Object.entries(variables));
  try {
    return await action();
  } finally {
    apply(before);
  }
}

/** Runs plain git, a command for each line, and gives the last one's output. */
export function git(cwd, ...lines) {
  const outputs = lines.map((line) => {
    const { exitCode, stdout, stderr } = Bun.spawnSync(["git", ...line.split(" ")], { cwd });
    if (exitCode !== 0) throw new Error(`git ${line}: ${stderr}`);
    return stdout.toString();
  });
  return outputs.at(-1);
}

export const testSandboxed = testWith(
  "bubblewrap and user namespaces",
  Bun.which("bwrap") !== null &&
    Bun.spawnSync(["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]).exitCode === 0,
);
