// A job names its code and data as its batch's own workspace does. In another, those names mean nothing, or mean other
// data. So a job goes there only with each of them replaced, and stays at home if one cannot be.

import { datastorePath } from '../base/datastore-path.ts';
import { mapValues } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import { assetsOf } from './assets.ts';
import { fileFieldsOf } from './file-fields.ts';
import type { AzureJob } from './job.ts';

/** By a whole name or the start of an address at home: what stands for it in the other workspace. */
export type Addresses = Record<string, string>;

/** A job with its parameters as they are to be sent, or why it cannot leave home, such as "writes to ADDRESS". */
export type Relocated = { job: AzureJob; params: Params } | { tie: string };

/** An address that Azure reads in the workspace of the job. One that names the workspace may not work in another. */
const RELATIVE = String.raw`azureml://(?:datastores|jobs)/[^\s"']*`;

/** The lists that amlherd writes for a stage, and what stands for them until then. They hold relative addresses. */
const LIST = /\/paths\/(amlherd\/manifests\/|stages\.[\w-]+\.(manifest|failures))/;

/** Chunks of rows are written to every workspace. */
const CHUNK = /^azureml:\/\/datastores\/workspaceblobstore\/paths\/amlherd\/[^/]+\/chunks\/[^/]+$/;

const RESOURCE_ID = /^(azureml:)?\/subscriptions\//i;

/** Whether a name may be that of an asset of the batch's own workspace, and not of a registry. */
export const namesOwnAsset = (name: string): boolean => /^azureml:[^/]+$/.test(name) || RESOURCE_ID.test(name);

/** These say nothing of what a job reads or writes. */
const LABELS = ['description', 'display_name', 'tags', 'properties'];

const asPattern = (text: string): string => text.replace(/[^\w/]/g, '\\$&');

/** `addresses` may be mixed with references, whose placeholders are in angle brackets. */
export function relocator(addresses: Addresses): (job: AzureJob, params?: Params) => Relocated {
  const known = new Map(
    Object.entries(addresses).flatMap(([from, to]) => (from.includes('<') ? [] : [[from.toLowerCase(), to]])),
  );
  const starts = [...known.keys()].filter((from) => from.includes('://')).sort((a, b) => b.length - a.length);
  const address = new RegExp([...starts.map(asPattern), RELATIVE].join('|'), 'gi');

  return (written, params = {}) => {
    let tie = assetsOf(written).map(({ name }) => `registers the asset ${name}`)[0];

    const forReading = (text: string): string => {
      if (CHUNK.test(text)) return text;
      if (LIST.test(text)) tie ??= "reads a list of an earlier stage's items";
      return text.replace(address, (from) => {
        const to = known.get(from.toLowerCase());
        if (!to) tie ??= `reads ${from}, for which there is no storage address`;
        return to || from;
      });
    };
    // Azure takes a storage address only for an input: the table of paths in `how-to-read-write-data-v2`, in
    // MicrosoftDocs/azure-ai-docs.
    const forWriting = (text: string): string => {
      const isKept = (from: string): boolean =>
        /^azureml:\/\/datastores\/\$\{\{/.test(from) || Boolean(known.get(from.toLowerCase())?.startsWith('azureml:'));
      if (!(text.match(address) ?? []).every(isKept)) tie ??= `writes to ${text}`;
      return text.replace(address, (from) => known.get(from.toLowerCase()) ?? from);
    };
    const copy = (value: unknown, change: (text: string) => string, under?: string): unknown => {
      if (typeof value === 'string') return change(value);
      if (typeof value !== 'object' || value === null) return value;
      if (Array.isArray(value)) return value.map((each) => copy(each, change));
      // The keys of these maps are the user's.
      const isFree = under === 'inputs' || under === 'outputs' || under === 'environment_variables';
      return mapValues(value as Record<string, unknown>, (each, key) => {
        if (isFree) return copy(each, change);
        return LABELS.includes(key) ? each : copy(each, key === 'outputs' ? forWriting : change, key);
      });
    };

    const job = copy(written, forReading) as AzureJob;
    const datastore = job.type === 'pipeline' && job.settings?.default_datastore;
    if (datastore) forWriting(datastorePath(datastore.replace(/^.*[:/]/, '')));
    for (const { kind, holder, key } of fileFieldsOf(job)) {
      const name = holder[key];
      if (kind === 'data' && holder.type === 'mltable') tie ??= 'reads an MLTable, which may name any datastore';
      if (typeof name !== 'string' || !(kind === 'data' ? namesOwnAsset(name) : RESOURCE_ID.test(name))) continue;
      holder[key] = known.get(name.toLowerCase());
      if (!holder[key]) tie ??= `names ${name}, which cannot be had in another workspace`;
    }
    const values = mapValues(params, forReading);
    return tie ? { tie } : { job, params: values };
  };
}
