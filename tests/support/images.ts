import { crc32, deflateSync } from "node:zlib";

/** Red, 16x8, written by Pillow. The JPEG's EXIF says to turn it, and names the camera "Secret". */
export const SAMPLES = {
  turnedJpeg: Uint8Array.fromBase64(
    "/9j/4AAQSkZJRgABAQAAAQABAAD/4QA2RXhpZgAATU0AKgAAAAgAAgEPAAIAAAAHAAAAJgESAAMAAAABAAYAAAAAAABTZWNyZXQAAP/bAEMACAYGBwYFCAcHBwkJCAoMFA0MCwsMGRITDxQdGh8eHRocHCAkLicgIiwjHBwoNyksMDE0NDQfJzk9ODI8LjM0Mv/bAEMBCQkJDAsMGA0NGDIhHCEyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMv/AABEIAAgAEAMBIgACEQEDEQH/xAAVAAEBAAAAAAAAAAAAAAAAAAAABv/EABQQAQAAAAAAAAAAAAAAAAAAAAD/xAAVAQEBAAAAAAAAAAAAAAAAAAAFB//EABQRAQAAAAAAAAAAAAAAAAAAAAD/2gAMAwEAAhEDEQA/AJAAKpj/2Q==",
  ),
  webp: Uint8Array.fromBase64(
    "UklGRjoAAABXRUJQVlA4IC4AAACwAQCdASoQAAgAAUAmJaACdLoABDAAAP7x3I/4DdfFtMv/vYL/3YL/3YL/WwAA",
  ),
  gif: Uint8Array.fromBase64("R0lGODdhEAAIAIEAAMgeHgAAAAAAAAAAACwAAAAAEAAIAAAIFQABCBxIsKDBgwgTKlzIsKHDhwgDAgA7"),
};

/** An RGB PNG, black or of noise. */
export function png(width, height, fill?) {
  const stride = 1 + 3 * width;
  let seed = 1;
  const rows = new Uint8Array(stride * height);
  if (fill) rows.forEach((_, index) => rows[index] = index % stride && (seed = seed * 48271 % 2147483647));
  const number = (value) => [24, 16, 8, 0].map((shift) => value >>> shift & 255);
  const chunk = (type, data) => {
    const body = new Uint8Array([...new TextEncoder().encode(type), ...data]);
    return [...number(data.length), ...body, ...number(crc32(body))];
  };
  return new Uint8Array([
    ...[137, 80, 78, 71, 13, 10, 26, 10],
    ...chunk("IHDR", [...number(width), ...number(height), 8, 2, 0, 0, 0]),
    ...chunk("IDAT", deflateSync(rows)),
    ...chunk("IEND", []),
  ]);
}
