import { client, methods, ndJsonStream, PROTOCOL_VERSION, type StopReason } from "@agentclientprotocol/sdk";
import { messageOf } from "tenon";
import type { TurnEnd } from "../../core/sessions/mod.ts";
import type { Process } from "../../machines/subprocess/mod.ts";

const ENDS: Partial<Record<StopReason, TurnEnd>> = {
  end_turn: { kind: "completed" },
  max_tokens: { kind: "max-tokens" },
  refusal: { kind: "blocked", message: "The agent refused the task." },
  cancelled: { kind: "aborted", reason: { kind: "hook", message: "The agent cancelled its turn." } },
};

/** Puts one prompt to an ACP agent and ends its process. `text` is its last message, or what there was of it. */
export async function converse(
  process: Process,
  command: string,
  cwd: string,
  prompt: string,
  signal: AbortSignal,
): Promise<{ text: string; end: TurnEnd }> {
  let text = "";
  let superseded = false;
  let stderr = "";
  const drained = process.stderr.pipeThrough(new TextDecoderStream() as TransformStream<Uint8Array, string>)
    .pipeTo(new WritableStream({ write: (chunk) => void (stderr = (stderr + chunk).slice(-2000)) })).catch(() => {});
  const stop = (): void => void process.terminate();
  signal.addEventListener("abort", stop);

  const app = client({ name: "tenon" })
    // Approval is `never` for every subagent.
    .onRequest(methods.client.session.requestPermission, ({ params }) => {
      const no = params.options.find(({ kind }) => kind === "reject_once");
      return { outcome: no ? { outcome: "selected", optionId: no.optionId } : { outcome: "cancelled" } };
    });
  const [outcome] = await Promise.allSettled([
    app.connectWith(ndJsonStream(process.stdin!, process.stdout), async (peer) => {
      signal.throwIfAborted();
      await peer.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
      const session = await peer.buildSession(cwd).start();
      session.prompt(prompt).catch(() => {}); // `nextUpdate` reports how it ends.
      while (true) {
        const message = await session.nextUpdate();
        if (message.kind === "stop") return message.stopReason;
        const { update } = message;
        if (update.sessionUpdate === "tool_call") superseded = true;
        if (update.sessionUpdate !== "agent_message_chunk" || update.content.type !== "text") continue;
        text = (superseded ? "" : text) + update.content.text;
        superseded = false;
      }
    }),
  ]);
  signal.removeEventListener("abort", stop);
  await Promise.all([process.terminate(), drained]);

  const end = outcome.status === "fulfilled" ? ENDS[outcome.value] : undefined;
  const cause = outcome.status === "fulfilled" ? outcome.value : messageOf(outcome.reason);
  const message = `The ACP agent ${command} failed: ${cause}\n${stderr}`.trim();
  return { text, end: end ?? { kind: "error", error: { code: "ACP_FAILED", message } } };
}
