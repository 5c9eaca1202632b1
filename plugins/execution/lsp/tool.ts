import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { clip } from "../../../lib/text/mod.ts";
import { PATH_ALIASES } from "../../machines/fs/mod.ts";
import type { Answer, Place } from "./_answers.ts";
import type { Pool } from "./_pool.ts";

export const name = "lsp/tool";
export const inject = ["app", "fs", "sandboxPolicy", "subprocess", "tools"] as const;

const Server = z.strictObject({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
  extensionToLanguage: z.record(z.string(), z.string()).describe("Such as {.py: python}"),
  initializationOptions: z.unknown().optional(),
  settings: z.record(z.string(), z.unknown()).default({}).describe(
    "What the server gets when it asks for its settings",
  ),
});
export const Config = z.strictObject({
  servers: z.record(z.string(), Server).default({}).describe("By name. With none, there is no lsp tool"),
  timeoutMs: z.int().positive().max(2 ** 31 - 1).default(60_000),
});

const MAX_LOCATIONS = 100;
const MAX_CHARACTERS = 16_000;

export function apply(ctx: Context<typeof inject>, { servers, timeoutMs }: z.infer<typeof Config>): void {
  const owners = new Map<string, string>();
  const specs = Object.entries(servers).map(([name, { extensionToLanguage, ...server }]) => {
    const languages = new Map(
      Object.entries(extensionToLanguage).map(([ext, id]) => [ext.toLowerCase().replace(/^\*?\.?/, "."), id]),
    );
    for (const extension of languages.keys()) {
      const other = owners.get(extension);
      if (other) throw new TenonError("LSP_CONFLICT", `Both "${other}" and "${name}" serve ${extension}; keep one.`);
      owners.set(extension, name);
    }
    return { name, languages, ...server };
  });
  if (specs.length === 0) return;

  let pool: Promise<Pool> | undefined;
  const position = z.int().positive().optional();
  ctx.tools.register({
    name: "lsp",
    description: `Ask a language server about a ${[...owners.keys()].sort().join(" ")} file. ` +
      "line and character count from 1; diagnostics needs neither.",
    parameters: z.object({
      operation: z.enum(["goToDefinition", "findReferences", "goToImplementation", "hover", "diagnostics"]),
      file_path: z.string(),
      line: position,
      character: position,
    }).refine(
      ({ operation, line, character }) => operation === "diagnostics" || (line && character),
      "this operation needs line and character",
    ),
    aliases: { ...PATH_ALIASES, column: "character" },
    output: { schema: answerSchema(), render: (_, answer: Answer) => render(answer) },
    readOnly: true,
    timeoutMs,
    execute: async (query, exec): Promise<Answer> =>
      (await (pool ??= import("./_pool.ts").then(({ Pool }) => new Pool(ctx, specs)))).query(query, exec),
  });
}

function answerSchema(): z.ZodType {
  const place = z.object({ path: z.string(), line: z.number(), character: z.number() });
  return z.object({
    kind: z.enum(["locations", "hover", "diagnostics"]),
    locations: z.array(place).optional(),
    resolvedWorkspaceUri: z.string().optional(),
    hover: z.string().nullable().optional(),
    diagnostics: z.array(place.extend({ severity: z.string(), message: z.string() })).optional(),
  });
}

function render(answer: Answer): string {
  if (answer.kind === "hover") return clip(answer.hover ?? "Nothing is known about that position.", MAX_CHARACTERS);
  const items: (Place & { severity?: string; message?: string })[] = answer.kind === "locations"
    ? answer.locations
    : answer.diagnostics;
  const lines = items.slice(0, MAX_LOCATIONS).map((item) =>
    `${item.path}:${item.line}:${item.character}${item.message ? ` ${item.severity}: ${item.message}` : ""}`
  );
  const rest = items.length > MAX_LOCATIONS ? `\n[${items.length - MAX_LOCATIONS} more]` : "";
  return (clip(lines.join("\n"), MAX_CHARACTERS) || `No ${answer.kind}.`) + rest;
}
