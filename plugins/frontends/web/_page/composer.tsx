/** Sends what a person has written: a message, which queues or steers while the agent works, or a command. */
import type { Context, Disposer } from "tenon";
import type { Live } from "../_wire.ts";
import css from "./composer.css" with { type: "text" };
import { Editor } from "./editor.tsx";
import { attach, draftOf, followDefaults, NextSession, restore, type Unsent, unsentIn, written } from "./unsent.tsx";

/** A slash command that the page carries out by itself. */
export interface PageCommand {
  name: string;
  description: string;
  execute(): void;
}

export interface Composer {
  /** Puts text and images ahead of what is there. */
  restore(unsent: Partial<Unsent>): void;
  attach(files: Iterable<Blob>): void;
  /** Sends what is there. */
  submit(steer: boolean): void;
  /** Runs a slash command in the open session, as if it had been typed. */
  run(line: string): void;
  focus(): void;
  /** The open session, or else the one that the first message will begin. */
  sessionId(): Promise<string>;
  /** Adds a command of the page's own, which comes before the host's of that name. */
  register(command: PageCommand): Disposer;
  commands(): PageCommand[];
}

declare module "tenon" {
  interface Services {
    composer: Composer;
  }
}

export const name = "composer";
export const inject = ["host", "slots", "layout"] as const;

export function apply(ctx: Context<typeof inject>): void {
  const { host, slots, layout } = ctx;
  const next = new NextSession(host);
  const commands = new Map<string, PageCommand>();
  /** Messages whose session is still being made. */
  const homeless = new Set<Unsent>();
  /** So that messages arrive in the order they were written. */
  let sending: Promise<unknown> = Promise.resolve();
  let attaching: Promise<unknown> | undefined;

  const composer: Composer = {
    restore: (unsent) => restore(draftOf(host.id.value), unsent),
    attach(files) {
      const draft = draftOf(host.id.value);
      for (const file of files) {
        const done = Promise.resolve(attaching).then(() => host.attempt(attach(host, draft, file)));
        attaching = done;
        done.then(() => attaching === done && (attaching = undefined));
      }
    },
    submit: (steer) => submit(host.id.value, steer),
    run: (text) => void host.attempt(deliver(host.id.value, { text, images: [] }, false)),
    focus: () => document.querySelector<HTMLElement>(".composer textarea")?.focus(),
    sessionId: async () => host.id.value ?? await next.id(),
    register(command) {
      commands.set(command.name, command);
      return () => Promise.resolve(void commands.delete(command.name));
    },
    commands: () => [...commands.values()],
  };

  ctx.provide("composer", (caller): Composer => ({
    ...composer,
    register: (command) => caller.effect(() => composer.register(command)),
  }));
  ctx.effect(() => {
    const unload = new AbortController();
    const onDrag = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") composer.attach(event.dataTransfer.files);
    };
    addEventListener("dragover", onDrag, unload);
    addEventListener("drop", onDrag, unload);
    addEventListener("pagehide", () => [...homeless].reverse().forEach((each) => restore(draftOf(), each)), unload);
    return () => unload.abort();
  });
  ctx.effect(() => followDefaults(host));
  slots.style(css);
  slots.register(
    "conversation.composer",
    { order: 100 },
    ({ live }: { live: Live }) => <Editor host={host} composer={composer} live={live} />,
  );

  function submit(id: string | undefined, steer: boolean): void {
    if (attaching) return void attaching.then(() => submit(id, steer));
    const { text = "", images = [] } = draftOf(id).value;
    if (!text.trim() && images.length === 0) return;
    draftOf(id).set({});
    host.goOn();
    host.attempt(deliver(id, { text, images }, steer, (id) => restore(draftOf(id), { text, images })));
  }

  /** If it fails, `giveBack` hears of the session that the message was for. */
  async function deliver(id: string | undefined, message: Unsent, steer: boolean, giveBack?: (id?: string) => void) {
    const line = message.text.trim();
    const own = line === "/rewind" ? ctx.get("rewind")?.pick : line[0] === "/" && commands.get(line.slice(1))?.execute;
    if (own) {
      restore(draftOf(id), { images: message.images });
      return own();
    }
    try {
      if (!id) homeless.add(message);
      id ??= await next.begin().finally(() => homeless.delete(message));
      layout.sent.set(undefined);
      // A command may run for long, so nothing waits for it.
      if (/^(!|\/[\p{L}\p{N}])/u.test(message.text) && await command(id, message)) return;
      const sent = sending.then(() => host.call("prompt", { id: id!, ...written(message), steer }));
      sending = sent.catch(() => {});
      await sent;
    } catch (error) {
      giveBack?.(id);
      throw error;
    }
  }

  /** False if the line is for the model. */
  async function command(id: string, { text, images }: Unsent): Promise<boolean> {
    const result = await host.call("command", { id, line: text });
    if (!result) return false;
    if (result.unknown) throw new Error(result.text);
    // The conversation shows the failure. A slash command with more than a name is kept, to be mended.
    if (!result.ok && !result.next && /^\/\S+\s+\S/.test(text)) restore(draftOf(id), { text });
    restore(draftOf(result.next?.id ?? id), { images });
    if (!result.next) return true;
    restore(draftOf(result.next.id), unsentIn(result.next.message));
    if (result.next.id !== id) {
      host.open(result.next.id);
      host.warning.set(result.text);
    }
    return true;
  }
}
