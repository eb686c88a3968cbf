// What may run: the operator's policy, narrowed by Bashful's config.
import { basename } from "node:path";

import { assertShape } from "../core/shape.js";
import { readConfig } from "../policy/file.js";
import {
  CAPABILITIES,
  type Decision,
  definePolicy,
  type FlagRules,
  judge,
  type Learned,
  type Policy,
  type PolicyConfig,
  refusal,
  Rules,
} from "../policy/internal.js";
import { asCatalogued } from "./endpoint.js";
import { CONFIG_SHAPE, type HandlerOptions, type ServeConfig } from "./options.js";

const UNLISTED = "is not in the whitelist's commands.allow";

export class Guard {
  readonly policy: Policy;
  /** The current folder or, where the roots leave that out, the first root. */
  readonly cwd: string;
  /** The commands that rules name, such as `["npm", "test"]`. */
  readonly ruleWords: readonly (readonly string[])[];
  /** Kept out of the policy, where `commands.allow` would vouch for a command and so widen what may run. */
  readonly #whitelist: Rules | undefined;

  static async load({ config: source = {}, policy = {}, log }: HandlerOptions): Promise<Guard> {
    const config = typeof source === "string" ? await readConfig<ServeConfig>(source, CONFIG_SHAPE) : source;
    assertShape(config, CONFIG_SHAPE, "The config");
    log?.(`config ${typeof source === "string" ? `${source} ` : ""}${JSON.stringify(config)}`);
    const { capabilities = CAPABILITIES, roots = ["/"] } = policy;
    return new Guard(definePolicy({ ...policy, capabilities, roots }).config, config);
  }

  private constructor(own: PolicyConfig, { mode, commands, flags = {} }: ServeConfig) {
    if (Object.keys(own.flags ?? {}).length > 0 && Object.keys(flags).length > 0) {
      throw new TypeError("Give flag rules in the config or in the policy, not in both");
    }
    const flagRules: Record<string, FlagRules> = { ...own.flags, ...flags };
    if (mode === "whitelist") {
      flagRules["*"] = { ...flagRules["*"], allow: flagRules["*"]?.allow ?? [] };
      this.#whitelist = new Rules({ commands });
    }
    const deny = [...(own.commands?.deny ?? []), ...(commands?.deny ?? [])];
    this.policy = definePolicy({ ...own, commands: { allow: own.commands?.allow, deny }, flags: flagRules });
    this.cwd = this.policy.reaches(process.cwd()) ? process.cwd() : (this.policy.config.roots[0] ?? "/");
    const named = [own.commands?.allow ?? [], commands?.allow ?? [], Object.keys(flagRules)].flat();
    this.ruleWords = named.map((prefix) => prefix.trim().split(/\s+/));
  }

  /** Throws for a command that no request could run. */
  assertServable(words: readonly string[]): void {
    // A rule for `git log` lets `git` be served, and each request is then held to it.
    const startsRule = this.#whitelist?.allow.some((rule) => words.every((word, at) => word === rule[at]));
    const reason =
      this.policy.rules.denial(asCatalogued(words))?.reason ??
      (this.#isListed(words) || startsRule ? undefined : `it ${UNLISTED}`);
    if (reason) throw new Error(`Cannot serve ${words.join(" ")}: ${reason}`);
  }

  /** `names` are all of one flag's names, without dashes. */
  forbidsFlag(words: readonly string[], names: readonly string[]): boolean {
    return this.policy.rules.forbidsFlag(asCatalogued(words), names);
  }

  check(argv: readonly string[], stdin: string | undefined, learned: Learned): Decision {
    const { commands, decision } = judge(this.policy, argv, {
      cwd: this.cwd,
      stdin: stdin ?? false,
      learned,
    });
    // A command that another would start, as `timeout` does, must be listed too.
    const unlisted = decision.allowed && commands.find((each) => !this.#isListed(each));
    return unlisted ? refusal("command", unlisted.slice(0, 2).join(" "), UNLISTED) : decision;
  }

  #isListed(argv: readonly string[]): boolean {
    const whitelist = this.#whitelist;
    const names = [argv[0]!, basename(argv[0]!)];
    return !whitelist || names.some((name) => whitelist.vouchedWords(name, asCatalogued(argv)).count > 0);
  }
}
