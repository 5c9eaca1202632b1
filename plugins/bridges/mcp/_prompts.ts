/** A server's prompts, as the commands `/SERVER:PROMPT`. */
import { type Context, isRecord, TenonError } from "tenon";
import * as z from "zod";
import { frame, oneLine } from "../../../lib/text/mod.ts";
import type { Command } from "../../core/commands/mod.ts";
import { type Attachment, type Content, pluginMessage } from "../../core/llm/mod.ts";
import { ifNobodyAnswers, personAt } from "./_person.ts";
import type { Requests } from "./_requests.ts";
import { render, valueOf } from "./_result.ts";
import type { Person } from "./mod.ts";

const Argument = z.object({ name: z.string(), description: z.string().nullish(), required: z.boolean().nullish() });
const Prompt = z.object({
  name: z.string().min(1),
  title: z.string().nullish(),
  description: z.string().nullish(),
  arguments: z.array(Argument).nullish(),
});
type Argument = z.infer<typeof Argument>;

/** A word, perhaps in quotes, perhaps after `name=`. */
const WORD = /(?:([^\s="']+)=)?(?:"([^"]*)"|'([^']*)'|(\S+))/g;

/** Throws if the entry is malformed. */
export function promptCommand(ctx: Context<[]>, server: string, entry: unknown, requests: Requests): Command {
  const { data: prompt } = Prompt.safeParse(entry);
  if (!prompt) throw new Error("left out a prompt that has no name, or malformed arguments.");
  const wanted = prompt.arguments ?? [];
  const name = `${commandWord(server)}:${commandWord(prompt.name)}`;
  const hint = wanted.map(({ name, required }) => required ? `<${name}>` : `[${name}]`).join(" ");
  const misuse = (problem: string) => new TenonError("USAGE", `${problem} Usage: /${name} ${hint}`.trim());
  return {
    name,
    description: oneLine(prompt.description ?? prompt.title ?? `A prompt of the MCP server ${server}`, 200),
    hint: hint || undefined,
    yields: true,
    async execute({ agent, input, signal }) {
      const given = parseArguments(input, wanted);
      await askForRequired(given, wanted, personAt(ctx, agent, signal)).catch(ifNobodyAnswers);
      const missing = wanted.find(({ name, required }) => required && !given.has(name));
      if (missing) throw misuse(`It needs ${missing.name}.`);
      const params = { name: prompt.name, arguments: Object.fromEntries(given) };
      const { messages } = await requests.send("prompts/get", params, { agent, signal });
      const content = await contentOf(ctx, [messages].flat().filter(isRecord));
      if (content.length === 0) throw new TenonError("MCP_ERROR", `MCP server "${server}" gave an empty prompt.`);
      if (input && wanted.length === 0) content.push({ type: "text", text: input });
      // Not as the person's own words, in which the server could mention any file or session.
      agent.followup(pluginMessage("mcp/prompt", content, { task: true, server, prompt: prompt.name }));
    },
  };
}

function commandWord(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, "-").replace(/^[^\p{L}\p{N}]+/u, "");
}

/** Words fill the arguments that were not named, in order, and the last of those takes the rest as it was typed. */
function parseArguments(input: string, wanted: readonly Argument[]): Map<string, string> {
  const given = new Map<string, string>();
  const words: { value: string; typed: string }[] = [];
  let end = 0;
  for (const { 0: whole, 1: key, 2: double, 3: single, 4: bare, index } of input.matchAll(WORD)) {
    const value = double ?? single ?? bare;
    if (wanted.some(({ name }) => name === key)) given.set(key, value);
    else words.push({ value: key ? whole : value, typed: input.slice(end, index + whole.length) });
    end = index + whole.length;
  }
  const open = wanted.filter(({ name }) => !given.has(name));
  if (words.length && wanted.length && !open.length) {
    throw new TenonError(
      "USAGE",
      `Every argument is named, so "${words[0].value}" is left over. Quote a value with spaces.`,
    );
  }
  for (const [index, { name }] of open.slice(0, words.length).entries()) {
    const rest = index === open.length - 1 ? words.slice(index) : [];
    given.set(name, rest.length > 1 ? rest.map(({ typed }) => typed).join("").trim() : words[index].value);
  }
  return given;
}

async function askForRequired(given: Map<string, string>, wanted: readonly Argument[], person?: Person): Promise<void> {
  const questions = wanted.filter(({ name, required }) => required && !given.has(name))
    .map(({ name, description }) => ({
      id: name,
      header: "MCP",
      question: description ? `${name}: ${description}` : name,
    }));
  if (!person || questions.length === 0) return;
  for (const { id, custom } of await person.ask(questions)) if (custom) given.set(id, custom);
}

/** One message, in which any turns of the assistant's are quoted: the log holds only replies that a model gave. */
async function contentOf(ctx: Context<[]>, messages: Record<string, unknown>[]): Promise<Content[]> {
  const content: Content[] = [];
  for (const message of messages) {
    const images: Content[] = [];
    const attachImage = (attachment: Attachment) => void images.push({ type: "image", attachment });
    const text = render(await valueOf(ctx, { content: message.content }, { name: "The prompt", attachImage }));
    if (text) {
      content.push({ type: "text", text: message.role === "assistant" ? frame("assistant", text) : text }, ...images);
    }
  }
  return content;
}
