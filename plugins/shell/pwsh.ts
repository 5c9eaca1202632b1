import type { Context } from "tenon";
import * as z from "zod";
import type {} from "./mod.ts";

export const name = "shell/pwsh";
export const Config = z.strictObject({ program: z.string().min(1).default("pwsh") });

const PROLOGUE = "[Console]::OutputEncoding = [Text.UTF8Encoding]::new(); $ProgressPreference = 'SilentlyContinue'; ";
/** Left alone, PowerShell turns every failing program's exit code into 1. */
const EPILOGUE = "\n\nif (-not $?) { exit $(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }) }";

export function apply(ctx: Context<[]>, { program }: z.infer<typeof Config>): void {
  const pwsh = [program, "-NoLogo", "-NoProfile"];
  const env = { POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };
  ctx.provide("shell", {
    language: "PowerShell",
    command: (command) => ({ argv: [...pwsh, "-NonInteractive", "-Command", PROLOGUE + command + EPILOGUE], env }),
    interactive(marker) {
      const prompt =
        `Remove-Module PSReadLine -ErrorAction Ignore; function prompt { [Console]::Write('${marker}'); 'PS> ' }`;
      return { argv: [...pwsh, "-NoExit", "-Command", prompt], env };
    },
  });
}
