// gh gets the variables that lead to the user's login. No other command sees them.
import { environment } from "../../../../core/safe-spawn.js";
import type { Review } from "../../../entry.js";
import { configFolder } from "../../../paths/home.js";
import { variableOf } from "./values.js";

/** The last two lead to the system's keyring. */
const LOGIN = [
  "GH_TOKEN",
  "GITHUB_TOKEN",
  "GH_HOST",
  "GH_CONFIG_DIR",
  "DBUS_SESSION_BUS_ADDRESS",
  "XDG_RUNTIME_DIR",
];
/** gh sends these to any host but github.com. */
const ENTERPRISE_LOGIN = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const START_NOTHING = {
  GH_PAGER: "cat",
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  GH_TELEMETRY: "0",
};

export const settingsFolder = (): string => process.env["GH_CONFIG_DIR"] || `${configFolder()}/gh`;

export function handOverLogin(review: Review, namedHosts: readonly string[]): void {
  const settings = `${settingsFolder()}/config.yml`;
  if (review.bounds.letsCommandsPlant(settings)) {
    review.needExec("path", settings, "says where gh sends its token, and commands may change it");
  }
  const ownHost = process.env["GH_HOST"];
  const staysAtHome =
    ownHost && [variableOf(review, "GH_HOST"), ...namedHosts].every((host) => host === ownHost);
  const login = environment(staysAtHome ? [...LOGIN, ...ENTERPRISE_LOGIN] : LOGIN);
  for (const [name, value] of Object.entries({ ...login, ...START_NOTHING })) {
    if (value !== undefined && !Object.hasOwn(review.changes, name)) review.start.env[name] ??= value;
  }
}
