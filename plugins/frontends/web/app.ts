/** The browser app's side of the host: its page, its API, its socket, and the plugins that other rows add to it. */
import type { Context } from "tenon";
import { scriptText } from "../../../lib/bundle/mod.ts";
import { shell } from "../../core/conversation/mod.ts";
import { digestText } from "../../core/sessions/mod.ts";
import { SCRIPTS } from "./_bundle.ts";
import { Feed } from "./_feed.ts";
import { refusal } from "./_gate.ts";
import { Guests } from "./_guests.ts";
import type { Handler, WebPage } from "./mod.ts";

export const name = "web/app";
export const inject = ["app", "webServer"] as const;

const ICON = `<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24' fill='%23b4530a'>` +
  `<path d='M2 3h20v6h-6v6H8V9H2zM2 11h4v6h12v-6h4v10H2z'/></svg>`;
/** `place` tells this launch's folder and home from those of another launch on the same port. */
const html = (place: string) =>
  `<!doctype html>
<html lang="en" data-place="${place}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<meta name="color-scheme" content="light dark">
<title>Tenon</title>
<link rel="icon" href="data:image/svg+xml,${ICON}">
<script type="module" src="/page.js"></script>
<body></body>
</html>`;

export function apply(ctx: Context<typeof inject>): void {
  const { webServer } = ctx;
  const feed = new Feed(ctx);
  const guests = new Guests(ctx.app, feed);
  const page = html(digestText(`${ctx.app.home}\n${ctx.app.cwd}`));
  let api: Promise<Handler> | undefined;

  ctx.inject(["commands"], ({ commands }) => commands.register({ ...shell, yields: true }));
  ctx.on("agent/dormant", ({ agent }) => agent.session.release());
  webServer.registerUpgrade("/api/events", (socket, url) => feed.connect(socket, url.searchParams.get("session")));
  webServer.register("/api/", async (request, visitor) => {
    api ??= import("./_api.ts").then(({ serveApi }) => serveApi(ctx, feed));
    return (await api)(request, visitor);
  });
  webServer.register("/api/images/", async ({ url }) => {
    const id = new URL(url).pathname.split("/").at(-1)!;
    const image = await ctx.get("attachments")?.readImage({ id }).catch(() => undefined);
    return image ? typed(image.data as Uint8Array<ArrayBuffer>, image.mediaType) : refusal(404, "The image is gone.");
  });
  for (const [path, script] of SCRIPTS) {
    let text: string | undefined;
    webServer.register(path, () => typed(text ??= scriptText(script), "text/javascript"));
  }
  webServer.register("/plugins/", ({ url }) => {
    const code = guests.code(new URL(url).pathname);
    return code ? typed(code, "text/javascript") : refusal(404, "That plugin is not mounted.");
  });
  webServer.registerFallback(({ url }) =>
    new URL(url).pathname === "/" ? typed(page, "text/html") : refusal(404, "There is nothing here.")
  );

  ctx.provide(
    "webPage",
    (caller): WebPage => ({ add: (source) => caller.effect(() => guests.add(caller.name, source)) }),
  );
}

function typed(body: BodyInit, type: string): Response {
  return new Response(body, { headers: { "content-type": type.replace(/^text.*/, "$&; charset=utf-8") } });
}
