import { outputUri } from '../runner/uris.ts';
import type { Ending, Job } from './job.ts';
import { artifactsOf } from './locations.ts';
import type { Service } from './service.ts';

/** Ends a job, leaving among its artifacts the logs of whichever part of Azure failed. */
export function endJob(service: Service, job: Job, ending: Ending): void {
  const { blobs, records } = service;
  if (ending === 'Completed' && job.endedAt === undefined) registerOutputs(service, job);
  const logs = typeof ending === 'string' ? {} : (ending.logs ?? {});
  for (const [name, text] of Object.entries(logs)) blobs.write(`${artifactsOf(job.name)}/${name}`, [Buffer.from(text)]);
  records.end(job, ending);
}

/**
 * An output with a name becomes a version of that asset, by default the next whole number
 * (https://learn.microsoft.com/azure/machine-learning/how-to-manage-inputs-outputs-pipeline#register-output-as-a-named-asset).
 */
function registerOutputs({ records, inventory }: Service, job: Job): void {
  for (const [output, { jobOutputType: type, assetName, assetVersion }] of Object.entries(job.body.outputs ?? {})) {
    if (typeof assetName !== 'string') continue;
    const [isModel, uri] = [type.endsWith('_model'), outputUri(job, output, inventory.defaultDatastore)];
    const versions = `${isModel ? 'models' : 'data'}/${assetName}/versions/`;
    const numbers = [...records.assets.keys()].map(
      (path) => (path.startsWith(versions) && Number(path.slice(versions.length))) || 0,
    );
    const path = versions + String(assetVersion ?? Math.floor(Math.max(0, ...numbers)) + 1);
    const properties = isModel
      ? { modelType: type, modelUri: uri, jobName: job.name }
      : { dataType: type, dataUri: uri };
    if (!records.assets.has(path))
      records.record({ type: 'asset', asset: { path, createdAt: records.now(), properties } });
  }
}
