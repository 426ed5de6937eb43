import { parseJobName } from '../../src/core/batch/ids.ts';
import { pageOf } from '../../src/core/state/page.ts';

/** What the app last stored under each key, as seen from the store. Damage that a run does is not in it. */
export class Records {
  #latest = new Map();
  #listeners = [];

  constructor(store) {
    const [write, remove] = [store.write.bind(store), store.delete.bind(store)];
    /** Writes behind the app's back. */
    this.tamper = write;
    store.write = async (key, text, etag) => {
      const written = await write(key, text, etag);
      if (!written) return written;
      const [before, { value }] = [this.#latest.get(key), JSON.parse(text)];
      this.#latest.set(key, value);
      for (const { folder, listener } of this.#listeners) if (key.startsWith(folder)) listener(value, before, key);
      return written;
    };
    store.delete = async (key, etag) => {
      const isDeleted = await remove(key, etag);
      if (isDeleted) this.#latest.delete(key);
      return isDeleted;
    };
  }

  onStored(folder, listener) {
    this.#listeners.push({ folder: `${folder}/`, listener });
  }

  get(key) {
    return this.#latest.get(key);
  }

  keys(folder) {
    return [...this.#latest.keys()].filter((key) => key.startsWith(`${folder}/`));
  }

  all(folder) {
    return this.keys(folder).map((key) => this.get(key));
  }

  head(batch) {
    return this.get(`heads/${batch}`);
  }

  /** `id` is that of a batch, or of a stage's run. */
  items(id) {
    return this.all(`pages/${id}`).flatMap(({ items }) => items);
  }

  /** The items that a story's commands name: the batch's own, or those of its first stage. */
  firstItems(batch) {
    return this.items(this.head(batch)?.stages?.find(({ name }) => name === 'first')?.run?.id ?? batch);
  }

  /** The item that a job is named for. */
  itemOf({ name }) {
    const { batch, item } = parseJobName(name);
    return this.get(`pages/${batch}/${pageOf(item)}`)?.items.find(({ number }) => number === item);
  }
}
