import { appendFileSync, closeSync, ftruncateSync, mkdirSync, openSync, readSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { Problem } from '../../core/base/problem.ts';
import type { Change } from '../model/records.ts';

const NEWLINE = 0x0a;

/**
 * A workspace's changes, one line of JSON each, only ever appended. A line without its newline was cut short by a
 * crash, or is being written now, and does not count. So any number of readers can follow the one writer.
 */
export class Journal {
  readonly #path: string;
  /** The length of the whole lines read or written so far. */
  #bytes = 0;
  #file: number | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  /** Passes on the changes that this object has not yet seen. */
  follow(replay: (change: Change) => void): void {
    const unread = this.#unread();
    for (
      let start = 0, end = unread.indexOf(NEWLINE);
      end >= 0;
      start = end + 1, end = unread.indexOf(NEWLINE, start)
    ) {
      try {
        replay(JSON.parse(unread.toString('utf8', start, end)));
      } catch {
        const message = `The local workspace's journal is damaged at byte ${this.#bytes}.`;
        const remedy = 'Restore the file, or remove its folder to forget the jobs in it.';
        throw new Problem('unavailable', { code: 'damaged_workspace', message, remedy, place: this.#path });
      }
      this.#bytes += end + 1 - start;
    }
  }

  /** Opens the journal for appending. Call `follow` first, since whatever it has not counted is dropped. */
  openForWriting(): void {
    mkdirSync(dirname(this.#path), { recursive: true });
    this.#file = openSync(this.#path, 'a', 0o600);
    ftruncateSync(this.#file, this.#bytes);
  }

  /** Writes one change. After `close` this does nothing, as if the process had died. */
  append(change: Change): void {
    if (this.#file === undefined) return;
    const line = Buffer.from(`${JSON.stringify(change)}\n`);
    try {
      appendFileSync(this.#file, line);
    } catch (error) {
      ftruncateSync(this.#file, this.#bytes);
      throw error;
    }
    this.#bytes += line.length;
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #unread(): Buffer {
    const size = statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
    const bytes = Buffer.alloc(Math.max(0, size - this.#bytes));
    if (bytes.length === 0) return bytes;
    const file = openSync(this.#path, 'r');
    try {
      return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, this.#bytes));
    } finally {
      closeSync(file);
    }
  }
}
