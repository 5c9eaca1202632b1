/** The files that `tenon plugin new` writes. */

/** The folder of a bundle in which its author has Tenon's types and modules. It is no part of the package. */
export const SDK = ".tenon-sdk";

export function starter(name: string): Record<string, string> {
  const tool = `${name.replaceAll("-", "_")}_greet`;
  const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;
  return {
    "tenon.patch.yml": `- insert:
    - id: ${JSON.stringify(name)}
      name: ./plugin.ts
      # It runs confined. Whoever installs it is shown this list, such as { net: [api.example.com], read: [$CWD] }.
      permissions: {}
`,
    "plugin.ts": `import type { Context } from "tenon";
import * as z from "zod";

export const inject = ["tools", "commands"] as const;
export const Config = z.object({ greeting: z.string().default("Hello") });

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const greet = (name: string) => \`\${config.greeting}, \${name}!\`;

  // For the model, and for programs.
  ctx.tools.register({
    name: "${tool}",
    description: "Greet somebody by name.",
    parameters: z.object({ name: z.string().describe("Whom to greet") }),
    readOnly: true,
    execute: ({ name }) => greet(name),
  });

  // For people.
  ctx.commands.register({
    name: "${name}-greet",
    description: "Greet somebody by name",
    hint: "[name]",
    execute: ({ input }) => greet(input || "world"),
  });
}
`,
    "plugin_test.ts": `import assert from "node:assert/strict";
import { tenon } from "tenon/testing";

Deno.test("the tool greets by name", async () => {
  const input = 'return await tools.${tool}({ name: "Ada" })';
  assert.equal(await tenon(["code", "-"], { input }), "Hello, Ada!");
});

Deno.test("the command greets as the user has set it to", async () => {
  const patch = [{ id: "${name}", config: { greeting: "Hi" } }];
  assert.equal(await tenon(["/${name}-greet Ada"], { patch }), "Hi, Ada!");
});
`,
    "deno.json": json({
      tasks: { check: "deno check", test: "deno test -A" },
      imports: { "tenon": `./${SDK}/tenon.js`, "tenon/testing": `./${SDK}/testing.ts`, "zod": `./${SDK}/zod.js` },
      exclude: [SDK],
      // With a package.json beside it, Deno would look for Node's types in node_modules.
      nodeModulesDir: "none",
      fmt: { lineWidth: 120 },
    }),
    "package.json": json({ name, version: "0.1.0", description: "A plugin for Tenon", type: "module" }),
    "README.md": `# ${name}

A plugin for Tenon, with the tool \`${tool}\` and the command \`/${name}-greet\`.

\`\`\`sh
tenon plugin types             # after a clone or an upgrade: writes Tenon's types into ${SDK}/
deno task check
deno task test
tenon --patch tenon.patch.yml  # try it; a saved edit applies at once
tenon plugin add .             # install it
\`\`\`
`,
  };
}

/** `tenon/testing`. `command` starts the Tenon that writes it. */
export function testing(command: readonly string[]): string {
  return `/** Runs the bundle in the real Tenon: the one that wrote this folder, or the file in \`TENON_BIN\`. */
const WRITER: string[] = ${JSON.stringify(command)};

export interface Options {
  /** Its stdin, such as the program for \`["code", "-"]\`. */
  input?: string;
  /** A patch that follows the bundle's own. */
  patch?: readonly object[];
  /** By default an empty folder. */
  cwd?: string;
  /** It has no variables but these and \`PATH\`, so no key of yours, and an empty home. */
  env?: Record<string, string>;
}

/** Resolves to what it printed, less the last newline. If it fails, this rejects with its stderr. */
export async function tenon(args: readonly string[], options: Options = {}): Promise<string> {
  const scratch = await Deno.makeTempDir({ prefix: "tenon-plugin-test-" });
  try {
    await Deno.mkdir(\`\${scratch}/project\`);
    await Deno.writeTextFile(\`\${scratch}/patch.yml\`, JSON.stringify(options.patch ?? []));
    const patches = [\`--patch=\${import.meta.dirname}/../tenon.patch.yml\`, \`--patch=\${scratch}/patch.yml\`];
    const [program, ...first] = await command();
    const child = new Deno.Command(program, {
      args: [...first, ...patches, ...args],
      cwd: options.cwd ?? \`\${scratch}/project\`,
      clearEnv: true,
      env: { ...caches(), PATH: Deno.env.get("PATH") ?? "", HOME: \`\${scratch}/user\`, ...options.env },
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    const feeding = new Blob([options.input ?? ""]).stream().pipeTo(child.stdin).catch(() => {});
    const [{ code, stdout, stderr }] = await Promise.all([child.output(), feeding]);
    if (code !== 0) throw new Error(\`tenon exited with \${code}: \${new TextDecoder().decode(stderr)}\`);
    return new TextDecoder().decode(stdout).replace(/\\n$/, "");
  } finally {
    await Deno.remove(scratch, { recursive: true });
  }
}

async function command(): Promise<string[]> {
  const named = Deno.env.get("TENON_BIN");
  if (named) return [named];
  return await Deno.stat(WRITER.at(-1)!).then(() => WRITER, () => ["tenon"]);
}

/** They stay the user's, or every test would unpack Tenon again. */
function caches(): Record<string, string> {
  const cache = Deno.env.get("XDG_CACHE_HOME") ?? \`\${Deno.env.get("HOME")}/.cache\`;
  return { XDG_CACHE_HOME: cache, DENO_DIR: Deno.env.get("DENO_DIR") ?? \`\${cache}/deno\` };
}
`;
}
