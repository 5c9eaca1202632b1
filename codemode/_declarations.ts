/** What the model is told about `tools`: everyday tools in the prompt, and the rest when a program asks. */
import { didYouMean, TenonError } from "tenon";
import { oneLine } from "../lib/text/mod.ts";
import { RUN_CODE, type Tool, type ToolMode, type Tools } from "../plugins/core/tools/mod.ts";
import { MODULE_NAMES } from "./_modules.ts";
import { comment, memberName, typeOf } from "./_typescript.ts";

/** Past this, the names of deferred tools are summed up by their prefixes. */
const NAMES_LENGTH = 2000;
const SEARCH_RESULTS = 20;
const HELPERS = [
  "search(words: string): Promise<{name: string; description: string}[]>;",
  "describe(name: string): Promise<string>;",
];

/** A pure function of its arguments, so that the same tools give the same bytes. */
export function promptFor(tools: Tools, visible: readonly Tool[], mode: Exclude<ToolMode, "native">): string {
  const everyday = visible.filter((tool) => !tool.deferred && tool.name !== RUN_CODE);
  const deferred = visible.filter((tool) => tool.deferred);
  const parts = mode === "code"
    ? [
      `Call tools from a ${RUN_CODE} program:`,
      "declare const tools: {",
      ...everyday.map((tool) => declare(tools, tool)),
      "};",
    ]
    : [
      `Use ${RUN_CODE} for batches and to filter large results, direct calls for single steps. ` +
      "In a program, tools take the same arguments and resolve to whole values:",
      ...everyday.filter((tool) => tool.output?.schema).map((tool) =>
        `${memberName(tool.name)}: ${typeOf(tools.describe(tool).output)}`
      ),
    ];
  const has = (name: string) => visible.some((tool) => tool.name === name);
  parts.push(
    `A program can import ${MODULE_NAMES}. store.get(key) and store.set(key, json) last between programs.` +
      (has("bash") ? " Its commands run in order, unless each has parallel: true." : "") +
      (has("llm") ? " To judge many items, use tools.llm({prompt, schema?}): {text} or {value}, not subagents." : ""),
  );
  if (deferred.length) {
    parts.push(
      `More tools: ${summarise(deferred)}. In a program, await tools.search("words") finds tools, ` +
        'and await tools.describe("name") gives the declaration of a tool, a module or store.',
    );
  }
  return parts.join("\n");
}

/** The answer to `tools.describe`. */
export async function describe(tools: Tools, visible: readonly Tool[], name: string): Promise<string> {
  const tool = visible.find((tool) => tool.name === name);
  if (tool) return declare(tools, tool);
  const { MANUAL } = await import("./_manual.ts");
  const entry = MANUAL.get(name) ?? MANUAL.get(`node:${name}`);
  if (entry) return entry;
  const hint = didYouMean(name, visible.map((tool) => tool.name)) ||
    ` Find one with tools.search, or ask about ${[...MANUAL.keys()].join(", ")}.`;
  throw new TenonError("UNKNOWN_TOOL", `There is no tool "${name}".${hint}`);
}

/** What `tenon code --types` prints. A value of no known type is `any`, so that an editor lets it be used. */
export async function declarationFile(tools: Tools, visible: readonly Tool[]): Promise<string> {
  const { MANUAL } = await import("./_manual.ts");
  const members = [
    ...visible.filter(({ name }) => name !== RUN_CODE).map((tool) => declare(tools, tool, "any")),
    ...HELPERS.filter((helper) => !visible.some(({ name }) => helper.startsWith(`${name}(`))),
  ];
  return [
    "// What a program of tenon code can use. To bring it up to date: tenon code --types",
    `declare const tools: {\n${members.join("\n").replace(/^/gm, "  ")}\n};`,
    "/** What a call that failed or was denied throws. */\n" +
    "declare class ToolCallError extends Error {\n  toolName: string;\n  code: string;\n}",
    ...MANUAL.values(),
  ].join("\n\n") + "\n";
}

/** The answer to `tools.search`, best first. A rare word counts for more, and a word in the name for most. */
export function search(visible: readonly Tool[], query: string): { name: string; description: string }[] {
  const words = new Set(query.slice(0, 500).toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [""]);
  const entries = visible.filter(({ name }) => name !== RUN_CODE).map(({ name, description }) => {
    return { name, description, text: `${name} ${description}`.toLowerCase(), score: name === query ? Infinity : 0 };
  });
  for (const word of words) {
    const stem = word.replace(/(?<=...)s$/, "");
    const hits = entries.filter(({ text }) => text.includes(stem));
    const weight = Math.log(1 + entries.length / hits.length);
    for (const hit of hits) hit.score += hit.name.toLowerCase().includes(stem) ? 3 * weight : weight;
  }
  return entries.filter(({ score }) => score).sort((a, b) => b.score - a.score).slice(0, SEARCH_RESULTS)
    .map(({ name, description }) => ({ name, description: oneLine(description, 200) }));
}

function declare(tools: Tools, tool: Tool, unknown?: string): string {
  const { name, description, parameters, output } = tools.describe(tool);
  const signature = `${memberName(name)}(args: ${typeOf(parameters, true)}): Promise<${
    typeOf(output, true, unknown)
  }>;`;
  return `${comment(description)}\n${signature}`.trim();
}

function summarise(tools: readonly Tool[]): string {
  const names = tools.map(({ name }) => name);
  const all = tools.map(mention).join(", ");
  if (all.length <= NAMES_LENGTH) return all;
  const groups = Map.groupBy(names, (name) => name.match(/^.+?__.+?__/)?.[0] ?? name);
  const entries = [...groups].map(([prefix, { 0: first, length }]) => length > 1 ? `${prefix}* (${length})` : first);
  let length = 0;
  const shown = entries.filter((entry) => (length += entry.length + 2) <= NAMES_LENGTH);
  return shown.join(", ") + (shown.length < entries.length ? ` and others, ${names.length} in all` : "");
}

/** A name of one word, such as `workflow`, says too little to be looked up when it is needed. */
function mention({ name, description }: Tool): string {
  const purpose = /^[a-z]+$/i.test(name) && oneLine(description.split(/[.:]\s/)[0].replace(/\.$/, ""), 60);
  return purpose ? `${name} (${purpose})` : name;
}
