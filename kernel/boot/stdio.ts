const encoder = new TextEncoder();

/** Writes to stdout at once. A reader that has gone away, such as `head`, is no error. */
export function print(text: string): void {
  write(Deno.stdout, text);
}

/** Writes one message to stderr, as text that a terminal cannot act on. */
export function printError(message: string): void {
  write(Deno.stderr, `${inert(message)}\n`);
}

/** Shows control characters and direction overrides as symbols, so that text stays text in a terminal. */
export function inert(text: string): string {
  // deno-lint-ignore no-control-regex
  return text.replaceAll("\r\n", "\n").replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (char) => {
    const code = char.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : "\ufffd";
  });
}

function write(stream: { writeSync(bytes: Uint8Array): number }, text: string): void {
  try {
    for (let rest = encoder.encode(text); rest.length;) rest = rest.subarray(stream.writeSync(rest));
  } catch (error) {
    if (!(error instanceof Deno.errors.BrokenPipe)) throw error;
  }
}
