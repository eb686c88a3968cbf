// How to start the helper, from source and from both kinds of bundle.
import { existsSync } from "node:fs";
import { dirname } from "node:path";

import { SandboxError } from "./errors.js";

export interface BunCommand {
  argv: string[];
  env: Record<string, string>;
}

export interface HelperCommand extends BunCommand {
  /** What the helper must be able to read: Bun, this package and its dependency. */
  files: string[];
  /** The bundled helper, whose text it expects on descriptor 3. Another process cannot see into an executable. */
  bundle?: string;
}

const SOURCE = `${import.meta.dir}/safespawn-helper.ts`;
const BUNDLE = `${import.meta.dir}/safespawn-helper.js`;

/** Bun would otherwise load a preload script, variables or import paths from the files around it. */
const BUN_FLAGS = ["--no-env-file", "--config=/dev/null", "--tsconfig-override=/dev/null", "--no-install"];

const RUN_BUNDLE = `import(URL.createObjectURL(new Blob([require("fs").readFileSync(3)], { type: "text/javascript" })))`;

export const bunCommand = (args: readonly string[]): BunCommand => ({
  argv: [process.execPath, ...BUN_FLAGS, ...args],
  env: {
    // A compiled executable would otherwise start the user's app.
    BUN_BE_BUN: "1",
    BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0",
    // Optimising in the background would take a core from the host during the first calls, which are all that most make.
    BUN_JSC_thresholdForOptimizeAfterWarmUp: "10000",
  },
});

export const hasHelper = (): boolean => existsSync(SOURCE) || existsSync(BUNDLE);

export function helperCommand(): HelperCommand {
  if (existsSync(SOURCE)) return { ...bunCommand([SOURCE]), files: [process.execPath, ...sourceFiles()] };
  if (hasHelper()) return { ...bunCommand(["-e", RUN_BUNDLE]), files: [process.execPath], bundle: BUNDLE };
  throw new SandboxError(
    "Bundling left out the sandbox's helper. Give it to bun build as a second entry point, as in: " +
      'bun build app.ts safespawn/sandbox/helper --entry-naming "[name].[ext]"',
  );
}

/** This package, and its dependency at the place where an import looks for it. */
function sourceFiles(): string[] {
  const source = dirname(import.meta.dir);
  let folder = dirname(source);
  while (folder !== "/" && !existsSync(`${folder}/node_modules/unbash`)) folder = dirname(folder);
  // A checkout holds more than the package, and may itself be the workspace.
  const own = source.includes("/node_modules/")
    ? [dirname(source)]
    : [source, `${dirname(source)}/package.json`];
  return [...own, `${folder}/node_modules/unbash`];
}
