import { CALLBACK, COUNT, FLAG, isRecord, type Rule, RUN_RULES, TEXT, TEXTS } from "../core/validate.js";
import { CONFIG_SHAPES, objectOf, oneOf, type PolicyConfig } from "../policy/config.js";

/** Bashful's config. It can only narrow what is served. */
export interface ServeConfig extends Pick<PolicyConfig, "commands" | "flags"> {
  /** `"whitelist"` allows only the listed commands and flags. Unset: `"blacklist"`, which allows what is not denied. */
  mode?: "blacklist" | "whitelist" | undefined;
}

export const CONFIG_SHAPE = objectOf({
  mode: oneOf(["blacklist", "whitelist"]),
  commands: CONFIG_SHAPES.commands,
  flags: CONFIG_SHAPES.flags,
});

export interface HandlerOptions {
  /** Each is a program's name, or the argv that prints its help, such as `["git", "log", "-h"]`. */
  commands: readonly (string | readonly string[])[];
  /** A config, or the path of its file. */
  config?: ServeConfig | string | undefined;
  /** Unlike elsewhere, capabilities default to all of them and the root to `/`. */
  policy?: PolicyConfig | undefined;
  /** Unset: `SAFESPAWN_TOKEN`, or a random one. `false` asks for none, on loopback only. */
  token?: string | false | undefined;
  /** The address that the server is bound to. On loopback, a foreign `Host` is refused. Unset: 127.0.0.1. */
  hostname?: string | undefined;
  allowGet?: boolean | undefined;
  allowOrigin?: string | undefined;
  /** Unset: 16. 0: no limit. */
  maxConcurrency?: number | undefined;
  /** For each stream of a JSON answer. Unset: 16 MiB. */
  maxOutputBytes?: number | undefined;
  /** Unset: none. */
  timeoutMs?: number | undefined;
  sandbox?: boolean | undefined;
  /** Hears of start-up, each command and each refusal. */
  log?: ((message: string) => void) | undefined;
}

export interface ServeOptions extends HandlerOptions {
  /** Unset: 3000. 0: any free one. */
  port?: number | undefined;
}

const isCommand = (value: unknown): boolean =>
  TEXT[0](value) || (TEXTS[0](value) && TEXT[0]((value as string[])[0]));

export const HANDLER_RULES = {
  commands: [(value) => Array.isArray(value) && value.every(isCommand), "an array of names or argvs"],
  config: [(value) => TEXT[0](value) || isRecord(value), "a path or an object"],
  policy: [isRecord, "a policy's config"],
  token: [
    (value) => value === false || (typeof value === "string" && /^[!-~]+$/.test(value)),
    "printable ASCII with no spaces, or false",
  ],
  hostname: TEXT,
  allowGet: FLAG,
  allowOrigin: [
    (value) => value === "*" || URL.parse(`${value}`)?.origin === value,
    'an origin such as https://example.com, or "*"',
  ],
  maxConcurrency: COUNT,
  maxOutputBytes: COUNT,
  timeoutMs: RUN_RULES.timeoutMs,
  sandbox: FLAG,
  log: CALLBACK,
} satisfies Record<keyof HandlerOptions, Rule>;
