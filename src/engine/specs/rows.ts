// Rows that come from a datastore, and chunks of them that go to one. Both move once, before the first job.

import { callBlob, PARALLEL_BLOCKS, putBlob, within } from '../../azureml/storage/blob-upload.ts';
import { DEFAULT_DATASTORE, openDatastore } from '../../azureml/storage/datastore.ts';
import type { Connection } from '../../azureml/transport/connection.ts';
import { readDatastorePath } from '../../core/base/datastore-path.ts';
import { Problem } from '../../core/base/problem.ts';
import { MINUTE } from '../../core/base/time.ts';
import { type Batch, MAX_ITEMS } from '../../core/batch/batch.ts';
import { chunkFiles } from '../../core/batch/chunks.ts';
import { chunkPath } from '../../core/batch/given-files.ts';
import { lacksRows, unreadRows } from '../../core/batch/layout.ts';
import type { Rows } from '../../core/space/space.ts';
import type { Warn } from '../../spec/document/places.ts';
import { mostRows } from '../../spec/rows/limit.ts';
import { MAX_ROWS_BYTES, parseRows, surveyStart, warnOfDoubt } from '../../spec/rows/read-rows.ts';
import type { Doubt } from '../../spec/rows/table.ts';

/** A file that has twenty times too many rows, and is within the limit on size, shows it in this much. */
const FIRST_LOOK_BYTES = 24_000_000;

/** A file that is missing is never an empty night: it may be a slip in the path, or a producer that is late. */
export async function fetchRows(
  connection: Connection,
  spec: Batch,
  onDoubt: (doubt: Doubt) => void,
): Promise<Rows | undefined> {
  const table = unreadRows(spec);
  if (!table) return undefined;
  const { file, ...options } = table;
  const unreadable = (why: string, remedy: string): Problem =>
    new Problem('invalid', { code: 'unreadable_file', place: 'rows', message: `${file} ${why}`, remedy });
  const { datastore = '', path = '' } = readDatastorePath(file) ?? {};
  const blob = within(await openDatastore(connection, datastore, 'r'), path);

  const about = await callBlob(connection, blob, { method: 'HEAD' });
  const size = about.kind === 'accepted' ? Number(about.headers.get('content-length')) : 0;
  if (size > MAX_ROWS_BYTES) {
    throw unreadable(`is larger than ${MAX_ROWS_BYTES / 1e6} MB.`, 'Split the batch.');
  }
  // Data Lake and mounted outputs keep an empty blob for each folder.
  if (about.kind === 'accepted' && about.headers.get('x-ms-meta-hdi_isfolder') === 'true') {
    throw unreadable('is a folder.', 'Name a file of rows.');
  }
  const [most, fetching] = [mostRows(spec), { bytes: true, timeoutMs: 2 * MINUTE }];
  if (size > 2 * FIRST_LOOK_BYTES && most === MAX_ITEMS) {
    const start = await callBlob(connection, blob, {
      ...fetching,
      headers: { range: `bytes=0-${FIRST_LOOK_BYTES - 1}` },
    });
    if (start.kind === 'accepted') await surveyStart(start.body as Buffer, file, { ...options, most });
  }
  const reply = await callBlob(connection, blob, fetching);
  if (reply.kind === 'refused') {
    const why = reply.status === 404 ? 'does not exist.' : `cannot be read: ${reply.message}`;
    throw unreadable(why, 'Check the path of "rows", or retry the batch once the file is there.');
  }
  return parseRows(reply.body as Buffer, file, { ...options, mayBeEmpty: spec.allow_empty, most, onDoubt }, spec.jobs);
}

/** Reads the rows ahead of the batch, for whoever is there to be warned. What is wrong is left for the batch to find. */
export async function warnOfRows(connection: Connection, spec: Batch, warn: Warn): Promise<void> {
  await fetchRows(connection, spec, warnOfDoubt(unreadRows(spec)?.file ?? '', warn)).catch((error) => {
    if (!(error instanceof Problem)) throw error;
  });
}

/** Straight to Blob Storage, which is outside Resource Manager's budget. Whoever repeats it writes the same bytes. */
export async function writeChunks(connection: Connection, batch: string, spec: Batch): Promise<void> {
  if (!spec.rows || !spec.chunk || lacksRows(spec)) return;
  const container = await openDatastore(connection, DEFAULT_DATASTORE);
  // The writers share one generator, so each file is made just before it is sent, and one failure stops them all.
  const files = chunkFiles(spec.rows, spec.chunk);
  const write = async (): Promise<void> => {
    for (const { span, text } of files)
      await putBlob(connection, within(container, chunkPath(batch, span)), Buffer.from(text));
  };
  await Promise.all(Array.from({ length: PARALLEL_BLOCKS }, write));
}
