import { Problem } from '../core/base/problem.ts';
import type { Store } from './stores/store.ts';

/** Raise it, and migrate in `open`, when an older release would misread a record. */
const FORMAT = 1;

export interface Versioned<T> {
  /** How many times the record has been written. */
  version: number;
  value: T;
}

/** One kind of record, as JSON in one folder of a store. */
export class Table<T> {
  readonly #store: Store;
  readonly #folder: string;

  constructor(store: Store, folder: string) {
    this.#store = store;
    this.#folder = folder;
  }

  async read(name: string): Promise<T | undefined> {
    return (await this.readVersioned(name))?.value;
  }

  async readVersioned(name: string): Promise<Versioned<T> | undefined> {
    const stored = isName(name) ? await this.#store.read(this.#key(name)) : undefined;
    return stored && this.#open(name, stored.text);
  }

  /**
   * Stores what `decide` makes of the record, which is its own copy to change. After a conflict it decides again, so
   * `decide` must have no other effect. Nothing is written if it gives undefined or changes nothing.
   */
  async update<R extends T | undefined>(name: string, decide: (value: T | undefined) => R | Promise<R>): Promise<R> {
    for (;;) {
      const stored = await this.#store.read(this.#key(name));
      const { version, value } = stored ? this.#open(name, stored.text) : { version: 0, value: undefined };
      const next = await decide(value);
      if (next === undefined) return next;
      const json = JSON.stringify(next);
      const seal = (number: number): string => `{"format":${FORMAT},"version":${number},"value":${json}}`;
      if (seal(version) === stored?.text) return next;
      if (await this.#store.write(this.#key(name), seal(version + 1), stored?.etag)) return next;
    }
  }

  /** Stores `value` unless there is a record already. Gives whichever is stored. */
  create(name: string, value: T): Promise<T> {
    return this.update(name, (existing) => existing ?? value);
  }

  list(): Promise<string[]> {
    return this.#store.list(this.#folder);
  }

  delete(name: string): Promise<void> {
    return this.#store.delete(this.#key(name));
  }

  async clear(): Promise<void> {
    for (const name of await this.list()) await this.delete(name);
  }

  #key(name: string): string {
    if (!isName(name)) throw new Error(`Not a record name: ${JSON.stringify(name)}`);
    return `${this.#folder}/${name}`;
  }

  #open(name: string, text: string): Versioned<T> {
    const record = parse<T>(text);
    if (record?.format === FORMAT) return record;
    const isNewer = (record?.format ?? 0) > FORMAT;
    throw new Problem('invalid', {
      code: isNewer ? 'newer_format' : 'damaged_record',
      place: `ledger record ${this.#key(name)}`,
      message: isNewer ? 'A later release of amlherd wrote it.' : 'It is damaged.',
      remedy: isNewer ? 'Upgrade amlherd.' : 'Restore it from a backup.',
    });
  }
}

const isName = (name: string): boolean => /^[a-z\d_-]{1,200}$/.test(name);

function parse<T>(text: string): (Versioned<T> & { format?: number }) | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
