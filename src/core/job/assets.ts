// The assets that a job registers, and those that it reads.

import { fileFieldsOf } from './file-fields.ts';
import type { Job } from './job.ts';

export interface Registered {
  collection: 'models' | 'data';
  name: string;
  version: string | undefined;
}

type Producer = Pick<Job, 'outputs'> & { jobs?: Record<string, Producer> };

/** Azure registers an output that has a `name` when its job ends. */
export const assetsOf = ({ outputs = {}, jobs = {} }: Producer): Registered[] => [
  ...Object.values(outputs).flatMap((output): Registered[] => {
    if (typeof output !== 'object' || !output.name) return [];
    const { type, name, version } = output;
    return [{ collection: type?.endsWith('_model') ? 'models' : 'data', name, version }];
  }),
  ...Object.values(jobs).flatMap(assetsOf),
];

/** The fields of `readers` that name an asset which one of `producers` registers. */
export function* fieldsReading(readers: Job[], producers: Job[]) {
  const registered = producers.flatMap(assetsOf).map(({ name }) => name);
  for (const { kind, holder, key } of readers.flatMap((job) => [...fileFieldsOf(job)])) {
    const [, asset = ''] = /^azureml:([^/:@]+)[:@]/.exec(String(holder[key])) ?? [];
    if (kind === 'data' && registered.includes(asset)) yield { holder, key, asset };
  }
}
