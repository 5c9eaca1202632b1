import { TenonError } from "tenon";
import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "web/app": { load: () => import("../../plugins/web/app.ts"), needs: { read: ["$HOME"], write: ["$HOME"] } },
    "web/server": {
      load: () => import("../../plugins/web/server.ts"),
      needs: ({ host = "127.0.0.1", port = 3080 }) => ({ net: [port ? `${host}:${port}` : host] }),
      surface: true,
    },
  },
  bundles: { web: [{ insert: [{ id: "web", name: "web/server" }, { id: "web-app", name: "web/app" }] }] },
  profiles: { web: ["base", "long-lived", "web"] },
  commands: { web: { usage: "web", help: "Chat in the browser", profile: "web" } },
  flags: {
    "port": {
      value: "N",
      help: "The web app's port; default 3080, and 0 picks one",
      set(text) {
        if (/^\d+$/.test(text) && Number(text) < 65536) return { web: { port: Number(text) } };
        throw new TenonError("USAGE", `--port takes a number from 0 to 65535, not "${text}".`);
      },
    },
    "no-open": { help: "Do not open the web app in a browser", set: () => ({ web: { open: false } }) },
    "trusted-host": {
      value: "HOST",
      help: "Another name by which the web app is reached, as through a proxy; repeatable",
      set: (host, tree) => ({ web: { trustedHosts: [...tree.config("web").trustedHosts as string[] ?? [], host] } }),
    },
  },
};
