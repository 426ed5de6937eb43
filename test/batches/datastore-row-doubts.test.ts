import { expect, it } from 'vitest';
import { putBlob, within } from '../../src/azureml/storage/blob-upload.ts';
import { openDatastore } from '../../src/azureml/storage/datastore.ts';
import { fetchRows, warnOfRows } from '../../src/engine/specs/rows.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { JOB, problemOf, recordedWorkspace } from '../spec/support.ts';

const FILE = 'azureml://datastores/workspaceblobstore/paths/rows.csv';
const batch = parseBatch({ job: JOB, rows: FILE });

async function holding(text) {
  const { connection } = await recordedWorkspace();
  const blob = within(await openDatastore(connection, 'workspaceblobstore'), 'rows.csv');
  if (text) await putBlob(connection, blob, Buffer.from(text));
  return connection;
}

it.each([
  ['north\nsouth', [expect.stringContaining(`${FILE}:1: Line 1 ("north") was taken as the header`)]],
  [undefined, []],
])('warns ahead of a batch whose datastore holds %j', async (text, expected) => {
  const warnings = [];
  await warnOfRows(await holding(text), batch, (line) => warnings.push(line));
  expect(warnings).toEqual(expected);
});

it('refuses a row of totals in a datastore', async () => {
  const connection = await holding('name,n\na,1\nb,2\nTotal,3');
  expect((await problemOf(() => fetchRows(connection, batch, () => {}))).message).toContain('totals');
});

it('refuses far too many rows by the start of the file, without fetching the rest', async () => {
  const connection = await holding('n');
  const [call, fetched] = [connection.call.bind(connection), []];
  connection.call = async (request) => {
    if (!request.url.includes('rows.csv')) return call(request);
    if (request.method === 'HEAD') return { kind: 'accepted', headers: new Map([['content-length', '160000000']]) };
    fetched.push(request.headers.range);
    return { kind: 'accepted', body: Buffer.from('1\n'.repeat(2_100_000)) };
  };
  expect((await problemOf(() => fetchRows(connection, batch, () => {}))).code).toBe('too_many_items');
  expect(fetched).toEqual(['bytes=0-23999999']);
});
