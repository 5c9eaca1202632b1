import type { Context } from "tenon";

const OPENERS: Record<string, string[]> = { darwin: ["open"], windows: ["rundll32", "url.dll,FileProtocolHandler"] };

export function open(ctx: Context<["app"]>, url: string, env: Record<string, string>): void {
  const { href, protocol } = new URL(url);
  // Any other scheme could start a program.
  if (!/^https?:$/.test(protocol)) throw new Error(`only http and https addresses are opened, not ${protocol}`);
  const [command, ...args] = OPENERS[Deno.build.os] ?? ["xdg-open"];
  try {
    ctx.app.grants?.check("run", command);
    const silent = { stdin: "null", stdout: "null", stderr: "null" } as const;
    new Deno.Command(command, { args: [...args, href], env, clearEnv: true, detached: true, ...silent }).spawn()
      .unref();
  } catch {
    ctx.warn(`could not run ${command}; open the URL yourself.`);
  }
}
