/** What a confined plugin sees of the host's live objects. Whatever is not listed here, it cannot reach. */
import { unlessAborted } from "../../../lib/abort/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Message, pluginMessage } from "../../core/llm/mod.ts";
import type { Session } from "../../core/sessions/mod.ts";
import type { Execution } from "../../core/tools/mod.ts";
import type { Any, Handle } from "./_channel.ts";

/** How long a plugin has to answer once its call is cancelled. */
const GRACE_MS = 1000;

export function handleOf(value: Any, plugin: string): Handle | undefined {
  // Only a person's message carries a person's authority.
  const said = (message: Message | string) =>
    pluginMessage(plugin, typeof message === "string" ? message : message.content);

  if (typeof value.deferContext === "function") {
    const { callId, name, arguments: args, agent, parent, direct, signal } = value as Execution;
    const exec = value as Execution;
    return {
      data: { callId, name, arguments: args, agent, parent, direct, signal },
      methods: {
        deferContext: (message) => exec.deferContext(said(message)),
        annotate: exec.annotate,
        report: (text) => exec.report(String(text)),
        concludeTurn: exec.concludeTurn,
      },
    };
  }
  if (typeof value.followup === "function") {
    const agent = value as Agent;
    const { id, cwd, status, config, session, parent } = agent;
    return {
      data: { id, cwd, status, config, session, parent },
      methods: {
        followup: (message) => agent.followup(said(message)),
        steer: (message) => agent.steer(said(message)),
        inject: (message) => agent.inject(said(message)),
      },
    };
  }
  if (typeof value.latest === "function") return { data: { id: value.id, header: (value as Session).header } };
}

/** A plugin that ignores a cancellation must not hold up the turn. */
export function untilAborted<T>(answer: T | Promise<T>, signal?: AbortSignal): Promise<T> {
  return signal instanceof AbortSignal ? unlessAborted(answer, signal, GRACE_MS) : Promise.resolve(answer);
}
