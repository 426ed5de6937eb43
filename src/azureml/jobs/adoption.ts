// Taking over jobs that already exist: finding them, and making a new job from an old one's definition.

import type { Params } from '../../core/base/params.ts';
import { Problem } from '../../core/base/problem.ts';
import { durationToMs, SECOND } from '../../core/base/time.ts';
import type { Adoption } from '../../core/batch/batch.ts';
import { batchIdOf, parseJobName } from '../../core/batch/ids.ts';
import type { Overrides } from '../../core/job/render.ts';
import type { Workspace } from '../workspace.ts';
import { batchOf, type Definition, type Found, jobNamedBy, jobUrl } from './jobs.ts';

const MAX_PASSES = 4;

/** The tag that a job made from an adopted job's definition carries. Its value is the adopted job's name. */
const REPLACES = 'amlherd_replaces';

/**
 * Finds the jobs to adopt, oldest first or in the order in which they were named. Throws a Problem if a name is unknown
 * or nothing matches. A listing longer than `maxListed` is given up, with what it has shown.
 */
export async function findJobs(
  { connection, jobs }: Workspace,
  adoption: Adoption,
  maxListed = Infinity,
): Promise<Found[]> {
  const notFound = (message: string, remedy: string): Problem =>
    new Problem('invalid', { code: 'nothing_to_adopt', place: 'adopt', message, remedy });

  if ('jobs' in adoption) {
    const names = new Set(adoption.jobs.map(jobNamedBy));
    const fetch = async (name: string): Promise<Found> => {
      const reply = await connection.call({ url: jobUrl(name), notAfter: Number.POSITIVE_INFINITY });
      const definition = reply.kind === 'accepted' && (reply.body as { properties?: Definition }).properties;
      if (definition) return { kind: 'found', name, definition };
      throw notFound(
        `The workspace has no job named ${name}.`,
        "Check the name. A pipeline's steps cannot be adopted.",
      );
    };
    return Promise.all([...names].map(fetch));
  }

  const [, key, value] = 'tag' in adoption ? (/^([^=]*)(?:=(.*))?$/s.exec(adoption.tag) ?? []) : [];
  const matches = ({ experimentName, tags }: Definition): boolean =>
    'experiment' in adoption
      ? experimentName === adoption.experiment
      : Object.entries(tags ?? {}).some((tag) => tag[0] === key && (value === undefined || tag[1] === value));
  // A listing can silently omit jobs, and here there are no names to ask for. So it is read until it shows no more.
  const found = new Map<string, Found>();
  for (let pass = 0, before = -1; pass < MAX_PASSES && found.size > before; pass++) {
    before = pass === 0 ? -1 : found.size;
    let listed = 0;
    for await (const job of jobs.list(key, true)) {
      if (++listed > maxListed) return [...found.values()];
      if (job.kind === 'failed') {
        throw new Problem('unavailable', {
          code: job.why,
          message: job.message,
          remedy: 'Try again in a few minutes.',
        });
      }
      if (matches(job.definition)) found.set(job.name, job);
    }
  }
  if (found.size > 0) return withoutReplaced([...found.values()].reverse());
  const what = 'tag' in adoption ? `has the tag ${adoption.tag}` : `is in the experiment ${adoption.experiment}`;
  throw notFound(`No job ${what}.`, 'Check the spelling. A new job takes up to a minute to be listed.');
}

/**
 * Leaves out each failed job that has already been tried again. It would otherwise be run once more, beside the job
 * that took its place.
 */
function withoutReplaced(jobs: Found[]): Found[] {
  const replaced = new Set(jobs.map(({ definition }) => definition.tags?.[REPLACES]));
  const attemptOf = ({ definition }: Found): number => Number(definition.tags?.amlherd_attempt);
  const latest = new Map<string, Found>();
  // A copy that was made in Studio has our tags, but not our name.
  const ours = jobs.filter((job) => batchOf(job) && batchOf(job) === batchIdOf(parseJobName(job.name)?.batch ?? ''));
  for (const job of ours.sort((a, b) => attemptOf(a) - attemptOf(b))) {
    const item = job.name.replace(/\d+$/, '');
    replaced.add(latest.get(item)?.name);
    latest.set(item, job);
  }
  return jobs.filter(({ name }) => !replaced.has(name));
}

export function literalInputs({ inputs }: Definition): Params {
  const literals = Object.entries(inputs ?? {}).filter(([, input]) => input?.jobInputType === 'literal');
  return Object.fromEntries(literals.map(([name, input]) => [name, input?.value ?? '']));
}

interface Rerun {
  /** The new job's name. Without one, the body holds `${{name}}`, which Azure fills in. */
  name?: string;
  workspacePath: string;
  tags: Record<string, string>;
  variables: Record<string, string>;
  overrides?: Overrides | undefined;
}

/** The body for a new job like an old one: all that its author wrote, and none of what the service added. */
export function rerunBody(original: Found, rerun: Rerun): object {
  const { name = '${{name}}', workspacePath, tags, variables, overrides = {} } = rerun;
  const { status: _status, isArchived: _isArchived, ...body } = withoutNulls(original.definition) as Definition;
  const omit = (record: unknown, unwanted: RegExp): object =>
    Object.fromEntries(Object.entries(record ?? {}).filter(([key]) => !unwanted.test(key)));
  const { compute, tier, timeout, params = {} } = overrides;
  const literals = Object.entries(params).map(([name, value]) => [name, { jobInputType: 'literal', value }]);
  // A job of ours has its name in its outputs' paths, and the new job must not write among its files.
  const withOwnPaths = (json: string): string => (batchOf(original) ? json.replaceAll(original.name, name) : json);
  const seconds = timeout && Math.ceil(durationToMs(timeout) / SECOND);
  return {
    ...body,
    tags: { ...omit(body.tags, /^(_aml_system|amlherd[-_])/), ...tags, [REPLACES]: original.name },
    properties: omit(
      body.properties,
      /^(_azureml\.|azureml\.(?!git\.)|ContentSnapshotId$|Process\w+File$|(Start|End)TimeUtc$)/,
    ),
    services: omit(body.services, /^(Studio|Tracking)$/),
    inputs: { ...body.inputs, ...Object.fromEntries(literals) },
    outputs: JSON.parse(withOwnPaths(JSON.stringify(omit(body.outputs, /^default$/)))),
    ...(body.jobType === 'Command' && {
      environmentVariables: { ...omit(body.environmentVariables, /^$/), ...variables },
    }),
    ...(compute && { computeId: `${workspacePath}/computes/${compute.replace(/^azureml:/, '')}` }),
    ...(tier && { queueSettings: { jobTier: tier === 'spot' ? 'Spot' : 'Standard' } }),
    ...(seconds && { limits: { jobLimitsType: body.jobType, ...body.limits, timeout: `PT${seconds}S` } }),
  };
}

const withoutNulls = (value: unknown): unknown => JSON.parse(JSON.stringify(value, (_, inner) => inner ?? undefined));
