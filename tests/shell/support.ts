import { boot } from "../support/boot.ts";

/** Boots with one agent. `sh` calls bash as a program would, `direct` as the model does. */
export async function session(options = {}) {
  const ctx = await boot(options);
  const agent = await ctx.agents.create();
  return Object.assign(ctx, {
    agent,
    sh: (command, more = {}) => ctx.tools.call("bash", { command, ...more }, { agent }),
    async direct(command, more = {}, signal?) {
      const { content } = await ctx.tools.execute("bash", { command, ...more }, { agent, direct: true, signal });
      return content[0].text;
    },
  });
}

/** A number of seconds that no other process sleeps for, by which `isRunning` finds it. */
export const uniqueSleep = () => `sleep 600.${Math.floor(Math.random() * 1e12)}`;

export function isRunning(command) {
  return [...Deno.readDirSync("/proc")].some(({ name }) => {
    try {
      return /^\d+$/.test(name) &&
        Deno.readTextFileSync(`/proc/${name}/cmdline`).replaceAll("\0", " ").trim() === command;
    } catch {
      return false;
    }
  });
}

export const backend = (name, more = {}) => [{ id: "sandbox-backend", config: { backends: [name], ...more } }];
