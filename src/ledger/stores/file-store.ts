/**
 * A record is one file: its etag, a newline, its text. A read is one `readFile`, and a change is one `rename`.
 *
 * Changes exclude each other without a lock, so a process that dies or is suspended holds nobody up. A writer
 *   1. puts its draft in `.drafts/`,
 *   2. removes every other draft of that record,
 *   3. checks the record's etag,
 *   4. renames its draft onto the record, and starts again if the draft is gone.
 * No rival can land between 3 and 4. If the rival's draft came first, step 2 removed it. If ours came first, the
 * rival removes it before landing, and step 4 fails. Etags are random, so an old one never matches a later record.
 */

import { createHash, randomInt, randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, rmdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { own } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import { codeOf } from '../../support/error-code.ts';
import { assertKey, type Etag, isKey, type Store, type Stored } from './store.ts';

const SUFFIX = '.record';
const MAX_TRIES = 100;
const WINDOWS = process.platform === 'win32';
/** A rival removed our draft or folder, or refilled its own. Windows also refuses to replace a file being read. */
const CONTENTION = ['ENOENT', 'ENOTEMPTY', ...(WINDOWS ? ['EPERM', 'EBUSY', 'EACCES'] : [])];

const UNWRITABLE: Record<string, string> = {
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is used up',
  EFBIG: 'files may not be this large',
  EROFS: 'the disk is read-only',
};

export class FileStore implements Store {
  readonly #root: string;
  readonly #drafts: string;
  readonly #queues = new Map<string, Promise<unknown>>();

  constructor(folder: string) {
    this.#root = resolve(folder);
    this.#drafts = join(this.#root, '.drafts');
  }

  async read(key: string): Promise<Stored | undefined> {
    if (!isKey(key)) return undefined;
    const content = await retrying(() => readFile(this.#fileOf(key), 'utf8').catch(ignoreMissing));
    if (content === undefined) return undefined;
    const newline = content.indexOf('\n');
    // A file that was cut short or overwritten has no etag. It is still a record, if only to be deleted.
    return { etag: newline < 0 ? 'none' : content.slice(0, newline), text: content.slice(newline + 1) };
  }

  async write(key: string, text: string, etag: Etag | undefined): Promise<Etag | undefined> {
    assertKey(key);
    const file = this.#fileOf(key);
    const isUnchanged = async (): Promise<boolean> => (await this.read(key))?.etag === etag;
    return this.#change(key, async (draft) => {
      // A writer that has already lost must not disturb the others.
      if (!(await isUnchanged())) return undefined;
      if (etag === undefined) await makeFolder(dirname(file));
      await makeFolder(this.#drafts);
      const next = randomUUID();
      await writeToDisk(draft, `${next}\n${text}`);
      await this.#removeRivalsOf(draft);
      if (!(await isUnchanged())) return undefined;
      await rename(draft, file);
      await flushFolder(dirname(file));
      return next;
    });
  }

  async list(folder: string): Promise<string[]> {
    if (!isKey(folder)) return [];
    const names = (await readdir(join(this.#root, folder)).catch(ignoreMissing)) ?? [];
    const records = names.filter((name) => name.endsWith(SUFFIX)).map((name) => basename(name, SUFFIX));
    return records.filter(isKey).sort();
  }

  /** A delete's draft is a folder that the record is moved into, so that a rival can foil it in the same way. */
  async delete(key: string, etag?: Etag): Promise<boolean> {
    if (!isKey(key)) return true;
    const file = this.#fileOf(key);
    return this.#change(key, async (draft) => {
      if (!(await this.read(key))) return true;
      await mkdir(draft, { recursive: true });
      await this.#removeRivalsOf(draft);
      if (etag !== undefined && ((await this.read(key))?.etag ?? etag) !== etag) return false;
      await rename(file, join(draft, 'deleted'));
      await flushFolder(dirname(file));
      // Only an empty folder goes.
      await rmdir(dirname(file)).catch(() => {});
      return true;
    });
  }

  #fileOf(key: string): string {
    return join(this.#root, key + SUFFIX);
  }

  /** Tries `change` with fresh drafts until it is not foiled. This store's own changes to a record take turns. */
  #change<T>(key: string, change: (draft: string) => Promise<T>): Promise<T> {
    const prefix = createHash('sha256').update(key).digest('hex').slice(0, 32);
    const once = (): Promise<T> => {
      const draft = join(this.#drafts, `${prefix}.${randomUUID()}`);
      return change(draft).finally(() => remove(draft).catch(() => {}));
    };
    const result = (this.#queues.get(key) ?? Promise.resolve()).then(() =>
      retrying(once).catch((error) => this.#explain(error)),
    );
    const leave = (): unknown => this.#queues.get(key) === turn && this.#queues.delete(key);
    const turn: Promise<unknown> = result.then(leave, leave);
    this.#queues.set(key, turn);
    return result;
  }

  #explain(error: unknown): never {
    const cause = own(UNWRITABLE, codeOf(error));
    if (!cause) throw error;
    const remedy = 'Make room there, or let it be written. What was stored is whole.';
    throw new Problem('unavailable', {
      code: 'ledger_unwritable',
      place: this.#root,
      message: `The ledger cannot be written: ${cause}.`,
      remedy,
    });
  }

  async #removeRivalsOf(draft: string): Promise<void> {
    const own = basename(draft);
    const prefix = own.slice(0, own.indexOf('.'));
    const rivals = (await readdir(this.#drafts)).filter((name) => name !== own && name.startsWith(prefix));
    for (const name of rivals) await remove(join(this.#drafts, name));
  }
}

const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true });

function ignoreMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

/** Pauses at random, since two writers can remove each other's drafts. */
async function retrying<T>(work: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (tries === MAX_TRIES || !CONTENTION.includes(codeOf(error))) throw error;
      await setTimeout(randomInt(2 * tries));
    }
  }
}

async function writeToDisk(file: string, content: string): Promise<void> {
  const handle = await open(file, 'wx');
  try {
    await handle.writeFile(content);
    await handle.datasync();
  } finally {
    await handle.close();
  }
}

async function makeFolder(folder: string): Promise<void> {
  const first = await mkdir(folder, { recursive: true });
  for (let made = folder; first && made.startsWith(first); made = dirname(made)) await flushFolder(dirname(made));
}

/** A new name outlives a power cut only once its folder is flushed. Windows and some file systems cannot do that. */
async function flushFolder(folder: string): Promise<void> {
  const handle = WINDOWS ? undefined : await open(folder, 'r').catch(ignoreMissing);
  try {
    await handle?.sync();
  } catch (error) {
    if (!['EINVAL', 'ENOTSUP'].includes(codeOf(error))) throw error;
  } finally {
    await handle?.close();
  }
}
