import { join } from 'node:path';
import type { ItemView } from '../core/views.ts';
import { containerOf, DEFAULT_DATASTORE } from './workspace/locations.ts';

/** A local workspace's addresses mean nothing outside it, so its items show where their outputs are on disk. */
export function withOutputPaths(item: ItemView, folder: string): ItemView {
  const paths = Object.entries(item.outputs).map(([name, uri]) => {
    const blob = blobOf(uri);
    return [name, blob ? join(folder, 'blobs', blob) : uri];
  });
  return { ...item, outputs: Object.fromEntries(paths) };
}

function blobOf(uri: string): string | undefined {
  const [, job, output] = /^azureml:\/\/jobs\/([^/]+)\/outputs\/([^/]+)/.exec(uri) ?? [];
  if (job) return `${containerOf(DEFAULT_DATASTORE)}/azureml/${job}/${output}`;
  const [, datastore, path = ''] = /^azureml:\/\/(?:.*?\/)?datastores\/([^/]+)\/paths\/(.*?)\/?$/is.exec(uri) ?? [];
  return datastore && `${containerOf(datastore.replace('${{default_datastore}}', DEFAULT_DATASTORE))}/${path}`;
}
