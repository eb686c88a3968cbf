// What the host does at the helper's request. It takes nothing on trust: it judges each errand again.
import { constants, fstatSync } from "node:fs";

import { close } from "../../core/libc.js";
import {
  type Asked,
  judge,
  type Judgement,
  judgePath,
  listFolder,
  parentOf,
  Policy,
  type Remedy,
  Resolver,
  statOf,
} from "../../policy/internal.js";
import { type Approval, isApproved, runApproved, type Streams, Unapproved } from "../approved.js";
import { openExactly } from "../kernel.js";
import { byPosition } from "../protocol/descriptors.js";
import type { Errand, Task } from "../protocol/messages.js";
import { packError, packResult, type Result } from "../protocol/outcome.js";
import type { Approvals } from "./approvals.js";
import type { ErrandRunner } from "./connection.js";
import type { Enforcer, TaskOptions } from "./enforcer.js";

/** Runs one task in a helper of its own, and then closes the enforcer. */
export type RunAlone = (enforcer: Enforcer, task: Task, options: TaskOptions) => Promise<Result>;

const { O_RDONLY, O_WRONLY, O_CREAT, O_TRUNC, O_APPEND, O_NOCTTY, O_NONBLOCK } = constants;
const OPEN_FLAGS = {
  "<": O_RDONLY,
  ">": O_WRONLY | O_CREAT | O_TRUNC,
  ">>": O_WRONLY | O_CREAT | O_APPEND,
};

export function errandRunner(enforcer: Enforcer, approvals: Approvals, runAlone: RunAlone): ErrandRunner {
  const { policy } = enforcer;

  async function start(asked: Asked, options: Streams): Promise<Result> {
    const taken = approvals.take(asked);
    if (taken.length === 0) throw new Error("nobody approved this command");
    return runBeyond(asked, taken, options).catch((error) => {
      if (error instanceof Unapproved) approvals.giveBack(taken);
      throw error;
    });
  }

  async function runBeyond(asked: Asked, taken: Approval[], options: Streams): Promise<Result> {
    const { argv, cwd, changes, stdin } = asked;
    if (!enforcer.widen) return runApproved(policy, asked, taken, options);
    const { remedies, findings } = lift(
      (lifted) => judge(policy, argv, { cwd, changes, stdin, lifted }),
      taken,
    );
    // A link may lead on from an approved place, to one that wider walls would still not show.
    const further = findings.find(({ refusal }) => refusal.remedy?.root !== undefined);
    if (further) throw new Unapproved(further);
    const wider = await enforcer.widen(widened(policy, remedies));
    return runAlone(
      wider,
      { kind: "approved", asked, approvals: taken },
      { ...options, timeoutMs: Infinity },
    );
  }

  return async (errand, descriptors, signal) => {
    switch (errand.type) {
      case "start": {
        const options = { signal, descriptors: byPosition(errand.positions, descriptors) };
        const [outcome] = await start(errand.asked, options).then(packResult, packError);
        return { value: outcome };
      }
      case "open":
        return Promise.try(open, errand, policy, approvals).catch((error) => ({
          value: { error: error.message },
        }));
      case "saveGitConfig": {
        const { saveGitConfig } = await import("./git-config.js");
        return { value: await saveGitConfig(errand, enforcer).catch((error) => error.message) };
      }
    }
  };
}

/** Judges until no approved finding is left, and gives the remedies of those, as the host itself works them out. */
function lift(judgeWith: (lifted: Set<string>) => Judgement, approvals: readonly Approval[]) {
  const lifted = new Set<string>();
  const remedies: Remedy[] = [];
  for (;;) {
    const { findings } = judgeWith(lifted);
    const approved = findings.filter((finding) => isApproved(finding, approvals));
    if (approved.length === 0) return { remedies, findings };
    for (const { key, refusal } of approved) {
      lifted.add(key!);
      remedies.push(refusal.remedy ?? {});
    }
  }
}

function widened({ config, surroundings }: Policy, remedies: readonly Remedy[]): Policy {
  const existing = (path: string): string => (statOf(path) ? path : existing(parentOf(path)));
  const capabilities = [
    ...config.capabilities,
    ...remedies.flatMap(({ capability, hide }) => (hide ? [] : (capability ?? []))),
  ];
  const roots = [
    ...config.roots,
    ...remedies.flatMap(({ root }) => (root === undefined ? [] : existing(root))),
  ];
  const hide = [...(config.hide ?? []), ...remedies.flatMap(({ hide }) => hide ?? [])];
  const hosts = config.hosts && [...config.hosts, ...remedies.flatMap(({ host }) => host ?? [])];
  return new Policy(
    { ...config, capabilities, roots: [...new Set(roots)], hide, hosts },
    { file: surroundings.file },
  );
}

function open(
  { operator, file, cwd }: Extract<Errand, { type: "open" }>,
  policy: Policy,
  approvals: Approvals,
) {
  // One resolver, so that the path that is opened is the one that was judged.
  const resolver = new Resolver();
  const { remedies, findings } = lift(
    (lifted) => judgePath(policy, operator, file, { cwd, resolver, lifted }),
    approvals.take({ argv: [operator, file], cwd }),
  );
  const path = resolver.resolve(file, resolver.workingFolder(cwd) ?? "/", true);
  if (findings.length > 0 || remedies.length === 0 || path === undefined) {
    throw new Error("EACCES: permission denied");
  }
  if (operator === "*") {
    return { value: { found: listFolder(path).map((entry) => [entry.name, entry.isDirectory()]) } };
  }

  // A named pipe would block the host, and a folder would lead to all that is around it.
  const fd = openExactly(path, OPEN_FLAGS[operator] | O_NOCTTY | O_NONBLOCK, operator === "<" ? 0 : 0o666);
  if (fstatSync(fd).isFile() || fstatSync(fd).isCharacterDevice()) return { value: {}, descriptors: [fd] };
  close(fd);
  throw new Error("EINVAL: not a regular file");
}
