// The job of one item, as it last ran.

import { z } from 'zod';
import { mapValues } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import { nameOfItem } from '../../core/batch/ids.ts';
import type { AzureJob, CommandJob } from '../../core/job/job.ts';
import type { ItemView, Summary } from '../../core/views/types.ts';
import type { Backend } from '../backend.ts';

const text = z.string().nullish();
const recordOf = <T>(value: z.ZodType<T>) => z.record(z.string(), value).nullish();

const commandJob = z.object({
  jobType: z.literal('Command'),
  command: z.string(),
  codeId: text,
  environmentVariables: recordOf(text),
  inputs: recordOf(z.object({ jobInputType: z.string(), value: text, uri: text, mode: text })),
  outputs: recordOf(z.object({ jobOutputType: text })),
  resources: z.object({ instanceCount: z.number().nullish() }).nullish(),
  distribution: z.object({ distributionType: z.string(), processCountPerInstance: z.number().nullish() }).nullish(),
});

/** An adopted job was written by nobody's batch file, so Azure is asked what it was. */
export async function jobAsRun(
  backend: Backend,
  { id, workspace }: Summary,
  view: ItemView,
): Promise<{ job: AzureJob; isAdopted: boolean }> {
  try {
    return { job: (await backend.herd.job(id, nameOfItem(view))) as AzureJob, isAdopted: false };
  } catch (error) {
    const name = view.attempts.findLast(({ job }) => job)?.job;
    if (!(error instanceof Problem && error.code === 'no_job_file' && name)) throw error;
    const found = await (await backend.view(workspace)).jobs.get(name, true);
    if (found.kind === 'failed') throw new Problem('unavailable', { ...found, code: found.why });
    const definition = found.kind === 'found' && commandJob.safeParse(found.definition).data;
    if (definition) return { job: fromDefinition(definition), isAdopted: true };
    const message = `The adopted job ${name} ${found.kind === 'found' ? 'is no command job' : 'is gone'}.`;
    throw new Problem('not_found', { code: 'no_job_file', message, remedy: 'Run the file that it was made from.' });
  }
}

function fromDefinition(definition: z.infer<typeof commandJob>): CommandJob {
  const { command, codeId, environmentVariables, inputs, outputs, resources, distribution } = definition;
  const { default: _artifacts, ...named } = outputs ?? {};
  const processes = distribution?.processCountPerInstance ?? 1;
  return {
    type: 'command',
    command,
    environment: 'azureml:unknown:1',
    ...(codeId && { code: codeId }),
    environment_variables: mapValues(environmentVariables ?? {}, (value) => value ?? ''),
    inputs: mapValues(inputs ?? {}, ({ jobInputType: type, value, uri, mode }) =>
      uri ? { type, path: uri, ...(mode === 'Direct' && { mode: 'direct' }) } : (value ?? ''),
    ),
    outputs: mapValues(named, ({ jobOutputType }) => ({ type: jobOutputType ?? 'uri_folder' })),
    resources: { instance_count: resources?.instanceCount ?? 1 },
    ...(distribution && {
      distribution: { type: distribution.distributionType.toLowerCase(), process_count_per_instance: processes },
    }),
  };
}
