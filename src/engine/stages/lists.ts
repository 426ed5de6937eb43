// The files of JSON Lines in which a stage, or a `then` job, is told of earlier items.

import { createHash } from 'node:crypto';
import { callBlob, putText, within } from '../../azureml/storage/blob-upload.ts';
import { DEFAULT_DATASTORE, openDatastore } from '../../azureml/storage/datastore.ts';
import { headline } from '../../core/attempts/causes/headline.ts';
import { addressOf } from '../../core/batch/given-files.ts';
import { type Item, lastFailure } from '../../core/state/item.ts';
import { viewItem } from '../../core/views/item.ts';
import { GaveWay } from '../give-way.ts';
import type { Results } from './results.ts';

export type List = 'manifest' | 'failures';

/**
 * Gives the file's address. It is named for its content and written only once, so a rival cannot touch a file that a job
 * is reading. The lines are made twice, for their digest and to be sent, since a million are too many to hold.
 */
export async function writeList(results: Results, list: List, pathOf: (digest: string) => string): Promise<string> {
  const { connection } = results;
  let digest: string | undefined;
  async function* lines(): AsyncGenerator<string> {
    const hash = createHash('sha256');
    for await (const items of results.pages()) {
      const listed = items.filter(({ state }) => (state === 'succeeded') === (list === 'manifest'));
      const entries = await Promise.all(listed.map((item) => entryOf(results, item)));
      const text = entries.map((entry) => `${JSON.stringify(entry)}\n`).join('');
      hash.update(text);
      yield text;
    }
    const made = hash.digest('hex').slice(0, 32);
    digest ??= made;
    // A retry has come between, and these lines must not be stored under the name of those.
    if (made !== digest) throw new GaveWay();
  }

  for await (const _ of lines());
  const path = pathOf(digest ?? '');
  const blob = within(await openDatastore(connection, DEFAULT_DATASTORE), path);
  if ((await callBlob(connection, blob, { method: 'HEAD' })).kind === 'refused')
    await putText(connection, blob, lines());
  return addressOf(path);
}

async function entryOf(results: Results, item: Item): Promise<object> {
  const { jobLabel, params, metric, also, attempts, state } = viewItem(item, results.head);
  const entry = { item: item.number, job: attempts.at(-1)?.job ?? null, jobLabel, params };
  if (state === 'succeeded') return { ...entry, metric, also, outputs: await results.outputsOf(item) };
  const failure = lastFailure(item);
  return { ...entry, state, cause: failure?.cause, message: failure && headline(failure) };
}
