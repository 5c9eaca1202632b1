/** From what a server answers to a value for programs and a text for the model. */
import { type Context, isRecord, type JsonSchema, messageOf, TenonError } from "tenon";
import { canonicalJson } from "../../../lib/text/mod.ts";
import type { Execution } from "../../core/tools/mod.ts";

type Block = Record<string, unknown>;
type Receiver = Pick<Execution, "name" | "attachImage">;

export interface McpValue {
  content: Block[];
  structuredContent?: unknown;
}

const CONTENT = {
  type: "array",
  items: { type: "object", properties: { type: { type: "string" }, text: { type: "string" } }, required: ["type"] },
};

export function valueSchema(structuredContent?: JsonSchema): JsonSchema {
  const { $defs, definitions } = structuredContent ?? {}; // References start at the root.
  return {
    type: "object",
    properties: { content: CONTENT, structuredContent },
    required: structuredContent ? ["content", "structuredContent"] : ["content"],
    $defs,
    definitions,
  };
}

/** Images become attachments. No base64 stays in the value, from where it could reach the model as text. */
export async function valueOf(ctx: Context<[]>, result: Block, exec: Receiver): Promise<McpValue> {
  const notes = new Map<unknown, string>();
  const content: Block[] = [];
  for (const block of [result.content].flat().filter(isRecord)) {
    const { data, blob, mimeType = "binary data", uri } = isRecord(block.resource) ? block.resource : block;
    const base64 = data ?? blob;
    if (typeof base64 !== "string") {
      content.push(block);
      continue;
    }
    const fate = String(mimeType).startsWith("image/") ? await attach(ctx, base64, exec) : "not shown";
    notes.set(base64, `[${mimeType}${uri ? ` at ${uri}` : ""}: ${fate}]`);
    content.push({ type: block.type, mimeType, text: notes.get(base64) });
  }
  let { structuredContent } = result;
  if (notes.size && structuredContent) {
    structuredContent = JSON.parse(JSON.stringify(structuredContent, (_, item) => item && notes.get(item) || item));
  }
  const value = { content, structuredContent: structuredContent ?? undefined };
  if (result.isError) {
    throw new TenonError("MCP_TOOL_ERROR", render(value) || `${exec.name} failed and gave no reason.`);
  }
  return value;
}

async function attach(ctx: Context<[]>, base64: string, exec: Receiver): Promise<string> {
  const attachments = ctx.get("attachments");
  if (!attachments) return "not shown";
  try {
    exec.attachImage(await attachments.saveImage({ data: Uint8Array.fromBase64(base64) }));
    return "attached";
  } catch (error) {
    return `not shown: ${messageOf(error)}`;
  }
}

/** Data that a server gives both as text and as `structuredContent` is shown once. */
export function render({ content, structuredContent }: McpValue): string {
  const texts = content.map((block) => {
    const { text, uri } = isRecord(block.resource) ? block.resource : block;
    if (typeof text === "string") return uri ? `${uri}\n${text}` : text;
    return `[${[block.type, uri, block.name, block.description].filter(Boolean).join(" ")}]`;
  });
  if (structuredContent !== undefined && !repeats(texts, structuredContent)) {
    texts.push(JSON.stringify(structuredContent));
  }
  return texts.join("\n");
}

/** Frameworks wrap a plain result in an object of one key, and give a list as one block for each item. */
function repeats(texts: string[], structured: unknown): boolean {
  const parsed = texts.map((text) => {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  });
  const shown = new Set([...parsed, parsed, texts, texts.join("\n")].map(canonicalJson));
  const wrapped = isRecord(structured) ? Object.values(structured) : [];
  return texts.length > 0 &&
    (shown.has(canonicalJson(structured)) || (wrapped.length === 1 && shown.has(canonicalJson(wrapped[0]))));
}
