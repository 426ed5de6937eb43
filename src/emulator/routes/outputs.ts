import { z } from 'zod';
import { json, parseBody, type Route, route } from '../model/http.ts';
import type { Job } from '../model/job.ts';
import type { Service } from '../model/service.ts';
import { guidOf } from '../model/signatures.ts';
import { outputUri } from '../runner/uris.ts';

const DATA_ASSET = /\/data\/azureml_(.+)_output_data_(\w+)\/versions\/1$/;

/** What Run History says of a completed job's outputs: an anonymous asset for each, and no address. */
export function outputAssets({ identity }: Service, { name, body, status }: Job): object {
  const outputs = Object.entries((status === 'Completed' && body.outputs) || {});
  return Object.fromEntries(
    outputs.map(([output, { jobOutputType: type }]) => {
      const collection = type.endsWith('_model') ? 'models' : 'data';
      const assets = `azureml://locations/${identity.region}/workspaces/${guidOf(identity.path)}`;
      return [output, { assetId: `${assets}/${collection}/azureml_${name}_output_data_${output}/versions/1`, type }];
    }),
  );
}

/** The service that gives the addresses of outputs' anonymous assets. It knows no models. */
export function outputRoutes({ records, inventory, identity }: Service): Route[] {
  const { subscriptionId, resourceGroup, name: workspace } = identity.id;
  const longForm = `azureml://subscriptions/${subscriptionId}/resourcegroups/${resourceGroup}/workspaces/${workspace}/`;
  const resolve = (id: string): [string, object][] => {
    const [, name = '', output = ''] = DATA_ASSET.exec(id) ?? [];
    const job = records.find(name);
    const uri = job && outputUri(job, output, inventory.defaultDatastore);
    return uri ? [[id, { uri: uri.replace(/^azureml:\/\/(?=datastores)/, longForm) }]] : [];
  };
  return [
    route('history', 'POST', /^\/data\/v1\.0\/WS\/dataversion\/batchGetResolvedUris$/, (call) => {
      const { values } = parseBody(call, z.object({ values: z.array(z.string()) }));
      return json({ values: Object.fromEntries(values.flatMap(resolve)) });
    }),
  ];
}
