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
  if (Deno.build.os !== "windows") makeFolders();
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

/** Outside Windows, PowerShell crashes unless these exist or can be made, and in the sandbox they cannot. */
function makeFolders(): void {
  for (const [kind, usual] of [["CACHE", ".cache"], ["CONFIG", ".config"], ["DATA", ".local/share"]]) {
    const folder = `${Deno.env.get(`XDG_${kind}_HOME`) ?? `${Deno.env.get("HOME")}/${usual}`}/powershell`;
    try {
      Deno.mkdirSync(kind === "DATA" ? `${folder}/Modules` : folder, { recursive: true });
    } catch {
      // PowerShell will name the folder if it turns out to need it.
    }
  }
}
