/** A request's JSON, taken apart for reading. It goes by what the three wires and the log have in common. */
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { inert, isRecord } from "tenon";
import { counted, oneLine } from "../../../../lib/text/mod.ts";
import type { Block } from "../../../core/llm/mod.ts";
import type { Host } from "./host.tsx";
import { Code, CopyButton, Fold } from "./parts.tsx";

/** How many of a request's messages are listed at first. */
const MESSAGES = 40;
const FILES = /^(image|image_url|input_image|file|input_file|document)$/;
const CALLS = /^(tool-call|tool_use|function_call|function)$/;
const RESULTS = /^(tool|tool-result|tool_result|function_call_output)$/;

type Part = Record<string, unknown>;

export function RequestBody({ host, heading, text }: { host: Host; heading: string; text: string }): VNode {
  const body = useMemo(() => JSON.parse(text), [text]);
  const { instructions, system = instructions, input = [], messages = input, tools = [], ...settings } = body;
  const [count, setCount] = useState(MESSAGES);
  const first = Math.max(0, messages.length - count);
  const toolNames = tools.map((tool: Part) => Object(tool.function ?? tool).name);
  return (
    <>
      <h3>
        <span class="subject">{inert(heading)}</span>
        <CopyButton text={text} />
      </h3>
      <Json
        label="settings"
        gist={JSON.stringify(settings).slice(1, -1).replace(/"/g, "").replace(/[,:]/g, "$& ")}
        value={settings}
      />
      {system && <Row role="system" text={spell(system)} />}
      {tools.length > 0 && <Json label={counted(tools.length, "tool")} gist={toolNames.join(", ")} value={tools} />}
      {first > 0 && (
        <button type="button" class="button earlier" onClick={() => setCount(count * 4)}>Show earlier</button>
      )}
      {messages.slice(first).map((message: Part, index: number) => (
        <Row key={first + index} role={roleOf(message)} text={spell(message)} images={imagesIn(host, message)} />
      ))}
      <Json label="all of it" gist={`${counted(text.length, "character")} of JSON`} value={body} />
    </>
  );
}

export function Received({ reply }: { reply: readonly Block[] }): VNode {
  return (
    <>
      <h3>Received</h3>
      <Row role="assistant" text={spell(reply)} />
    </>
  );
}

function Row({ role, text, images = [] }: { role: string; text: string; images?: readonly string[] }): VNode {
  const summary = (
    <>
      <Summary label={role} gist={text} />
      {images.length > 0 && <span class="badge">{counted(images.length, "image")}</span>}
    </>
  );
  return (
    <Fold class="card" summary={summary}>
      <Code text={text} />
      {images.length > 0 && (
        <div class="images">{images.map((url) => <img key={url} src={url} alt="An image in the request" />)}</div>
      )}
    </Fold>
  );
}

function Json({ value, ...summary }: { label: string; gist: string; value: unknown }): VNode {
  return (
    <Fold class="card" summary={<Summary {...summary} />}>
      <Indented value={value} />
    </Fold>
  );
}

/** Apart, so that nothing is encoded while it is folded. Files in base64 are cut short. */
function Indented({ value }: { value: unknown }): VNode {
  const shorten = (_key: string, part: unknown) =>
    typeof part === "string" && part.length > 1000 && !/\s/.test(part)
      ? `${part.slice(0, 60)}… (${counted(part.length, "character")})`
      : part;
  return <Code text={useMemo(() => JSON.stringify(value, shorten, 2), [value])} language="json" />;
}

function Summary({ label, gist }: { label: string; gist: string }): VNode {
  return (
    <>
      <b>{inert(label)}</b>
      <span class="subject">{inert(oneLine(gist, 200))}</span>
    </>
  );
}

function roleOf({ role, type, content }: Part): string {
  const kinds = [role, type, Array.isArray(content) && content[0]?.type];
  return kinds.some((kind) => RESULTS.test(String(kind))) ? "result" : String(role ?? "assistant");
}

/** Their addresses. A wire has an image's bytes, and the log its id. */
function imagesIn(host: Host, value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap((part) => imagesIn(host, part));
  if (!isRecord(value)) return [];
  if (!String(value.type).includes("image")) return imagesIn(host, [value.content, value.output]);
  const { attachment, source, image_url } = value;
  if (isRecord(attachment)) {
    return String(attachment.mediaType).startsWith("image/") ? [host.url(`images/${attachment.id}`)] : [];
  }
  const url = isRecord(source)
    ? `data:${source.media_type};base64,${source.data}`
    : String(isRecord(image_url) ? image_url.url : image_url);
  return url.startsWith("data:image/") ? [url] : [];
}

function spell(value: unknown): string {
  if (Array.isArray(value)) return value.map(spell).filter(Boolean).join("\n\n");
  if (!isRecord(value)) return String(value ?? "");
  const type = String(value.type);
  if (FILES.test(type)) return type.includes("image") ? "[image]" : "[file]";
  if (CALLS.test(type)) {
    const { name, input, arguments: args = JSON.stringify(input) } = (value.function ?? value) as Part;
    return `${name}(${args})`;
  }
  if (/reasoning|thinking/.test(type)) return `[reasoning] ${spell([value.text, value.thinking, value.summary])}`;
  const reasoning = value.reasoning_content || value.reasoning;
  return spell([reasoning && `[reasoning] ${reasoning}`, value.text, value.content, value.output, value.tool_calls]);
}
