// The one long-lived process inside the sandbox. It runs the same code as an unconfined call.
import { tieToHost } from "../../core/host.js";
import { close } from "../../core/libc.js";
import type { SpawnOptions } from "../../core/types.js";
import type { LineOptions } from "../../line/session.js";
import { Policy, spawnJudged } from "../../policy/internal.js";
import { runApproved } from "../approved.js";
import { attempt } from "../kernel.js";
import { confineTo, shutOutAbstractSockets } from "../landlock/confine.js";
import { byPosition } from "../protocol/descriptors.js";
import {
  type CALLBACKS,
  type Setup,
  type TaskMessage,
  type ToHelper,
  UNBOUNDED_OPTIONS,
} from "../protocol/messages.js";
import { packAborted, packError, packResult, type Result } from "../protocol/outcome.js";
import { Host } from "./host.js";
import { PassageToHost } from "./passage.js";

const PR_SET_DUMPABLE = 4;

const running = new Map<number, AbortController>();
let basePolicy: Policy;
let passage: PassageToHost;
let lineLayer: typeof import("../../line/internal.js") | undefined;

const host = new Host((message: ToHelper, descriptors) => {
  switch (message.type) {
    case "setup":
      return void setUp(message.setup);
    case "task":
      return void serve(message, descriptors);
    case "abort":
      return running.get(message.id)?.abort();
    case "ping":
      return host.tell({ type: "pong" });
  }
});

async function setUp({
  config,
  surroundings,
  env,
  reach,
  ruleset,
  sharesNetwork,
  network,
}: Setup): Promise<void> {
  for (const name in process.env) delete process.env[name];
  Object.assign(process.env, env);
  // No command may trace this process, or take its descriptors.
  attempt("prctl", PR_SET_DUMPABLE, 0);
  if (ruleset) confineTo(ruleset);
  if (sharesNetwork) shutOutAbstractSockets();
  if (network) await (await import("../network/inside.js")).listenInside(network);
  passage = new PassageToHost(host, new Policy(config, surroundings), reach);
  basePolicy = new Policy(config, { ...surroundings, passage });
  // While anything is tied, no task pays for setting up and taking down the signal handlers.
  tieToHost({ groups: [], stop() {} });
  host.tell({ type: "pong" });
}

async function serve(message: TaskMessage, descriptors: readonly number[]): Promise<void> {
  const { id, task, options, positions } = message;
  const controller = new AbortController();
  running.set(id, controller);
  let jobsEnded: Promise<void> | undefined;
  if (task.kind === "line") options["onJobs"] = (ended: Promise<void>) => (jobsEnded = ended);

  const [outcome, output] = await perform(
    message,
    controller.signal,
    byPosition(positions, descriptors),
  ).then(packResult, (error) => (error === controller.signal.reason ? packAborted() : packError(error)));
  const state = task.kind === "line" ? task.state : undefined;
  host.tell({ type: "end", id, outcome, state, leftJobs: jobsEnded && true }, output);
  running.delete(id);
  descriptors.forEach(close);
  if (jobsEnded) await jobsEnded.then(() => host.tell({ type: "jobsEnded", id }));
  host.forget(id);
}

async function perform(message: TaskMessage, signal: AbortSignal, descriptors: number[]): Promise<Result> {
  const { id, task, options, callbacks, variables } = message;
  for (const name of UNBOUNDED_OPTIONS) if (options[name] === null) options[name] = Infinity;
  for (const name of callbacks) options[name] = callbacksOf(id)[name];
  options["signal"] = signal;
  const policy = variables ? withVariables(variables) : basePolicy;

  switch (task.kind) {
    case "line":
      // Loaded on demand, to keep start-up short.
      lineLayer ??= await import("../../line/internal.js");
      return lineLayer.runLine(task.line, { ...options, policy, descriptors }, task.state);
    case "approved":
      return runApproved(policy, task.asked, task.approvals, { signal, descriptors });
    case "spawn": {
      const { mergeStreams } = task;
      const learned = task.learned && { ...task.learned, options: new Map(task.learned.options) };
      return spawnJudged(policy, options as unknown as SpawnOptions, { mergeStreams, learned, descriptors });
    }
  }
}

/** Stand-ins for the functions that the task `id` was given on the host. */
const callbacksOf = (id: number): Pick<LineOptions, (typeof CALLBACKS)[number]> => ({
  onOutput: (body, stream) => host.ask({ type: "onOutput", id, stream }, { body }),
  onDecision: (decision, subject) => host.ask({ type: "onDecision", id, decision, subject }),
  async approve(decision, question) {
    if (!passage.canHonour(question, (argv) => lineLayer!.builtInFor(argv) !== undefined)) {
      return { reason: "nobody was asked, since the sandbox could not let all of this line through." };
    }
    return (await host.ask<boolean>({ type: "approve", id, decision, question })).value;
  },
});

function withVariables(variables: Record<string, string>): Policy {
  const { config, surroundings } = basePolicy;
  return new Policy(config, { ...surroundings, variables: { ...surroundings.variables, ...variables } });
}
