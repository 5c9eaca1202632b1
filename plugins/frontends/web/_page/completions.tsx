import { useEffect, useState } from "preact/hooks";
import { openMention } from "../../../context/context/mod.ts";
import type { Composer } from "./composer.tsx";
import type { Host, Result } from "./host.tsx";
import { picked } from "./unsent.tsx";

export interface Completion {
  label: string;
  detail?: string;
  /** All the text up to the caret, once it is chosen. */
  completed: string;
}

/** A hook: the open session's id. Commands and files are a session's, so the blank page makes its next when it must. */
function useSessionId(host: Host, composer: Composer, isWanted: boolean): string | undefined {
  const [open, choices] = [host.id.use(), picked.use()];
  const [made, setMade] = useState<string>();
  useEffect(() => {
    setMade(undefined);
    if (isWanted && !open) host.attempt(composer.sessionId().then(setMade));
  }, [isWanted, open, choices]);
  return open ?? made;
}

/** A hook: the page's commands and the host's, by name. */
export function useCommands(host: Host, composer: Composer, isWanted: boolean): Result<"commands"> {
  const id = useSessionId(host, composer, isWanted);
  const { value = [] } = host.useCall("commands", isWanted ? { id } : undefined);
  const all = [
    ...value,
    ...composer.commands().map(({ name, description }) => ({ name, description, hint: undefined })),
  ];
  return [...new Map(all.map((each) => [each.name, each])).values()].sort((a, b) => a.name < b.name ? -1 : 1);
}

/** A hook: the commands or mentions that could end `before`. */
export function useCompletions(host: Host, composer: Composer, before: string): Completion[] {
  const [mention, slash] = [openMention(before), /^\/[^\s/]*$/.test(before)];
  const id = useSessionId(host, composer, Boolean(mention));
  const commands = useCommands(host, composer, slash);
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
