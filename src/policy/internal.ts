// What the policy offers to the package's other layers. Users import index.ts.
export { type OptionSpec, optionTable, spell, withoutDashes } from "./argv/notation.js";
export { readArgv } from "./argv/read.js";
export { readCommand } from "./catalogue/command.js";
export { wholeCatalogue } from "./catalogue/index.js";
export { choice, CONFIG_FIELDS, type FlagRules, POLICY_SHAPE, type PolicyConfig } from "./config/config.js";
export { Rules } from "./config/rules.js";
export * from "./decision.js";
export { MINIMAL_NAMES } from "./environment.js";
export * from "./hosts.js";
export { judge, judgePath, judgeVariable } from "./judge/judge.js";
export {
  type Circumstances,
  type Finding,
  gravestFirst,
  type Judgement,
  type Learned,
} from "./judge/judgement.js";
export type { Asked, Passage, Passed } from "./passage.js";
export * from "./paths/home.js";
export * from "./paths/resolve.js";
export type { Confinement, Surroundings } from "./permissions.js";
export { definePolicy, POLICY, Policy } from "./policy.js";
export * from "./programs/git/index.js";
export type { Repository } from "./programs/git/repository/location.js";
export { type SpawnExtras, spawnJudged } from "./spawn.js";
export { type Admitted, collect, locate, startCommand, type StartRequest } from "./start.js";
