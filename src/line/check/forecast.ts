import { UNKNOWN } from "../../policy/internal.js";
import type { Flows } from "../downloads.js";
import type { Place } from "../state.js";

/** What is known of a shell at one point of the line. */
export interface Forecast extends Place {
  /** Shared by the commands that share a descriptor. Undefined once one of them may have read part of a text. */
  input: { stdin: string | boolean | undefined };
  flows: Flows;
  /** Commands that cannot be seen have run before this, so any variable or function may have changed. */
  isBlind?: boolean | undefined;
  /** This is a function that a later line may call, when any variable may have changed. */
  isLater?: boolean | undefined;
}

export const isUnknown = (text: unknown): boolean => typeof text === "string" && text.includes(UNKNOWN);

export const forked = (place: Forecast, flows = place.flows): Forecast => ({
  ...place,
  variables: place.variables.copy(),
  flows,
});

export function forgetFolder(place: Forecast): void {
  place.cwd = place.logicalCwd = undefined;
  for (const name of ["PWD", "OLDPWD"]) place.variables.set(name, UNKNOWN);
}

export function blind(place: Forecast): void {
  forgetFolder(place);
  place.parameters = [UNKNOWN];
  place.isBlind = true;
  if (typeof place.input.stdin === "string") place.input.stdin = undefined;
}
