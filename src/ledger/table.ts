import type { Tree } from '../core/base/json.ts';
import { Problem } from '../core/base/problem.ts';
import type { Shape } from './shape.ts';
import type { Store } from './stores/store.ts';
import { isUnreadable } from './unreadable.ts';

/** A kind of record, as this release stores it. */
export interface Kind {
  shape: Shape;
  /** From format 1 to 2, from 2 to 3, and so on. A kind with none is in format 1. */
  upgrades?: ((earlier: never) => unknown)[];
  /** Whoever needs such a record can make it anew, so one that cannot be read counts as absent. */
  isDisposable?: true;
}

const formatOf = ({ upgrades = [] }: Kind): number => upgrades.length + 1;

export interface Versioned<T> {
  /** How many times the record has been written. */
  version: number;
  value: T;
}

/** One kind of record, as JSON in one folder of a store. */
export class Table<T> {
  readonly #store: Store;
  readonly #folder: string;
  readonly #kind: Kind;

  constructor(store: Store, folder: string, kind: Kind) {
    this.#kind = kind;
    this.#store = store;
    this.#folder = folder;
  }

  async read(name: string): Promise<T | undefined> {
    return (await this.readVersioned(name))?.value;
  }

  async readVersioned(name: string): Promise<Versioned<T> | undefined> {
    const stored = isName(name) ? await this.#store.read(this.#key(name)) : undefined;
    return stored && this.#openOrDiscard(name, stored.text);
  }

  /**
   * Stores what `decide` makes of the record, which is its own copy to change. After a conflict it decides again, so
   * `decide` must have no other effect. Nothing is written if it gives undefined or changes nothing.
   */
  async update<R extends T | undefined>(name: string, decide: (value: T | undefined) => R | Promise<R>): Promise<R> {
    for (;;) {
      const stored = await this.#store.read(this.#key(name));
      const { version, value } = (stored && this.#openOrDiscard(name, stored.text)) ?? { version: 0, value: undefined };
      const next = await decide(value);
      if (next === undefined) return next;
      const json = JSON.stringify(next);
      const seal = (number: number): string => `{"format":${formatOf(this.#kind)},"version":${number},"value":${json}}`;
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

  /** For a record that nobody writes again, or one that its owner wants gone whatever it holds. */
  async delete(name: string): Promise<void> {
    await this.#store.delete(this.#key(name));
  }

  /** Deletes the record if `test` holds for it at that very moment. One that cannot be read is tested as undefined. */
  async deleteIf(name: string, test: (value: T | undefined) => boolean): Promise<void> {
    for (;;) {
      const stored = await this.#store.read(this.#key(name));
      if (!stored || !test(unlessThrown(() => this.#open(name, stored.text).value))) return;
      if (await this.#store.delete(this.#key(name), stored.etag)) return;
    }
  }

  async clear(): Promise<void> {
    for (const name of await this.list()) await this.delete(name);
  }

  #key(name: string): string {
    if (!isName(name)) throw new Error(`Not a record name: ${JSON.stringify(name)}`);
    return `${this.#folder}/${name}`;
  }

  #openOrDiscard(name: string, text: string): Versioned<T> | undefined {
    try {
      return this.#open(name, text);
    } catch (error) {
      if (this.#kind.isDisposable && isUnreadable(error)) return undefined;
      throw error;
    }
  }

  #open(name: string, text: string): Versioned<T> {
    const refuse = (code: string, message: string, remedy: string): Problem =>
      new Problem('invalid', { code, place: `ledger record ${this.#key(name)}`, message, remedy });
    const damaged = (detail = ''): Problem =>
      refuse('damaged_record', `It is damaged${detail}.`, 'Restore it from a backup, or delete what it belongs to.');

    const { format, version, value: stored } = unlessThrown(() => JSON.parse(text) as Tree | null) ?? {};
    if (typeof format !== 'number' || format < 1) throw damaged();
    if (format > formatOf(this.#kind))
      throw refuse('newer_format', 'A later release of amlherd wrote it.', 'Upgrade amlherd.');
    const upgrades = this.#kind.upgrades?.slice(format - 1) ?? [];
    const value = unlessThrown(() => upgrades.reduce((earlier, upgrade) => upgrade(earlier as never), stored));
    const misfit = this.#kind.shape(value);
    if (misfit) throw damaged(`: this release cannot read its ${misfit.slice(1)}`);
    if (misfit !== undefined || typeof version !== 'number') throw damaged();
    return { version, value: value as T };
  }
}

const isName = (name: string): boolean => /^[a-z\d_-]{1,200}$/.test(name);

function unlessThrown<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
