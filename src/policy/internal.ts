// What the policy offers to the package's other layers. Users import index.ts.
export { optionTable, readArgv, spell, type OptionSpec, withoutDashes } from "./argv.js";
export { wholeCatalogue } from "./catalogue/index.js";
export { readCommand } from "./command.js";
export {
  CAPABILITIES,
  type Capability,
  POLICY_SHAPE,
  type PolicyConfig,
  choice,
  CONFIG_FIELDS,
  type FlagRules,
} from "./config.js";
export {
  type Decision,
  type Refusal,
  refusal,
  PolicyError,
  UNKNOWN,
  quote,
  REFUSAL_CODES,
} from "./decision.js";
export { MINIMAL_NAMES } from "./environment.js";
export { pointsBack, repositoriesAt, settingsOf } from "./git/repository.js";
export { homeFolder, configFolder, expandHome } from "./guarded.js";
export { judge, judgePath } from "./judge.js";
export { Resolver, realPath, statOf, listFolder, UNDECODABLE, isInside } from "./paths.js";
export { definePolicy, POLICY, type Policy } from "./policy.js";
export { Rules } from "./rules.js";
export { locate, guarded, prepare, type SpawnExtras, spawnJudged } from "./spawn.js";
export { type Verdict, type Learned } from "./verdict.js";
