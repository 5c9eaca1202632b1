/** What a page can ask of the host: each method is `POST /api/<name>` with JSON. */
import { codeOf, type Context, describeIssues, messageOf, type Services, TenonError } from "tenon";
import type * as z from "zod";
import { type Feed, reloaded } from "./_feed.ts";
import { refusal } from "./_gate.ts";
import { paneMethods } from "./_pane_methods.ts";
import { About, sessionMethods } from "./_session_methods.ts";
import { settingsMethods } from "./_settings_methods.ts";
import { turnMethods } from "./_turn_methods.ts";
import type { Handler } from "./mod.ts";

export interface Method<Params extends z.ZodType = z.ZodType, Result = unknown> {
  params: Params;
  run(params: z.output<Params>): Result | Promise<Result>;
}

export type Methods =
  & ReturnType<typeof sessionMethods>
  & ReturnType<typeof turnMethods>
  & ReturnType<typeof paneMethods>
  & ReturnType<typeof settingsMethods>;

/** A reload may be waiting for one of these. */
const ANSWERS = ["answer", "approve"];
/** The host's own words are for a command line. */
const LOCKED = "Another Tenon has this session open. Close that one, or choose Fork to go on with a copy.";

export function serveApi(ctx: Context<["app"]>, feed: Feed): Handler {
  const settings = settingsMethods(ctx, feed);
  const methods = new Map<string, Method>(
    Object.entries({ ...sessionMethods(ctx, feed), ...turnMethods(ctx, feed), ...paneMethods(ctx), ...settings }),
  );
  return async (request, { local }) => {
    const name = new URL(request.url).pathname.slice("/api/".length);
    const method = methods.get(name);
    if (!method) return refusal(404, `There is no method "${name}".`);
    if (request.method !== "POST") return refusal(405, "Use POST.");
    if (name in settings && !local) return refusal(403, "Settings can be used only on the machine that runs Tenon.");
    try {
      const parsed = method.params.safeParse(await request.json());
      if (!parsed.success) return refusal(400, describeIssues(parsed.error.issues));
      if (!ANSWERS.includes(name)) await reloaded(ctx);
      const result = await feed.warnings.about(About.safeParse(parsed.data).data?.id, () => method.run(parsed.data));
      return result instanceof Response ? result : Response.json(result ?? null);
    } catch (error) {
      if (codeOf(error) === "SESSION_LOCKED") return refusal(400, LOCKED);
      return refusal(/NOT_FOUND$/.test(codeOf(error)) ? 404 : 400, messageOf(error));
    }
  };
}

export function method<Params extends z.ZodType, Result>(
  params: Params,
  run: Method<Params, Result>["run"],
): Method<Params, Result> {
  return { params, run };
}

/** Services are looked up call by call, so that the app outlives a reload of any other row. */
export function need<K extends keyof Services>(ctx: Context<[]>, name: K): Services[K] {
  const service = ctx.get(name);
  if (service) return service;
  throw new TenonError("NO_SERVICE", `Cannot do that: nothing provides "${name}"; enable its row.`);
}
