/** What a project's file would do once trusted, and which other files that rests on. Nothing here runs any of it. */
import { isRecord } from "tenon";
import { link, quote, readPatch, realPath, resolvePath, type Row } from "../../../kernel/boot/mod.ts";
import { locate, readSettings } from "../../../lib/settings/mod.ts";
import { counted } from "../../../lib/text/mod.ts";
import { list, look } from "../../policy/sandbox/mod.ts";
import { describeHooks } from "../hooks/mod.ts";
import { describeServers, type ServerDescription } from "../mcp/mod.ts";
import { isScript, permissionsIn } from "../settings/mod.ts";
import { type Holding, hooksFolder, isFilled, type Source } from "./_sources.ts";

export interface Contents {
  holding: Holding;
  summary: string;
  details: string[];
  /** The scripts, modules and settings that it names. */
  paths: string[];
  /** Of its servers. */
  names?: string[];
}

type Reader = (source: Source) => Promise<Omit<Contents, "holding"> | undefined>;

const READERS: Partial<Record<Holding, Reader>> = { patch, servers, hooks, allow };

/** It is empty for a file that has nothing to trust. */
export async function contentsOf(source: Source): Promise<Contents[]> {
  const all = await Promise.all(source.holds.map(async (holding) => {
    const contents = await READERS[holding]?.(source);
    return contents ? [{ holding, ...contents }] : [];
  }));
  return all.flat();
}

async function patch({ path, folder }: Source): ReturnType<Reader> {
  const [{ operations }] = await readPatch(path, true, () => {});
  if (operations.length === 0) return undefined;
  const values = valuesIn(operations);
  const rows = values.filter((value): value is Row => isRecord(value) && typeof value.id === "string");
  const paths: string[] = [];
  const onFile = (file: string): void => {
    // A device or a pipe would be read for ever.
    if (look(realPath(file))?.isFile === false) throw new Error(`${file} is no ordinary file.`);
    paths.push(file);
  };
  for (const { name } of rows.filter(({ name }) => typeof name === "string" && /\.m?[jt]s$/.test(name))) {
    await link(resolvePath(folder, name!), { onFile });
  }
  const named = values.filter((value) => typeof value === "string").map((word) => locate(folder, word));
  paths.push(...named.filter((file) => isScript(file) || (/\.(jsonc?|toml|ya?ml)$/.test(file) && isFilled(file))));
  const lines = (await Deno.readTextFile(path)).split(/\r?\n/).filter((line) => line.trim());
  return {
    summary: "a patch",
    details: [
      "Changes Tenon itself; the config that it gives a row replaces yours:",
      ...lines.map((line) => `  ${line}`),
    ],
    paths,
  };
}

async function servers({ path, folder }: Source): ReturnType<Reader> {
  const all = await describeServers(path, folder);
  if (all.length === 0) return undefined;
  const place = (base: string, word: string) =>
    locate(base, word.replace(/^\$\{(workspaceFolder|CLAUDE_PROJECT_DIR|PWD)[^}]*\}/, () => folder));
  const scriptsOf = ({ command = [], cwd = "." }: ServerDescription) =>
    command.map((word) => place(place(folder, cwd), word)).filter(isScript);
  return {
    summary: counted(all.length, "MCP server"),
    names: all.map(({ name }) => name),
    details: all.flatMap(serverLines),
    paths: all.flatMap((server) => [...scriptsOf(server), ...server.reads]),
  };
}

function serverLines({ name, command, cwd, url, env, headers, oauth, reads }: ServerDescription): string[] {
  return [
    command
      ? `The MCP server ${name} runs, outside the sandbox: ${command.map(quote).join(" ")}`
      : `The MCP server ${name} is reached at ${url}`,
    ...cwd ? [`  in ${cwd}`] : [],
    ...Object.entries(env).map(([key, value]) => `  with ${key}=${value}`),
    ...Object.entries(headers).map(([key, value]) => `  with the header ${key}: ${value}`),
    ...Object.entries(oauth ?? {}).map(([key, value]) => `  with OAuth's ${key}: ${value}`),
    ...reads.map((file) => `  with what is in ${file}`),
  ];
}

async function hooks(source: Source): ReturnType<Reader> {
  const { path, folder } = source;
  if (!(await readSettings(path)).hooks) return undefined;
  const all = await describeHooks(path, folder);
  if (all.length === 0) return undefined;
  return {
    summary: counted(all.length, "hook"),
    details: all.map(({ event, matcher, command }) =>
      `A hook on ${event}${matcher && ` (${matcher})`} runs, outside the sandbox: ${command}`
    ),
    paths: [...all.flatMap(({ paths }) => paths), ...filesUnder(hooksFolder(source))].filter(isScript),
  };
}

async function allow({ path }: Source): ReturnType<Reader> {
  const rules = (await permissionsIn(path))?.allow ?? [];
  if (rules.length === 0) return undefined;
  return {
    summary: counted(rules.length, "allow rule"),
    details: [`Goes ahead without asking you: ${rules.join(", ")}`],
    paths: [],
  };
}

/** The value, and all that is in it. */
function valuesIn(value: unknown): unknown[] {
  return [value, ...typeof value === "object" && value ? Object.values(value).flatMap(valuesIn) : []];
}

function filesUnder(folder: string): string[] {
  return list(folder).filter(({ name }) => !/^(\.|node_modules$|venv$)/.test(name))
    .flatMap(({ name, isDirectory }) => isDirectory ? filesUnder(`${folder}/${name}`) : `${folder}/${name}`);
}
