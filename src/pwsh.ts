import { SpawnError } from "./core/errors.js";
import { safeSpawn } from "./core/safe-spawn.js";
import { isRecord } from "./core/shape.js";
import type { SpawnOptions, SpawnResult } from "./core/types.js";

export type PwshValue =
  | string
  | number
  | boolean
  | null
  | readonly PwshValue[]
  | { readonly [name: string]: PwshValue | undefined };

export interface PwshOptions extends Omit<SpawnOptions, "cmd" | "args" | "stdin"> {
  /** Bound to the script's `param()` block, as data. */
  params?: Readonly<Record<string, PwshValue | undefined>> | undefined;
}

// The only text that PowerShell gets on its command line. The script and its parameters come as JSON on stdin.
// ConvertFrom-Json is of no use here: it turns any string that looks like a date into one.
const BOOTSTRAP = `
$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue'; $PSStyle.OutputRendering = 'PlainText'
[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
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
try {
  $request = ConvertFrom-Element ([Text.Json.JsonDocument]::Parse([Console]::OpenStandardInput()).RootElement)
  $block = [scriptblock]::Create($request.script)
  $bound = $request.params
  Set-Item function:Invoke-Script $block
  foreach ($key in $bound.psbase.Keys) {
    if (-not (Get-Command Invoke-Script).ResolveParameter($key)) { throw "The script has no parameter named '$key'." }
  }
  & $block @bound
} catch {
  [Console]::Error.WriteLine("$_")
  exit 1
}
exit $LASTEXITCODE`;

/** Runs a PowerShell script that you wrote. Anything from elsewhere belongs in `params`, never in the script's text. */
export async function runPwsh(
  script: string,
  { params = {}, ...options }: PwshOptions = {},
): Promise<SpawnResult> {
  if (typeof script !== "string") throw new TypeError("The script must be a string");
  if (!isRecord(params)) throw new TypeError('Option "params" must be an object');
  if ("stdin" in options) {
    throw new TypeError('Option "stdin" is not available here; pass the data in params');
  }
  const stdin = JSON.stringify({ script, params }, (name, value) => {
    const isPlain =
      typeof value === "number"
        ? Number.isFinite(value)
        : typeof value === "object"
          ? !value || Array.isArray(value) || isRecord(value)
          : !/function|symbol|bigint/.test(typeof value);
    if (!isPlain) throw new TypeError(`The parameter "${name}" must be a JSON value`);
    return value;
  });
  try {
    return await safeSpawn("pwsh", ["-NoProfile", "-NonInteractive", "-Command", BOOTSTRAP], {
      ...options,
      stdin,
    });
  } catch (error) {
    if (!(error instanceof SpawnError) || !error.reason.includes("search path")) throw error;
    throw new SpawnError(
      "pwsh",
      error.code,
      "PowerShell 7.2 or later is not installed, or not on the search path",
    );
  }
}
