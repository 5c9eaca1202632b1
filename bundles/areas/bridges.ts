import type { FlagTarget, Permissions } from "../../kernel/boot/mod.ts";
import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "hooks/bridge": {
      load: () => import("../../plugins/hooks/bridge.ts"),
      // Not optional: hooks may be somebody's guards, so a run that cannot start them does not start.
      needs: ({ configPath = [] }) => toRunFrom([configPath].flat()),
    },
    "mcp/client": {
      load: () => import("../../plugins/mcp/client.ts"),
      // What a server needs besides is checked when it starts, so that the others still work.
      needs: ({ files = [] }) => files.length ? { read: files } : {},
    },
    "mcp/server": { load: () => import("../../plugins/mcp/server.ts"), surface: true },
    "skills/folders": {
      load: () => import("../../plugins/skills/folders.ts"),
      needs: { read: ["$HOME", "$CWD"] },
      optional: true,
    },
    "skills/service": { load: () => import("../../plugins/skills/service.ts"), optional: true },
    "skills/tool": { load: () => import("../../plugins/skills/tool.ts"), optional: true },
  },
  base: [
    { id: "mcp", name: "mcp/client" },
    { id: "hooks", name: "hooks/bridge" },
    {
      id: "skills",
      group: true,
      config: [
        { id: "skill-registry", name: "skills/service" },
        { id: "skill-folders", name: "skills/folders" },
        { id: "tool-skill", name: "skills/tool" },
      ],
    },
  ],
  bundles: { mcp: [{ insert: [{ id: "mcp-server", name: "mcp/server" }] }] },
  profiles: { mcp: ["base", "mcp"] },
  commands: { mcp: { usage: "mcp", help: "Offer run_code to an MCP host, on stdio", profile: "mcp" } },
  flags: {
    "mcp-config": {
      value: "FILE",
      help: 'MCP servers, in the usual {"mcpServers": {...}} file (repeatable)',
      set: (file, tree) => withFile(tree, "mcp", "files", file),
    },
    "hooks": {
      value: "FILE",
      help: "A Claude Code or Codex hooks file (repeatable)",
      set: (file, tree) => withFile(tree, "hooks", "configPath", file),
    },
  },
};

function toRunFrom(files: string[]): Permissions {
  return files.length ? { read: files, run: true, env: true } : {};
}

function withFile(tree: FlagTarget, id: string, key: string, file: string): Record<string, Record<string, unknown>> {
  return { [id]: { [key]: [tree.config(id)[key] ?? [], file].flat() } };
}
