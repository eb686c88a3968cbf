import { type Fields, fits, FLAG, isRecord, listOf, objectOf, required, shape } from "../core/shape.js";
import { CALLBACK, COUNT, RUN_FIELDS, TEXT, TEXTS } from "../core/validate.js";
import { choice, CONFIG_FIELDS, type PolicyConfig } from "../policy/internal.js";

/** Bashful's config. It can only narrow what is served. */
export interface ServeConfig extends Pick<PolicyConfig, "commands" | "flags"> {
  /** `"whitelist"` allows only the listed commands and flags. Unset: `"blacklist"`, which allows what is not denied. */
  mode?: "blacklist" | "whitelist" | undefined;
}

export const CONFIG_SHAPE = objectOf<ServeConfig>({
  mode: choice(["blacklist", "whitelist"] as const),
  commands: CONFIG_FIELDS.commands,
  flags: CONFIG_FIELDS.flags,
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

const COMMAND = shape<string | string[]>(
  "a name or an argv",
  (value) => fits(value, TEXT) || (fits(value, TEXTS) && fits(value[0], TEXT)),
);

export const HANDLER_FIELDS: Fields<HandlerOptions> = {
  commands: required(listOf(COMMAND)),
  config: shape("a path or an object", (value) => fits(value, TEXT) || isRecord(value)),
  policy: shape("a policy's config", isRecord),
  token: shape(
    "printable ASCII with no spaces, or false",
    (value) => value === false || (typeof value === "string" && /^[!-~]+$/.test(value)),
  ),
  hostname: TEXT,
  allowGet: FLAG,
  allowOrigin: shape(
    'an origin such as https://example.com, or "*"',
    (value) => value === "*" || URL.parse(`${value}`)?.origin === value,
  ),
  maxConcurrency: COUNT,
  maxOutputBytes: COUNT,
  timeoutMs: RUN_FIELDS.timeoutMs,
  sandbox: FLAG,
  log: CALLBACK,
};
