/** Decodes, scales and encodes one image. Encoding it afresh is what proves it whole and drops its metadata. */
import decodeJpeg, { init as initJpegDecoder } from "@jsquash/jpeg/decode.js";
import encodeJpeg, { init as initJpegEncoder } from "@jsquash/jpeg/encode.js";
import jpegDecoder from "@jsquash/jpeg/codec/dec/mozjpeg_dec.wasm" with { type: "bytes" };
import jpegEncoder from "@jsquash/jpeg/codec/enc/mozjpeg_enc.wasm" with { type: "bytes" };
import decodePng, { init as initPng } from "@jsquash/png/decode.js";
import encodePng, { init as initPngEncoder } from "@jsquash/png/encode.js";
import png from "@jsquash/png/codec/pkg/squoosh_png_bg.wasm" with { type: "bytes" };
import { initSync as initResizer, resize } from "@jsquash/resize/lib/resize/pkg/squoosh_resize.js";
import resizer from "@jsquash/resize/lib/resize/pkg/squoosh_resize_bg.wasm" with { type: "bytes" };
import decodeWebp, { init as initWebp } from "@jsquash/webp/decode.js";
import webp from "@jsquash/webp/codec/dec/webp_dec.wasm" with { type: "bytes" };
import { GifReader } from "omggif";
import type { Conversion, Converted } from "./_convert.ts";

const LANCZOS = 3;
/** The codecs would otherwise report a damaged image on the terminal. */
const QUIET = { print(): void {}, printErr(): void {} };

const port = self as unknown as Worker;
port.onmessage = ({ data }: MessageEvent<Conversion>) =>
  convert(data).then((image) => port.postMessage(image), () => port.postMessage(undefined));

async function convert({ data, format, maxSide, maxPixels, maxBytes }: Conversion): Promise<Converted> {
  const original = await DECODERS[format](data.buffer);
  const { width, height } = original;
  let scale = Math.min(1, maxSide / Math.max(width, height), Math.sqrt(maxPixels / (width * height)));
  for (;; scale *= 0.75) {
    const image = scaled(original, scale);
    // Screenshots and drawings stay sharp as PNG, as long as that fits.
    for (const type of format === "jpg" ? ["jpeg"] as const : ["png", "jpeg"] as const) {
      const data = new Uint8Array(await ENCODERS[type](image));
      const last = type === "jpeg" && image.width * image.height === 1;
      if (data.length <= maxBytes || last) {
        return { data, mediaType: `image/${type}`, width: image.width, height: image.height };
      }
    }
  }
}

const DECODERS: Record<Conversion["format"], (bytes: ArrayBuffer) => ImageData | Promise<ImageData>> = {
  png: (bytes) => initPng(png).then(() => decodePng(bytes)),
  jpg: (bytes) =>
    initJpegDecoder({ wasmBinary: jpegDecoder, ...QUIET }).then(() => decodeJpeg(bytes, { preserveOrientation: true })),
  webp: (bytes) => initWebp({ wasmBinary: webp, ...QUIET }).then(() => decodeWebp(bytes)),
  gif(bytes) {
    const reader = new GifReader(new Uint8Array(bytes));
    const image = new ImageData(reader.width, reader.height);
    reader.decodeAndBlitFrameRGBA(0, new Uint8Array(image.data.buffer));
    return image;
  },
};

const ENCODERS = {
  png: (image: ImageData) => initPngEncoder(png).then(() => encodePng(image)),
  jpeg: (image: ImageData) =>
    initJpegEncoder({ wasmBinary: jpegEncoder, ...QUIET }).then(() => encodeJpeg(onWhite(image), { quality: 85 })),
};

function scaled(image: ImageData, scale: number): ImageData {
  if (scale === 1) return image;
  const [width, height] = [image.width, image.height].map((side) => Math.max(1, Math.floor(side * scale)));
  initResizer(resizer);
  const pixels = resize(
    new Uint8Array(image.data.buffer),
    image.width,
    image.height,
    width,
    height,
    LANCZOS,
    false,
    false,
  );
  return new ImageData(pixels as ImageDataArray, width, height);
}

/** JPEG has no transparency, and would show what lies under it, which is mostly black. */
function onWhite({ data, width, height }: ImageData): ImageData {
  const flat = new Uint8ClampedArray(data);
  for (let index = 0; index < flat.length; index++) flat[index] = 255 - (255 - data[index]) * data[index | 3] / 255;
  return new ImageData(flat, width, height);
}
