/** A conversation's images, read from the attachment store once each. */
import type { Attachments } from "../../context/attachments/mod.ts";
import { type Attachment, type Block, foldMessages, type Message } from "../../core/llm/mod.ts";

const urls = new WeakMap<Attachment, string | undefined>();

const imagesIn = foldMessages(
  (): Attachment[] => [],
  function collect(found, { content }: { content: readonly Block[] }) {
    for (const block of content) {
      if (block.type === "image") found.push(block.attachment);
      else if (block.type === "tool-result") collect(found, block);
    }
    return found;
  },
);

/** Readies `imageUrl` for `messages`, and says whether they hold any image. One that cannot be read has no URL. */
export async function loadImages(messages: readonly Message[], store: Attachments | undefined): Promise<boolean> {
  const images = imagesIn(messages);
  for (const attachment of images.filter((attachment) => !urls.has(attachment))) {
    const image = await store?.readImageRequest(attachment).catch(() => undefined);
    urls.set(attachment, image && `data:${image.mediaType};base64,${image.data.toBase64()}`);
  }
  return images.length > 0;
}

export function imageUrl(attachment: Attachment): string | undefined {
  return urls.get(attachment);
}
