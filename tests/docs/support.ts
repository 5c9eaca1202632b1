import { parse } from "yaml";

/** The row for an example that is saved as `plugin.ts`. Its first line may give its permissions. */
export function rowOf(text) {
  const [, permissions = "{}"] = /^\/\/.* with permissions: (.*)/.exec(text) ?? [];
  return { id: "example", name: "./plugin.ts", permissions: parse(permissions) };
}
