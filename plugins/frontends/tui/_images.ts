/** Images in a message that is being written. Each stands in the text as a label, and goes if the label does. */
import { type Context, TenonError } from "tenon";
import { MAX_IMAGE_BYTES } from "../../context/attachments/mod.ts";
import type { Input } from "../../core/conversation/mod.ts";
import { type Message, textOf } from "../../core/llm/mod.ts";

const LABEL = /\[image \d+(?:: [^\]\n]+)?\]/g;
/** One word of a shell, as a terminal types a file that is dropped on it. */
const WORD = /'((?:'\\''|[^'])+)'|"([^"]+)"|((?:\\.|[^ \t\n])+)/g;
const IMAGE_FILE = /\.(png|jpe?g|webp|gif)$/i;

export class Images {
  #ctx: Context<[]>;
  #byLabel = new Map<string, () => Promise<Uint8Array>>();

  constructor(ctx: Context<[]>) {
    this.#ctx = ctx;
  }

  get labels(): string[] {
    return [...this.#byLabel.keys()];
  }

  /** Returns its label. */
  add(data: Uint8Array, path?: string): string {
    return this.#label(() => Promise.resolve(data), path);
  }

  /** The labels for a paste that is nothing but the whole paths of images. They are read now, as screenshots move. */
  async inPaste(text: string): Promise<string | undefined> {
    if (!/\.(png|jpe?g|webp|gif)['"]?$/i.test(text.trim())) return undefined;
    const words = [...text.matchAll(WORD)].map(([, single, double, bare]) =>
      single?.replaceAll("'\\''", "'") ?? double ?? bare.replace(/\\(.)/g, "$1")
    );
    for (const paths of [[text.trim()], words]) {
      const files = await Promise.all(paths.map((path) => readImage(path)));
      if (files.every((data) => data !== undefined)) return files.map((data, n) => this.add(data, paths[n])).join(" ");
    }
  }

  /** The text of a message that is taken back, with its images attached again. */
  restore({ content }: Message): string {
    const text = textOf(content);
    const labels = [...new Set(text.match(LABEL))];
    const added = content.filter((block) => block.type === "image").flatMap(({ attachment }, index) => {
      const read = async () => (await this.#ctx.get("attachments")!.readImage(attachment)).data;
      if (!labels[index]) return this.#label(read);
      this.#byLabel.set(labels[index], read);
      return [];
    });
    return [text, ...added].filter(Boolean).join(" ");
  }

  /** Labels that stand for nothing, as in a message recalled from another conversation. */
  missingIn(text: string): string[] {
    return text.match(LABEL)?.filter((label) => !this.#byLabel.has(label)) ?? [];
  }

  async inputOf(text: string): Promise<Input> {
    const reads = [...new Set(text.match(LABEL))].flatMap((label) => this.#byLabel.get(label) ?? []);
    const images = await Promise.all(reads.map((read) => read()));
    return [{ type: "text", text }, ...images.map((data) => ({ type: "image", data: data.toBase64() } as const))];
  }

  #label(read: () => Promise<Uint8Array>, path?: string): string {
    const number = Math.max(0, ...this.labels.map((label) => parseInt(label.slice("[image".length)))) + 1;
    const label = `[image ${number}${path ? `: ${path.replace(/[\]\n]/g, "_")}` : ""}]`;
    this.#byLabel.set(label, read);
    return label;
  }
}

/** A relative path is more likely a word about the project, and stays text. */
async function readImage(path: string): Promise<Uint8Array | undefined> {
  if (!IMAGE_FILE.test(path) || !/^(~?\/|[A-Za-z]:\\|file:\/\/)/.test(path)) return undefined;
  const file = URL.parse(path)?.protocol === "file:" ? new URL(path) : path.replace(/^~/, () => Deno.env.get("HOME")!);
  const info = await Deno.stat(file).catch(() => undefined);
  if (!info?.isFile) return undefined;
  if (info.size <= MAX_IMAGE_BYTES) return await Deno.readFile(file);
  throw new TenonError("IMAGE_TOO_LARGE", `${path} is over ${MAX_IMAGE_BYTES / 2 ** 20} MiB; attach a smaller copy.`);
}
