import { putBlob, within } from '../../src/azureml/storage/blob-upload.ts';
import { openDatastore } from '../../src/azureml/storage/datastore.ts';

/** Writes a blob in a world's datastore, as a user or a job would. Time passes first, so that its ETag is new. */
export async function writeBlob({ services, clock }, path, text = 'x', datastore = 'workspaceblobstore') {
  const { connection } = await services.connect();
  await clock.advance(10);
  const container = await clock.run(openDatastore(connection, datastore));
  await clock.run(putBlob(connection, within(container, path), Buffer.from(text)));
}
