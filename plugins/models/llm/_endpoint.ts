/** A conversation held with a server of one's own must not drift to the public one because a flag was left out. */
import { TenonError } from "tenon";
import type { CallConfig } from "../../core/llm/mod.ts";
import { projection, type Session } from "../../core/sessions/mod.ts";

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** The provider's requests go to this origin from here on. Its built-in default is logged only if asked for. */
    "llm/endpoint": { provider: string; origin: string };
  }
}

const origins = projection(
  () => new Map<string, string>(),
  (known, event) => event.type === "llm/endpoint" ? known.set(event.data.provider, event.data.origin) : known,
);

/** `fallback` is the built-in URL, when that is in use because nothing names another. */
export function keepEndpoint(
  session: Session,
  { provider, model }: CallConfig,
  origin: string,
  fallback?: string,
): void {
  const last = origins(session).get(provider);
  if (last === origin) return;
  if (!fallback) session.append("llm/endpoint", { provider, origin });
  else if (last) {
    throw new TenonError(
      "ENDPOINT_CHANGED",
      `This conversation ran on ${last}, and would now go to ${origin}. Repeat --model ${provider}/${model} ` +
        `--base-url URL, or give --base-url ${fallback} to move it there.`,
    );
  }
}
