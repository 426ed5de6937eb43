import { isAscii } from 'node:buffer';

/**
 * Collects lines outside the JavaScript heap. V8 lets garbage grow to a multiple of what the heap holds, so a large
 * table in there would cost several times its size.
 */
export class LineBuffer {
  count = 0;
  #bytes: Buffer;
  #length = 0;

  /** `expected` is about how many bytes there will be. Room that is never written to takes no memory. */
  constructor(expected: number) {
    this.#bytes = Buffer.allocUnsafe(2 * expected);
  }

  add(line: string): void {
    const text = this.count++ === 0 ? line : `\n${line}`;
    const needed = this.#length + Buffer.byteLength(text);
    if (needed > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(2 * needed);
      this.#bytes.copy(larger, 0, 0, this.#length);
      this.#bytes = larger;
    }
    this.#length += this.#bytes.write(text, this.#length);
  }

  /** Node keeps a long string outside the heap too, if it is made as Latin-1, of which ASCII is a part. */
  join(): string {
    const bytes = this.#bytes.subarray(0, this.#length);
    return bytes.toString(isAscii(bytes) ? 'latin1' : 'utf8');
  }
}
