import { assertKey, type Etag, type Store, type Stored } from '../../../src/ledger/stores/store.ts';

/** For tests and simulations. */
export class MemoryStore implements Store {
  readonly #records = new Map<string, Stored>();
  #writes = 0;
  /** How many writes and deletes have taken effect. */
  changes = 0;

  async read(key: string): Promise<Stored | undefined> {
    return this.#records.get(key);
  }

  async write(key: string, text: string, etag: Etag | undefined): Promise<Etag | undefined> {
    assertKey(key);
    if (this.#records.get(key)?.etag !== etag) return undefined;
    const stored = { text, etag: String(++this.#writes) };
    this.#records.set(key, stored);
    this.changes++;
    return stored.etag;
  }

  keys(): string[] {
    return [...this.#records.keys()];
  }

  async list(folder: string): Promise<string[]> {
    const inside = [...this.#records.keys()].filter((key) => key.startsWith(`${folder}/`));
    const names = inside.map((key) => key.slice(folder.length + 1));
    return names.filter((name) => !name.includes('/')).sort();
  }

  async delete(key: string, etag?: Etag): Promise<boolean> {
    if (etag !== undefined && (this.#records.get(key)?.etag ?? etag) !== etag) return false;
    this.#records.delete(key);
    this.changes++;
    return true;
  }
}
