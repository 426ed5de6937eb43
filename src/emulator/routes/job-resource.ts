import { timestamp } from '../model/http.ts';
import { type Identity, RESOURCE_TYPE, trackingUri } from '../model/identity.ts';
import { experimentOf, type Job, type Status } from '../model/job.ts';
import type { JobBody } from '../model/job-body.ts';
import { ARTIFACT_DATASTORE } from '../model/locations.ts';

const written = new WeakMap<Job, { body: JobBody; origin: string; text: string }>();

/**
 * A job as Resource Manager shows it: with no error, start time or end time. Most of a simulation's work is writing
 * these, so all but the status is kept as text.
 */
export function jobText(identity: Identity, job: Job, status: Status, origin: string): string {
  // A pipeline's step can be fetched by name, but has no properties.
  if (job.parent) return JSON.stringify(envelope(identity, job));
  let cached = written.get(job);
  if (cached?.body !== job.body || cached.origin !== origin) {
    const text = JSON.stringify({ ...envelope(identity, job), properties: properties(identity, job, origin) }).slice(
      0,
      -'}}'.length,
    );
    cached = { body: job.body, origin, text };
    written.set(job, cached);
  }
  return `${cached.text},"status":"${status}"}}`;
}

function envelope(identity: Identity, { name, createdAt }: Job): object {
  const systemData = { createdAt: timestamp(createdAt), createdBy: 'local', createdByType: 'User' };
  return { id: `${identity.path}/jobs/${name}`, name, type: `${RESOURCE_TYPE}/jobs`, systemData };
}

function withDefaults<T extends object>(entries: Record<string, T> | null | undefined, defaults: (entry: T) => object) {
  const filled = Object.entries(entries ?? {}).map(([key, entry]) => [key, { ...defaults(entry), ...entry }]);
  return Object.fromEntries(filled);
}

/** A job's properties: what was sent, with explicit nulls for what was not, and all that the service adds. */
function properties(identity: Identity, job: Job, origin: string): object {
  const { name, body } = job;
  const artifacts = `azureml://datastores/${ARTIFACT_DATASTORE}/ExperimentRun/dcid.${name}`;
  const commandDefaults = body.jobType === 'Command' && {
    codeId: body.codeId ?? null,
    distribution: body.distribution ?? null,
    limits: body.limits ?? null,
    environmentVariables: body.environmentVariables ?? {},
    resources: { instanceCount: 1, instanceType: null, shmSize: '2g', ...body.resources },
  };
  return {
    description: null,
    computeId: null,
    componentId: null,
    identity: null,
    isArchived: false,
    ...body,
    ...commandDefaults,
    status: undefined,
    displayName: body.displayName ?? name,
    experimentName: experimentOf(job),
    tags: { ...body.tags, _aml_system_ComputeTargetStatus: '{"AllocationState":"steady"}' },
    properties: { ...body.properties, '_azureml.ComputeTargetType': 'amlctrain' },
    inputs: withDefaults(body.inputs, ({ jobInputType }) => ({
      description: null,
      mode: jobInputType === 'literal' ? undefined : 'ReadOnlyMount',
    })),
    outputs: {
      ...withDefaults(body.outputs, () => ({ description: null, uri: null, mode: 'ReadWriteMount' })),
      default: { description: null, jobOutputType: 'uri_folder', uri: artifacts, mode: 'ReadWriteMount' },
    },
    services: {
      ...body.services,
      Tracking: { jobServiceType: 'Tracking', endpoint: `${trackingUri(identity, origin)}?` },
      Studio: { jobServiceType: 'Studio', endpoint: `https://ml.azure.com/runs/${name}?wsid=${identity.path}` },
    },
  };
}
