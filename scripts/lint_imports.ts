/** The import rules of docs/architecture.md, as a `deno lint` plugin. Paths are from the project's root. */
import { globSync, readFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";

const ROOT = resolve(import.meta.dirname!, "..");

/** Lowest first. Imports point down, or stay within a layer. */
const LAYERS = ["kernel", "lib", "plugins/core", "codemode"].concat(
  ["machines", "policy", "context", "models", "execution", "work", "bridges", "history", "frontends"]
    .map((group) => `plugins/${group}`),
);

/** What touches files, processes or sockets. */
const HOST_MODULE = /^node:(fs|child_process|net)\b/;
const HOST_MEMBER =
  /^(Command|kill|dlopen|connect\w*|listen\w*|serve|watchFs|(open|create|read(Text)?File|write(Text)?File|readDir|readLink|l?stat|realPath|mkdir|makeTemp(Dir|File)|remove|rename|copyFile|chmod|symlink|link)(Sync)?)$/;

/** The plugins that work on this machine. Any other must go through a seam, or it could not move. */
const ON_THE_HOST = [
  // This machine's own providers and sandbox, and the ways out of it.
  "machines/(fs/(_?local|_sift_worker)|subprocess/|ssh/)|policy/sandbox/|execution/shell/pwsh",
  // Tenon's own state and the user's settings, which stay here wherever the agent works.
  "core/(home|credentials|presets)/|history/(sessions/|feedback/local)|context/(attachments/local|spill/store)",
  "policy/approval/_(paths|project|saved)",
  "bridges/(mcp/_oauth|packages/|project/|settings/|skills/)|work/subagent/_?folders",
  "execution/checkpoints/_(folders|journal|leases|local|pinned|scan|store)",
  // Loading plugins, and front ends.
  "policy/confine/|core/hmr/|frontends/(batch|tui|web)/|codemode/command",
].map((paths) => new RegExp(`^(plugins/)?(${paths})`));

const SPECIFIER = /(?:\b(?:from|import|module) |\bimport\()"(\.[^"]+)"/g;

function layerOf(file: string): number {
  return LAYERS.findIndex((layer) => file.startsWith(`${layer}/`));
}

/** The unit of privacy and of cycles. */
function folderOf(file: string): string | undefined {
  return file.match(/^(codemode|lib\/[^/]+|plugins\/[^/]+\/[^/]+)\//)?.[1];
}

function needsSeam(file: string): boolean {
  return layerOf(file) > LAYERS.indexOf("lib") && !ON_THE_HOST.some((paths) => paths.test(file));
}

function target(from: string, specifier: string): string {
  return relative(ROOT, resolve(ROOT, dirname(from), specifier));
}

/** Why the file `from` may not import `specifier`, if it may not. */
function importProblem(from: string, specifier: string): string | undefined {
  if (/^(jsr|https?):/.test(specifier)) return "Tenon builds from npm alone.";
  if (HOST_MODULE.test(specifier) && needsSeam(from)) return "Only providers touch the host.";
  if (/^plugins\/.*\//.test(from) && layerOf(from) < 0) return "Its group is no layer; see scripts/lint_imports.ts.";
  if (!specifier.startsWith(".") || layerOf(from) < 0) return undefined;

  const to = target(from, specifier);
  // A program of its own, which hands the API to the plugin that it runs.
  if (from.endsWith("confine/_guest.ts") && to === "plugins/api.ts") return undefined;
  if (layerOf(to) < 0 || layerOf(to) > layerOf(from)) return `Imports point down: ${LAYERS.toReversed().join(", ")}.`;
  if (from.startsWith("kernel/")) {
    return to.startsWith("kernel/boot/") && !from.startsWith("kernel/boot/")
      ? "The kernel's core knows no boot."
      : undefined;
  }
  const [own, other] = [folderOf(from)!, folderOf(to)];
  if (!to.endsWith("/mod.ts") && !(other === own && to.includes("/_"))) {
    return "Import only a mod.ts, the _* files of your own folder, and packages.";
  }
  const cycle = other && other !== own && pathBetween(other, own);
  return cycle ? `This closes a cycle: ${[own, ...cycle].join(" → ")}.` : undefined;
}

const imported = new Map<string, Set<string>>();

/** The folders that one folder imports, types included. */
function importsOf(folder: string): Set<string> {
  return imported.getOrInsertComputed(folder, () => {
    const targets = globSync(`${folder}/**/*.{ts,tsx}`, { cwd: ROOT }).flatMap((file) =>
      Array.from(
        readFileSync(`${ROOT}/${file}`, "utf8").matchAll(SPECIFIER),
        ([, specifier]) => target(file, specifier),
      )
    );
    return new Set(targets.flatMap((file) => folderOf(file) ?? []));
  });
}

/** A chain of imports from one folder to another, if there is one. */
function pathBetween(from: string, to: string): string[] | undefined {
  const paths = new Map([[from, [from]]]);
  for (const [folder, path] of paths) {
    for (const next of importsOf(folder)) if (!paths.has(next)) paths.set(next, [...path, next]);
  }
  return paths.get(to);
}

export default {
  name: "tenon",
  rules: {
    imports: {
      create(context) {
        const file = relative(ROOT, context.filename);
        const check = ({ source }: { source: Deno.lint.Node | null }): void => {
          const message = source?.type === "Literal" && importProblem(file, String(source.value));
          if (message) context.report({ node: source, message });
        };
        return {
          ImportDeclaration: check,
          ImportExpression: check,
          ExportAllDeclaration: check,
          ExportNamedDeclaration: check,
          MemberExpression(node) {
            const { object, property } = node;
            const onDeno = object.type === "Identifier" && object.name === "Deno" && property.type === "Identifier";
            if (onDeno && HOST_MEMBER.test(property.name) && needsSeam(file)) {
              context.report({ node, message: "Only providers touch the host; use ctx.fs or ctx.subprocess." });
            }
          },
        };
      },
    },
  },
} satisfies Deno.lint.Plugin;
