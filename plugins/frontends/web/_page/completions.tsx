import { useEffect, useState } from "preact/hooks";
import { openMention } from "../../../context/context/mod.ts";
import type { PageCommand } from "./composer.tsx";
import type { Host, Result } from "./host.tsx";
import { type NextSession, picked } from "./unsent.tsx";

export interface Completion {
  label: string;
  detail?: string;
  /** All the text up to the caret, once it is chosen. */
  completed: string;
}

/** A hook: the page's commands and the host's, by name. */
export function useCommands(host: Host, own: readonly PageCommand[], isWanted: boolean): Result<"commands"> {
  const id = host.id.use();
  const { value = [] } = host.useCall("commands", isWanted ? { id } : undefined);
  const all = [...value, ...own.map(({ name, description }) => ({ name, description, hint: undefined }))];
  return [...new Map(all.map((each) => [each.name, each])).values()].sort((a, b) => a.name < b.name ? -1 : 1);
}

/** A hook: the commands or mentions that could end `before`. Mentions need a session, so the blank page makes its next. */
export function useCompletions(host: Host, before: string, next: NextSession, own: PageCommand[]): Completion[] {
  const [open, mention, slash] = [host.id.use(), openMention(before), /^\/[^\s/]*$/.test(before)];
  const [made, setMade] = useState<string>();
  useEffect(() => {
    setMade(undefined);
    if (mention && !open) host.attempt(next.id().then(setMade));
  }, [!mention, open, picked.use()]);
  const id = open ?? made;
  const commands = useCommands(host, own, slash);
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
