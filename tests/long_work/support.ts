import { ROOT } from "../support/workspace.ts";

/** The text of a request's last message, other than a change of facts. */
export const last = (body) => body.messages.findLast(({ content }) => !content.startsWith("<context>")).content;

/** Whether any message of a request holds `text`. */
export const mentions = (body, text) => JSON.stringify(body.messages.slice(1)).includes(text);

export const isChild = (body) => mentions(body, "You are a subagent");

/** A reply that says `text` and then stays open until the client hangs up. */
export function hang(text = "") {
  const frame = `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content: text } }] })}\n\n`;
  const body = new ReadableStream({ start: (stream) => stream.enqueue(new TextEncoder().encode(frame)) });
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

/** The arguments that a round's prompt gives for completing its goal. */
export const goalRef = (body) => JSON.parse(/update_goal\((.*?)\)/.exec(last(body))[1]);

/** Every turn and step that began has ended, and every call has its result. */
export function isClosed(events) {
  const count = (type) => events.filter((event) => event.type === type).length;
  return events.every(({ seq }, index) => seq === index) && count("turn/start") === count("turn/end") &&
    count("step/start") === count("step/end") && count("tool/call") === count("tool/result");
}

const args = ["run", "-A", "--cached-only", "--config", `${ROOT}/deno.json`, `${ROOT}/tests/long_work/acp_agent.ts`];
const info = new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync();
const env = { DENO_DIR: JSON.parse(new TextDecoder().decode(info.stdout)).denoDir };

/** Mounts `acp_agent.ts` as the provider `acp`. */
export const acpPatch = [{
  insert: [{ id: "other", name: "subagent/acp", config: { command: Deno.execPath(), args, env } }],
}];
