import { session } from "../shell/support.ts";

export const NETWORK = { sandbox_permissions: "network", justification: "to fetch" };

/** A session with this config for the approval row. */
export const ruled = (config, options = {}) => session({ ...options, patch: [{ id: "approval", config }] });

/** Plays a person who gives these answers, and then says no. Returns the prompts so far. */
export function answering(ctx, ...answers) {
  const prompts = [];
  ctx.on("approval/request", (prompt) => {
    prompts.push(prompt);
    return answers.shift() ?? "rejected";
  });
  return prompts;
}
