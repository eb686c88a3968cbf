import { objectOf } from "../core/shape.js";
import { TEXTS } from "../core/validate.js";
import { POLICY, type Policy } from "../policy/internal.js";
import { LIMITS } from "./limits.js";
import { PORTS } from "./network/index.js";
import type { PlanOptions } from "./plan.js";

export interface SandboxOptions extends PlanOptions {
  /** Unset: read-only inside the current folder. */
  policy?: Policy | undefined;
}

export const SANDBOX_OPTIONS = objectOf<SandboxOptions>({
  policy: POLICY,
  readOnly: TEXTS,
  ports: PORTS,
  limits: LIMITS,
});
