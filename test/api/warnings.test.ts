import { expect, test } from 'vitest';
import { putBlob, within } from '../../src/azureml/storage/blob-upload.ts';
import { openDatastore } from '../../src/azureml/storage/datastore.ts';
import { items, JOB } from '../support/world.ts';
import { service } from './support.ts';

test('the reply to a start tells of what may be a slip', async () => {
  const { post } = service();
  const sent = 'command: a\ncommand: b $PARAM_X\nenvironment: azureml:env:1\ncompute: azureml:cpu';
  expect((await post(sent)).body.warnings).toEqual([
    expect.stringContaining('"command" appears twice'),
    expect.stringContaining('PARAM_X'),
  ]);
  expect((await post(items(1))).body).not.toHaveProperty('warnings');
});

test('the summary says which line of a file in a datastore was taken as the header', async () => {
  const { post, finish, services } = service();
  const { connection } = await services.connect(services.defaultWorkspace());
  const blob = within(await openDatastore(connection, 'workspaceblobstore'), 'regions.csv');
  await putBlob(connection, blob, Buffer.from('north\nsouth'));
  const { body } = await post({ job: JOB, rows: 'azureml://datastores/workspaceblobstore/paths/regions.csv' });
  expect((await finish(body.id)).warnings).toEqual([expect.stringContaining('Line 1 ("north") was taken')]);
});
