const encoder = new TextEncoder();

/** A request's body: a head that rarely changes, a middle that only grows, and a tail. Only what is new is encoded. */
export class BodyBuffer {
  #store = { bytes: new Uint8Array(0), loans: 0 };
  #head = "";
  /** Where the middle lies. */
  #start = 0;
  #end = 0;
  #queued: string[] = [];

  append(text: string): void {
    this.#queued.push(text);
  }

  /** The whole body, and how many of its bytes are the head. They stay as they are until it is disposed. */
  wrap(head: string, tail: string): Disposable & { bytes: Uint8Array; headLength: number } {
    const added = this.#queued.splice(0);
    const least = added.reduce((sum, text) => sum + text.length, tail.length);
    if (head !== this.#head || this.#store.loans || this.#end + least > this.#store.bytes.length) {
      this.#move(head, least);
    }
    for (const text of added) this.#end += this.#write(text);
    const length = this.#write(tail);
    collectCopies(this.#end);
    const store = this.#store;
    store.loans++;
    const bytes = store.bytes.subarray(0, this.#end + length);
    return { bytes, headLength: this.#start, [Symbol.dispose]: () => void store.loans-- };
  }

  /** Writes after the middle, and returns how many bytes that took. */
  #write(text: string): number {
    const { read, written } = encoder.encodeInto(text, this.#store.bytes.subarray(this.#end));
    if (read === text.length) return written;
    this.#move(this.#head, text.length * 3);
    return this.#write(text);
  }

  #move(head: string, room: number): void {
    const front = encoder.encode(head);
    const middle = this.#store.bytes.subarray(this.#start, this.#end);
    this.#head = head;
    this.#start = front.length;
    this.#end = front.length + middle.length;
    this.#store = { bytes: new Uint8Array(Math.ceil((this.#end + room) * 1.5)), loans: 0 };
    this.#store.bytes.set(front);
    this.#store.bytes.set(middle, front.length);
  }
}

let copied = 0;

/**
 * `fetch` copies each body, and a few megabytes of such copies make V8 collect the whole heap. A minor collection
 * frees them first, in a fraction of a millisecond. Only the single file has `gc`.
 */
function collectCopies(bytes: number): void {
  if ((copied += Math.max(bytes, 2 ** 17)) < 2 ** 21) return;
  copied = 0;
  Reflect.get(globalThis, "gc")?.({ type: "minor" });
}
