/** Checks an image by its header, then has it converted off the main thread. */
import { imageSize } from "image-size";
import { TenonError } from "tenon";
import { entryUrl, startWorker } from "../../../kernel/boot/mod.ts";
import type { Image } from "./mod.ts";

const FORMATS = ["png", "jpg", "webp", "gif"] as const;
const MAX_SIDE = 8192;
const MAX_PIXELS = 64_000_000;

export interface Bounds {
  maxSide: number;
  maxPixels: number;
  maxBytes: number;
}

export type Conversion = Bounds & { data: Uint8Array<ArrayBuffer>; format: typeof FORMATS[number] };
export type Converted = Image & { width: number; height: number };

/** One at a time, since a decoded image can take hundreds of megabytes. */
let queue: Promise<unknown> = Promise.resolve();

/** `label` names the image in errors. */
export async function convert(data: Uint8Array, bounds: Bounds, label: string): Promise<Converted> {
  const header = await Promise.try(imageSize, data).catch(() => undefined);
  const format = FORMATS.find((format) => format === header?.type);
  if (!header || !format) throw new TenonError("INVALID_IMAGE", `${label} is not a PNG, JPEG, WebP or GIF image.`);
  const { width, height } = header;
  if (Math.max(width, height) > MAX_SIDE || width * height > MAX_PIXELS) {
    throw new TenonError(
      "IMAGE_TOO_LARGE",
      `${label} is ${width}x${height}; scale or crop it to ${MAX_SIDE} pixels a side and 64 megapixels.`,
    );
  }
  const converted = queue.then(() => inWorker({ ...bounds, format, data: new Uint8Array(data) }));
  queue = converted.catch(() => {});
  return await converted ??
    Promise.reject(new TenonError("INVALID_IMAGE", `${label} is damaged, or is an animated WebP.`));
}

/** A worker for each image, because WebAssembly never gives memory back and a codec may not survive a bad file. */
function inWorker(conversion: Conversion): Promise<Converted | undefined> {
  const worker = startWorker(entryUrl("plugins/context/attachments/_worker.ts"));
  return new Promise<Converted | undefined>((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = (event) => {
      event.preventDefault();
      reject(new Error(`The image codec failed: ${event.message}`));
    };
    worker.postMessage(conversion, [conversion.data.buffer]);
  }).finally(() => worker.terminate());
}
