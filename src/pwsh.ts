import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { SpawnError } from "./core/errors.js";
import { safeSpawn } from "./core/safe-spawn.js";
import { isRecord } from "./core/shape.js";
import type { Encoding, SpawnOptions, SpawnResult } from "./core/types.js";

export type PwshValue =
  | string
  | number
  | boolean
  | null
  | readonly PwshValue[]
  | { readonly [name: string]: PwshValue | undefined };

export interface PwshOptions<As extends Encoding = "utf8"> extends Omit<
  SpawnOptions<As>,
  "cmd" | "args" | "stdin"
> {
  /** Bound to the script's `param()` block, as data. */
  params?: Readonly<Record<string, PwshValue | undefined>> | undefined;
}

// The only text that PowerShell gets on its command line. The script's path and its parameters come as JSON on stdin.
// - ConvertFrom-Json is of no use here: it turns any string that looks like a date into one.
// - PowerShell would take `N` as short for `Name`, so each name is checked first. A script that does not parse has no
//   ScriptBlock, and reports that when it is called.
// - A table is held back until its column widths are known. `exit` would drop it, and SetShouldExit does not.
const BOOTSTRAP = `
$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue'; $PSStyle.OutputRendering = 'PlainText'
[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
try {
  $private:script, $private:params = & {
    function ConvertFrom-Element($element) {
      switch ([string]$element.ValueKind) {
        Object { $table = @{}; foreach ($each in $element.EnumerateObject()) { $table.Add($each.Name, (ConvertFrom-Element $each.Value)) }; $table }
        Array { $list = [Collections.ArrayList]::new(); foreach ($each in $element.EnumerateArray()) { [void]$list.Add((ConvertFrom-Element $each)) }; , $list.ToArray() }
        String { $element.GetString() }
        Number { $whole = 0L; if ($element.TryGetInt64([ref]$whole)) { $whole } else { $element.GetDouble() } }
        True { $true }
        False { $false }
      }
    }
    $request = ConvertFrom-Element ([Text.Json.JsonDocument]::Parse([Console]::OpenStandardInput()).RootElement)
    $script = $ExecutionContext.InvokeCommand.GetCommand($request.path, 'ExternalScript')
    $names = foreach ($each in $script.Parameters.psbase.Values) { $each.Name; $each.Aliases }
    foreach ($name in $request.params.psbase.Keys) {
      if ($script.ScriptBlock -and $name -notin $names) { throw "The script has no parameter named '$name'." }
    }
    $script, $request.params
  }
  & $script @params
  $Host.SetShouldExit([int]$LASTEXITCODE)
} catch {
  [Console]::Error.WriteLine("$_")
  $Host.SetShouldExit(1)
}`;

const ARGS = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command", BOOTSTRAP];

/** Runs a PowerShell script that you wrote. Anything from elsewhere belongs in `params`, never in the script's text. */
export async function runPwsh<As extends Encoding = "utf8">(
  script: string,
  { params = {}, ...options }: PwshOptions<As> = {},
): Promise<SpawnResult<NoInfer<As>>> {
  if (typeof script !== "string") throw new TypeError("The script must be a string");
  if (!isRecord(params)) throw new TypeError('Option "params" must be an object');
  if ("stdin" in options) {
    throw new TypeError('Option "stdin" is not available here; pass the data in params');
  }
  // Only in a file does PowerShell honour `#Requires`, and let `exit` end the script without losing its output.
  const folder = await mkdtemp(join(tmpdir(), "safespawn-"));
  try {
    const path = join(folder, "script.ps1");
    const stdin = JSON.stringify({ path, params }, refuseLossyValue);
    await writeFile(path, script);
    return await safeSpawn<As>("pwsh", ARGS, { ...options, stdin });
  } catch (error) {
    if (!(error instanceof SpawnError && error.fault === "program" && error.code === "ENOENT")) throw error;
    const reason = "PowerShell 7.2 or later is not installed, or not on the search path";
    throw new SpawnError("pwsh", error.code, reason, error.fault);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** JSON would silently turn NaN into null, a Map into `{}`, and a function into nothing. */
function refuseLossyValue(name: string, value: unknown): unknown {
  const isData =
    value === undefined ||
    value === null ||
    typeof value === "string" ||
    typeof value === "boolean" ||
    Number.isFinite(value) ||
    Array.isArray(value) ||
    isRecord(value);
  if (!isData) throw new TypeError(`The parameter "${name}" must be a JSON value`);
  return value;
}
