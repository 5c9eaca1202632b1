/** The import rules of docs/architecture.md, as a `deno lint` plugin. */
import { dirname, relative, resolve } from "node:path";

const ROOT = resolve(import.meta.dirname!, "..");

/** What touches files, processes or sockets. */
const HOST_MODULE = /^node:(fs|child_process|net)\b/;
const HOST_MEMBER =
  /^(Command|kill|dlopen|connect\w*|listen\w*|serve|watchFs|(open|create|read(Text)?File|write(Text)?File|readDir|readLink|l?stat|realPath|mkdir|makeTemp(Dir|File)|remove|rename|copyFile|chmod|symlink|link)(Sync)?)$/;

/** The plugins that work on this machine, by path. Any other must go through a seam, or it could not move. */
const ON_THE_HOST = [
  // The local execution world, and the ways out of it.
  "plugins/(fs/(_?local|_sift_worker)|subprocess/|sandbox/|shell/pwsh|ssh/)",
  // Tenon's own state and the user's settings, which stay here wherever the agent works.
  "plugins/(home/|credentials/|sessions/|attachments/local|feedback/local|spill/store|settings/|skills/folders|presets/)",
  // Loading plugins, and surfaces.
  "plugins/(confine|hmr|tui|web)/|codemode/command",
].map((paths) => new RegExp(`^(${paths})`));

function needsSeam(file: string): boolean {
  return /^(plugins|codemode)\//.test(file) && !ON_THE_HOST.some((paths) => paths.test(file));
}

/** Why the file `from` may not import `specifier`, if it may not. Both rules speak of paths from the project's root. */
function importProblem(from: string, specifier: string): string | undefined {
  if (/^(jsr|https?):/.test(specifier)) return "Tenon builds from npm alone.";
  const inPlugin = /^(plugins|codemode)\//.test(from) && from !== "plugins/catalog.ts";
  if (HOST_MODULE.test(specifier) && needsSeam(from)) return "Only providers touch the host.";
  if (!specifier.startsWith(".")) return undefined;

  const to = relative(ROOT, resolve(ROOT, dirname(from), specifier));
  if (from.startsWith("kernel/")) {
    if (!to.startsWith("kernel/")) return "The kernel imports nothing from the rest of the project.";
    if (to.startsWith("kernel/boot/") && !from.startsWith("kernel/boot/")) return "The kernel's core knows no boot.";
  }
  const folder = (path: string) => path.match(/^(codemode|plugins\/[^/]+)\//)?.[0];
  const isOwnPrivate = folder(to) === folder(from) && to.includes("/_");
  if (inPlugin && !to.endsWith("/mod.ts") && !isOwnPrivate) {
    return "A plugin imports only the kernel's entry, a mod.ts, the _* files of its own folder, and packages.";
  }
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
