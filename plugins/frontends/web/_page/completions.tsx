import { useEffect } from "preact/hooks";
import { openMention } from "../../../context/context/mod.ts";
import type { Host } from "./host.tsx";

export interface Completion {
  label: string;
  detail?: string;
  /** All the text up to the caret, once it is chosen. */
  completed: string;
}

/** A hook: the commands or mentions that could end `before`. Mentions need a session, which `sessionId` makes. */
export function useCompletions(host: Host, before: string, sessionId: () => Promise<string>): Completion[] {
  const [id, mention, slash] = [host.id.use(), openMention(before), /^\/[\w:-]*$/.test(before)];
  useEffect(() => void (mention && host.attempt(sessionId())), [!mention]);
  const commands = host.useCall("commands", slash ? { id } : undefined).value ?? [];
  const found = host.useCall("mentions", mention && id ? { id, query: mention.query } : undefined).value ?? [];
  if (mention) {
    const start = before.slice(0, mention.start);
    return found.map(({ path, mention }) => ({
      label: path,
      completed: start + mention + (path.endsWith("/") ? "" : " "),
    }));
  }
  return commands.filter(({ name }) => slash && name.startsWith(before.slice(1)))
    .map(({ name, hint = "", description }) => ({
      label: `/${name}`,
      detail: hint ? `${description}: ${hint}` : description,
      completed: `/${name} `,
    }));
}
