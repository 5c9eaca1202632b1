/**
 * Tenon: the program when run, and the library when imported.
 *
 * ```ts
 * await using ctx = await boot({ flags: { model: "openai/gpt-5" } });
 * const { text } = await ask(ctx, "Explain this project");
 * ```
 * @module
 */
import type { Context, Root } from "tenon";
import { product } from "./bundles/product.ts";
import { boot as bootProduct, defaultHome } from "./kernel/boot/app.ts";
import { parseCommandLine } from "./kernel/boot/command_line.ts";
import { main } from "./kernel/boot/main.ts";
import { type Operation, printError, resolvePath } from "./kernel/boot/mod.ts";
import type { Agent, Outcome } from "./plugins/core/agents/mod.ts";
import { textOf } from "./plugins/core/llm/mod.ts";

export * from "tenon";
export type * from "./plugins/api.ts";
export { pluginMessage, textOf, userMessage } from "./plugins/core/llm/mod.ts";

export interface BootOptions {
  /** By default `library`, which is the bundle `base` alone. A profile's front end is mounted but not run. */
  profile?: string;
  cwd?: string;
  /** By default `TENON_HOME`, else `~/.tenon`. */
  home?: string;
  /** Patch files. */
  patches?: readonly string[];
  /** A last patch, as data. Give modules and grants as absolute paths. */
  operations?: readonly Operation[];
  /** The command line's flags by name, such as `{ model: "openai/gpt-5", ephemeral: true }`. */
  flags?: Readonly<Record<string, string | number | boolean>>;
  /** Reload when a patch file or a module is saved. */
  watch?: boolean;
  /** By default warnings go to stderr. */
  warn?(message: string): void;
}

/** Boots a tree and resolves to its root, which can use every service. Disposing the root unloads everything. */
export async function boot(options: BootOptions = {}): Promise<Root> {
  const cwd = resolvePath(Deno.cwd(), options.cwd ?? ".");
  const argv = Object.entries(options.flags ?? {}).filter(([, value]) => value !== false)
    .map(([name, value]) => value === true ? `--${name}` : `--${name}=${value}`);
  const watcher = options.watch ? [{ insert: [{ id: "hmr", name: "hmr/watch" }] }] : [];
  const { root } = await bootProduct({ ...product, profiles: { library: ["base"], ...product.profiles } }, {
    cwd,
    home: options.home ? resolvePath(Deno.cwd(), options.home) : await defaultHome(),
    profile: options.profile ?? "library",
    patches: options.patches?.map((path) => resolvePath(cwd, path)) ?? [],
    operations: [...watcher, ...options.operations ?? []],
    flags: parseCommandLine(argv, product).flags,
    args: [],
    warn: options.warn ?? ((message) => printError(`tenon: ${message}`)),
  });
  return root;
}

/** Gives a task to an agent, or to a new one that lasts for this task alone, and resolves to its answer. */
export async function ask(who: Context | Agent, task: string): Promise<Outcome & { text: string; sessionId: string }> {
  const agent = "followup" in who ? who : await who.agents.create();
  try {
    agent.followup(task);
    const outcome = await agent.whenSettled();
    const reply = outcome.ok ? agent.session.latest("assistant/message")?.data.message.content : undefined;
    return { ...outcome, text: textOf(reply ?? []), sessionId: agent.id };
  } finally {
    if (agent !== who) await agent.dispose();
  }
}

if (import.meta.main) await main(product);
