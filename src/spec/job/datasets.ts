// `datasets` is a short way to write inputs that are found by name, or else registered from a datastore's folder.
import { z } from 'zod';
import { isTree } from '../../core/base/json.ts';
import type { Data, Job } from '../../core/job/job.ts';
import * as f from '../document/fields.ts';
import { asValue } from '../document/scalars.ts';
import type { JobDefaults } from './job-defaults.ts';

const name = f.textLike(/^([a-z0-9][\w.-]{0,254})?$/i, "a dataset's name: letters, digits, ., - and _");

const described = f
  .fields({
    name,
    ...f.optional({
      datastore: f.textLike(/^(azureml:)?[\w-]+$/, "a datastore's name"),
      mount: f.flag,
      mount_point: f.text,
    }),
  })
  .refine((dataset) => dataset.name || !dataset.mount_point, 'a dataset with a name, to have a mount point');

const dataset = z.preprocess((value) => (asValue(value) === null ? '' : value), z.union([name, described]));

/** A map names the inputs, and a list does not. Left to itself, a list of one would take a map for its item. */
export const datasets = z.union([
  z.preprocess((value) => (isTree(value) ? undefined : value), f.listOf(dataset)),
  f.mapOf(dataset),
]);

/** The job with its `datasets` written out as inputs. An input of the same name wins, so `--set` can replace one. */
export function withDatasets(written: Job & { datasets?: z.output<typeof datasets> }, defaults: JobDefaults = {}): Job {
  const { datasets: named, ...job } = written;
  if (!named) return written;
  // As in InnerEye, the dataset at position i is the input `input_data_i`, and an empty name keeps its place.
  const byInput = Array.isArray(named)
    ? Object.fromEntries(named.map((each, at) => [`input_data_${at}`, each]))
    : named;
  const inputs = Object.entries(byInput).flatMap(([input, each]): [string, Data][] => {
    const own = typeof each === 'string' ? { name: each } : each;
    const {
      name,
      datastore = defaults.datastore ?? 'workspaceblobstore',
      mount = defaults.mount_datasets,
      mount_point,
    } = own;
    const data = {
      type: 'uri_folder',
      path: `azureml:${name}@latest`,
      mode: mount ? 'ro_mount' : 'download',
      datastore,
    };
    return name ? [[input, { ...data, ...(mount_point && { path_on_compute: mount_point }) }]] : [];
  });
  return { ...job, inputs: { ...Object.fromEntries(inputs), ...job.inputs } };
}
