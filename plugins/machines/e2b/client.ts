/** The sandbox's life. Its lease is renewed while Tenon runs, so one that Tenon could not delete soon lapses. */
import { Sandbox } from "e2b";
import { type Context, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { MACHINE, open } from "./_channel.ts";
import type {} from "./mod.ts";

export const name = "e2b/client";
export const inject = ["credentials"] as const;

export const Config = z.strictObject({
  apiKeyEnv: z.string().min(1).default("E2B_API_KEY").describe("The name of the credential that holds the key"),
  template: z.string().min(1).default("base"),
  cwd: z.string().startsWith("/").default("/home/user/workspace").describe("The workspace, made if it is missing"),
  lifetimeMs: z.int().min(10_000).max(86_400_000).default(300_000).describe("How long the sandbox could outlive Tenon"),
  network: z.boolean().default(true).describe("Whether the sandbox can reach the internet"),
  apiUrl: z.url().optional().describe("For a deployment of your own"),
  sandboxUrl: z.url().optional().describe("For a deployment of your own"),
});

export async function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): Promise<void> {
  const { apiKeyEnv, template, cwd, lifetimeMs, network, apiUrl, sandboxUrl } = config;
  let current: Promise<Sandbox> | undefined;
  let renewal: ReturnType<typeof setInterval> | undefined;

  async function key(): Promise<string> {
    const found = await ctx.credentials.resolve(apiKeyEnv);
    if (found) return found.value;
    throw new TenonError("MISSING_CREDENTIAL", `E2B needs a key: set ${apiKeyEnv}.`);
  }

  async function create(): Promise<Sandbox> {
    const options = { apiKey: await key(), apiUrl, sandboxUrl, timeoutMs: lifetimeMs, allowInternetAccess: network };
    const sandbox = await Sandbox.create(template, options);
    await sandbox.files.makeDir(cwd).catch(async (error) => {
      await sandbox.kill();
      throw error;
    });
    // Two renewals in a row may fail before it matters, and the next call would then say so.
    renewal = setInterval(() => sandbox.setTimeout(lifetimeMs).catch(() => {}), lifetimeMs / 3);
    return sandbox;
  }

  const getSandbox = () =>
    current ??= create().catch((cause) => {
      current = undefined;
      throw new TenonError("CONNECTION_FAILED", `Cannot start an E2B sandbox: ${messageOf(cause)}`, { cause });
    });

  await key();
  ctx.effect(() => async () => {
    const sandbox = await current?.catch(() => undefined);
    clearInterval(renewal);
    await sandbox?.kill();
  });
  ctx.provide("e2b", {
    name: MACHINE,
    cwd,
    getSandbox,
    open: async (command, terminal) => open(await getSandbox(), command, terminal),
  });
}
