// The package as a user gets it: packed, and installed into an empty folder.
import { REPO, scratch } from "./support.js";

export function bun(cwd, ...args) {
  const { exitCode, stdout, stderr } = Bun.spawnSync([process.execPath, ...args], { cwd });
  if (exitCode !== 0) throw new Error(`bun ${args.join(" ")}: ${stdout}${stderr}`);
  return stdout.toString();
}

export function install(specifier) {
  const folder = scratch({ "package.json": '{ "type": "module" }' });
  bun(folder, "add", specifier);
  return folder;
}

let fromTarball;

export function installed() {
  if (fromTarball) return fromTarball;
  const tarball = `${scratch()}/safespawn.tgz`;
  bun(REPO, "pm", "pack", "--filename", tarball);
  return (fromTarball = install(tarball));
}

/** The executable's `#!` line finds Bun on PATH. */
export function cliEnvironment(more) {
  const bin = scratch({ bun: `-> ${process.execPath}` });
  return { PATH: `${installed()}/node_modules/.bin:${bin}:${process.env.PATH}`, HOME: scratch(), ...more };
}

export const startCli = (args, { env, ...options } = {}) =>
  Bun.spawn([`${installed()}/node_modules/.bin/safespawn`, ...args], {
    stdout: "pipe",
    stderr: "pipe",
    env: cliEnvironment(env),
    ...options,
  });
