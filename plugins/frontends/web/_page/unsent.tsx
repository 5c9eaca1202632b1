/** Each session's draft, and the way from there to the host. The page with no session has a draft too. */
import { MAX_IMAGE_BYTES } from "../../../context/attachments/mod.ts";
import { type Message, textOf } from "../../../core/llm/mod.ts";
import type { Choices } from "../_session_methods.ts";
import type { Cell } from "./cell.tsx";
import type { Host } from "./host.tsx";
import { kept } from "./kept.tsx";

/** What has been written and not sent. Images are the ids under which the host has stored them. */
export interface Unsent {
  text: string;
  images: readonly string[];
}

/** What is meant for a new session belongs to the project that Tenon was started in. */
const { place } = document.documentElement.dataset;

/** What has been picked for the next new session, where it is not the default. */
export const picked: Cell<Choices> = kept<Choices>(`choices/${place}`);

export const draftOf = (sessionId = `new/${place}`): Cell<Partial<Unsent>> => kept<Unsent>(`draft/${sessionId}`);

export function write(draft: Cell<Partial<Unsent>>, change: Partial<Unsent>): void {
  const { text, images } = { ...draft.value, ...change };
  draft.set({ text: text || undefined, images: images?.length ? images : undefined });
}

/** Puts text and images ahead of what is there. */
export function restore(draft: Cell<Partial<Unsent>>, { text, images = [] }: Partial<Unsent>): void {
  const { text: rest, images: more = [] } = draft.value;
  write(draft, { text: [text, rest].filter(Boolean).join("\n"), images: [...images, ...more] });
}

/** Shows the blank page with the defaults, unless its choices belong to something that is being written there. */
export function startAfresh(host: Host): void {
  const { text, images } = draftOf().value;
  if (!text && !images) picked.set({});
  host.open();
}

/** A default that is saved later than a choice takes its place. */
export function followDefaults(host: Host): () => void {
  let before = host.info.value?.defaults;
  return host.info.watch(() => {
    const now = host.info.value!.defaults;
    const changed = (["model", "effort", "preset"] as const).filter((key) => before && before[key] !== now[key]);
    const dropped: string[] = changed.flatMap((key) => key === "preset" ? key : ["model", "effort"]);
    before = now;
    if (dropped.length) {
      picked.set(Object.fromEntries(Object.entries(picked.value).filter(([key]) => !dropped.includes(key))));
    }
  });
}

export function unsentIn({ content }: Message): Unsent {
  return {
    text: textOf(content),
    images: content.flatMap((block) => block.type === "image" ? block.attachment.id : []),
  };
}

/** As the host's methods take it. */
export function written({ text, images }: Unsent) {
  const blocks = text.trim() ? [{ type: "text", text } as const] : [];
  return { blocks, images: [...images], timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone };
}

export async function attach(host: Host, draft: Cell<Partial<Unsent>>, file: Blob): Promise<void> {
  if (!/^image\/(png|jpeg|webp|gif)$/.test(file.type) || file.size > MAX_IMAGE_BYTES) {
    throw new Error("Attach PNG, JPEG, WebP or GIF images of up to 20 MiB. Mention other files with @.");
  }
  const id = await host.call("attach", { data: new Uint8Array(await file.arrayBuffer()).toBase64() });
  write(draft, { images: [...draft.value.images ?? [], id] });
}

/** The session that the blank page will become. It is made only when something needs it, and shown once it is used. */
export class NextSession {
  #host: Host;
  #made?: { choices: string; id: Promise<string> };
  #beginning?: Promise<string>;

  constructor(host: Host) {
    this.#host = host;
  }

  /** Made anew if the choices have changed. */
  async id(): Promise<string> {
    // Without the defaults, a message that is sent as the page loads would go to another model.
    const { defaults } = this.#host.info.value ?? await this.#host.call("host", {});
    const choices = { ...defaults, ...picked.value };
    if (this.#made?.choices === JSON.stringify(choices)) return this.#made.id;
    this.#made?.id.then((id) => this.#host.call("close", { id })).catch(() => {});
    const made = this.#made = { choices: JSON.stringify(choices), id: this.#host.call("create", choices) };
    made.id.catch(() => this.#made === made && (this.#made = undefined));
    return made.id;
  }

  /** Shows it, with what has been typed meanwhile. The one after it starts from the defaults. */
  begin(): Promise<string> {
    return this.#beginning ??= this.id().then((id) => this.#show(id)).finally(() => this.#beginning = undefined);
  }

  #show(id: string): string {
    this.#made = undefined;
    picked.set({});
    if (this.#host.id.value) return id;
    restore(draftOf(id), draftOf().value);
    draftOf().set({});
    this.#host.open(id);
    return id;
  }
}
