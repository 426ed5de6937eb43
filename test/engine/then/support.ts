import { callBlob, putBlob, putText, within } from '../../../src/azureml/storage/blob-upload.ts';
import { openDatastore } from '../../../src/azureml/storage/datastore.ts';
import { JOB, world } from '../../support/world.ts';

export const STORE = 'azureml://datastores/workspaceblobstore/paths';
export const MERGE = { ...JOB, command: 'python merge.py ${{inputs.manifest}}' };

const isThen = ({ name }) => /-then-\d+$/.test(name);

/** A world, with ways to its default datastore. */
export function worldWithFiles(options) {
  const w = world(options);
  async function atBlob(address, act) {
    const { connection } = await w.services.connect();
    const container = await openDatastore(connection, 'workspaceblobstore');
    return act(connection, within(container, address.slice(STORE.length + 1)));
  }
  const write = (address, text) => w.clock.run(atBlob(address, (via, blob) => putBlob(via, blob, Buffer.from(text))));
  async function lines(address) {
    const { body } = await w.clock.run(atBlob(address, (via, blob) => callBlob(via, blob, { bytes: true })));
    return String(body)
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }
  const writeParts = (address, parts) => w.clock.run(atBlob(address, (via, blob) => putText(via, blob, parts)));
  const merges = () => w.azure.jobs().filter(isThen);
  return { ...w, write, writeParts, lines, merges, manifest: () => lines(merges().at(-1).body.inputs.manifest.uri) };
}
