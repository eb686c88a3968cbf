// bubblewrap as the enforcer: the walls, and the gateway that joins their network to the host's.
import { Policy } from "../../policy/internal.js";
import type { BunCommand } from "../helper-command.js";
import { type Gateway, openGateway } from "../network/index.js";
import { type Plan, planFor, type PlanOptions } from "../plan.js";
import type { Task } from "../protocol/messages.js";
import { Walls } from "../walls/index.js";
import { withNotices } from "../walls/notices.js";
import type { Confined, Enforcer, TaskOptions } from "./enforcer.js";

interface Parts {
  walls: Walls;
  plan: Plan;
  gateway: Gateway | undefined;
  options: PlanOptions;
  /** The notices of approved commands, which have no result of their own to carry them. */
  untold: string[];
  /** The policy of `plan`, where that is not the one for which the walls were raised. */
  wider?: Policy | undefined;
}

export class Bubblewrap implements Enforcer {
  readonly name = "bubblewrap";
  readonly policy: Policy;
  readonly plan: Plan;
  readonly #parts: Parts;
  readonly #env: Record<string, string>;

  static async open(policy: Policy, options: PlanOptions): Promise<Bubblewrap> {
    const plan = planFor(policy, options);
    const walls = await Walls.raise(policy, plan);
    try {
      const gateway = await openGateway(plan.network);
      const surroundings = { ...policy.surroundings, confinement: walls.bounds(), variables: walls.env };
      return new Bubblewrap(new Policy(policy.config, surroundings), {
        walls,
        plan,
        gateway,
        options,
        untold: [],
      });
    } catch (error) {
      await walls.close();
      throw error;
    }
  }

  private constructor(policy: Policy, parts: Parts, env = policy.environment()) {
    [this.policy, this.plan, this.#parts, this.#env] = [policy, parts.plan, parts, env];
  }

  async widen(wider: Policy): Promise<Enforcer> {
    const plan = planFor(wider, { ...this.#parts.options, ports: [] });
    const gateway = await openGateway(plan.network);
    return new Bubblewrap(this.policy, { ...this.#parts, plan, gateway, wider }, this.#env);
  }

  confine({ argv, env }: BunCommand, stdio: readonly (number | "pipe")[], hasJobs: () => boolean): Confined {
    const { walls, plan, gateway, wider, untold } = this.#parts;
    const confined = walls.confine(argv, {
      env,
      stdio,
      ...(gateway && { ipc: gateway.ipc }),
      wider: wider && { policy: wider, plan },
      isWorking: hasJobs,
    });
    const { config, surroundings } = this.policy;
    const sharesNetwork = plan.network.kind === "shared";
    return {
      child: confined.child,
      setup: {
        config,
        surroundings,
        env: this.#env,
        reach: "bubblewrap",
        sharesNetwork,
        network: gateway?.inside,
      },
      async guard(task, options, run) {
        const subject = subjectOf(task, options);
        const stream =
          options.transcript || (task.kind === "spawn" && task.mergeStreams) ? "stdout" : "stderr";
        const outcome = await confined.guard(
          async () => gateway?.during(subject, options, run) ?? { result: await run(options), notices: [] },
          { cwd: subject.cwd, merged: stream === "stdout" },
        );
        untold.push(...outcome.notices);
        if (wider || untold.length === 0) return outcome.result;
        const result = withNotices(outcome.result, stream, untold.splice(0));
        // Whoever follows the output as it comes may never look at the result.
        await options.onOutput?.(Buffer.from(result[stream].slice(outcome.result[stream].length)), stream);
        return result;
      },
      isStale: confined.isStale,
      end: confined.end,
    };
  }

  async close(): Promise<void> {
    const { walls, gateway, wider } = this.#parts;
    gateway?.close();
    if (!wider) await walls.close();
  }
}

function subjectOf(task: Task, { cmd = "", args = [], cwd = "/" }: TaskOptions) {
  if (task.kind === "line") return { argv: [], cwd: task.state.cwd, line: task.line };
  return task.kind === "spawn"
    ? { argv: [cmd, ...args], cwd, line: "" }
    : { argv: task.asked.argv, cwd: task.asked.cwd, line: "" };
}
