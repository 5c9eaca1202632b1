/** Boots the real `base` bundle in this process, through the real loader. Only the model is scripted. */
import { product } from "../../bundles/product.ts";
import { boot as bootProduct } from "../../kernel/boot/app.ts";
import { serveModel } from "./model.ts";
import { workspace } from "./workspace.ts";

/**
 * Resolves to the root context, which can read every service, with `ws`, `model` and `warnings` on it. `patch` is a
 * last layer of operations; `flags` is `{name: value}`; pass `ws` to boot again in the same folders.
 */
export async function boot({ files, script = [], patch = [], flags = {}, ws: given } = {}) {
  const ws = given ?? workspace(files);
  const model = serveModel(script);
  const warnings = [];
  const cleanUp = async () => {
    await model[Symbol.asyncDispose]();
    if (!given) ws[Symbol.dispose]();
  };
  Deno.env.set("DEEPSEEK_API_KEY", "sk-scripted");
  const { root } = await bootProduct({ ...product, profiles: { test: ["base"] } }, {
    home: ws.home,
    cwd: ws.cwd,
    profile: "test",
    patches: [],
    operations: [
      ...["skill-folders", "agent-folders", "instructions"].map((id) => ({ id, config: { userHome: ws.user } })),
      ...patch,
    ],
    flags: Object.entries({ "base-url": model.url, ...flags }).map(([name, value]) => [name, String(value)]),
    args: [],
    warn: (message) => warnings.push(message),
  }).catch(async (error) => {
    await cleanUp();
    throw error;
  });
  return Object.assign(root, { ws, model, warnings, [Symbol.asyncDispose]: () => root.dispose().then(cleanUp) });
}

/** Gives an agent a task and resolves to the outcome once it has settled. */
export function ask(agent, task = "go") {
  agent.followup(task);
  return agent.whenSettled();
}

/** What `tenon doctor` would say of one subject, by status. */
export async function checkup(ctx, subject) {
  const said = {};
  const report = (finding) => finding.subject === subject && (said[finding.status] = finding.message);
  const about = { config: ctx.agents.defaultConfig(), report, signal: new AbortController().signal };
  await Promise.all(ctx.listeners("doctor/check").map(({ callback }) => callback(about)));
  return said;
}

/** The data of a session's events of one type. */
export function logged(session, type) {
  return session.events.filter((event) => event.type === type).map((event) => event.data);
}

/** Resolves to the first truthy result of `probe`. For what cannot announce itself, such as another process. */
export async function until(probe) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline;) {
    const found = await probe();
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  throw new Error(`Gave up waiting for ${probe}`);
}
