// A copy of a batch's items on disk, from which they can be read in any order.
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Item } from '../../core/state/item.ts';

/**
 * Its file loses its name at once, so no other process can open it, and it goes when this one ends. A spool only saves
 * work: if the disk is full or cannot be written, it closes and holds nothing.
 */
export class Spool {
  #file: number | undefined;
  #size = 0;
  readonly #starts: Float64Array;
  readonly #lengths: Uint32Array;

  constructor(total: number) {
    this.#starts = new Float64Array(total);
    this.#lengths = new Uint32Array(total);
    this.#orClose(() => {
      const path = join(tmpdir(), `amlherd-${randomUUID()}`);
      this.#file = openSync(path, 'wx+', 0o600);
      unlinkSync(path);
    });
  }

  add(item: Item): void {
    const file = this.#file;
    if (file === undefined) return;
    const bytes = Buffer.from(JSON.stringify(item));
    this.#starts[item.number] = this.#size;
    this.#lengths[item.number] = bytes.length;
    this.#size += bytes.length;
    this.#orClose(() => writeFileSync(file, bytes));
  }

  /** Gives undefined once it is closed. */
  read(numbers: number[]): Item[] | undefined {
    const file = this.#file;
    if (file === undefined) return undefined;
    return numbers.map((number) => {
      const bytes = Buffer.allocUnsafe(this.#lengths[number] ?? 0);
      readSync(file, bytes, 0, bytes.length, this.#starts[number] ?? 0);
      return JSON.parse(bytes.toString());
    });
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #orClose(work: () => void): void {
    try {
      work();
    } catch {
      this.close();
    }
  }
}
