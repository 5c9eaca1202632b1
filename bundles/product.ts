/** The bundles and profiles that make Tenon's plugins one product. */
import type { Operation, Product, Row } from "../kernel/boot/mod.ts";
import { packageLayers } from "../plugins/bridges/packages/mod.ts";
import { projectLayers } from "../plugins/bridges/project/mod.ts";
import { catalog } from "../plugins/catalog.ts";
import { base } from "./base.ts";
import { commands, defaults } from "./commands.ts";
import { flags } from "./flags.ts";

const bundles: Product["bundles"] = {
  "base": adds(...base),
  "long-lived": adds({ id: "hmr", name: "hmr/watch" }, { id: "schedule", name: "schedule/reminders" }, {
    id: "idle",
    name: "agents/idle",
  }),
  "minimal": [{ id: "presets", config: { default: "minimal" } }],

  // Front ends
  "headless": adds({ id: "headless", name: "headless/run" }),
  "terminal": adds({ id: "terminal", name: "tui/chat" }),
  "web": adds(
    { id: "web", name: "web/server" },
    { id: "web-app", name: "web/app" },
    { id: "request-bodies", name: "sessions/bodies" },
    { id: "project-question", name: "project/question" },
  ),
  "sdk": adds({ id: "sdk", name: "sdk/server" }),
  "acp": adds({ id: "acp", name: "acp/server" }),
  "mcp": adds({ id: "mcp-server", name: "mcp/server" }),

  // Other machines
  "ssh": movesTo("ssh"),
  "e2b": movesTo("e2b"),

  // Presets. `standard` adds nothing to `base`.
  "preset/code": adds({ id: "offer", name: "presets/tools", config: { mode: "code" } }),
  "preset/minimal": adds({
    id: "offer",
    name: "presets/tools",
    config: { mode: "native", allow: ["read", "write", "edit", "bash"] },
  }),
  "preset/full": adds(
    { id: "dynamic", name: "dynamic/tools" },
    { id: "terminals", name: "terminal/tools" },
    { id: "tool-sessions", name: "sessions/tools" },
  ),
};

const profiles: Product["profiles"] = {
  "headless": ["base", "headless"],
  "terminal": ["base", "long-lived", "terminal"],
  "web": ["base", "long-lived", "web"],
  "sdk": ["base", "long-lived", "sdk"],
  "sdk-minimal": ["base", "long-lived", "sdk", "minimal"],
  "acp": ["base", "long-lived", "acp"],
  "mcp": ["base", "mcp"],
};

export const product: Product = {
  version: "0.2.0",
  catalog,
  bundles,
  profiles,
  commands,
  defaults,
  flags,
  packages: packageLayers,
  project: projectLayers,
  api: () => import("../plugins/api.ts"),
  confine: async () => (await import("../plugins/policy/confine/mod.ts")).confine,
};

function adds(...rows: Row[]): Operation[] {
  return [{ insert: rows }];
}

/** Moves files and processes to the machine that the row `id` connects to. */
function movesTo(id: string): Operation[] {
  return [
    { id: "fs", disabled: true },
    { id: "subprocess", disabled: true },
    ...adds(
      { id, name: `${id}/client` },
      { id: `${id}-fs`, name: `${id}/fs` },
      { id: `${id}-subprocess`, name: `${id}/subprocess` },
    ),
  ];
}
