import { mapValues, own } from '../../core/base/objects.ts';
import { type Component, FLOW, type ParallelTask, type PipelineJob, type Step } from '../../core/job/job.ts';
import type { AzureFields } from '../../core/job/values.ts';
import { imageSearchSpace } from './automl-body.ts';
import type { Links } from './links.ts';
import * as wire from './wire.ts';
import { snakeKeys, type Wire } from './wire.ts';

// The API's specification leaves a pipeline's `jobs` untyped. This is the form that azure-ai-ml sends: the step's YAML,
// with its references resolved and some of its parts in their REST form.

export function pipelineFields(job: PipelineJob, links: Links): Wire {
  const { default_compute, default_datastore, ...settings } = job.settings ?? {};
  return {
    jobType: 'Pipeline',
    // Azure refuses an empty input to a pipeline: https://github.com/Azure/azure-sdk-for-python/issues/41834
    inputs: mapValues(job.inputs, (input) => (input === '' ? undefined : wire.wireInput(input, links))),
    // A pipeline names serverless compute as if it were a cluster.
    computeId: links.named('computes', job.compute),
    componentId: job.component && links.component(job.component),
    jobs: mapValues(job.jobs, (step, name) => ({ name, ...wireStep(step, links) })),
    settings: {
      ...settings,
      default_compute: links.named('computes', default_compute),
      default_datastore: links.named('datastores', default_datastore),
    },
  };
}

function wireStep(step: Step, links: Links): Wire {
  const { name, component, trial, compute, ...rest } = step;
  const source = component ?? trial;
  const componentId = source && links.component(source);
  const declared = (input: string): boolean =>
    typeof source !== 'object' || source.type === FLOW || own(source.inputs, input) !== undefined;
  return {
    ...rest,
    ...(trial ? { trial: { componentId } } : { componentId }),
    computeId: links.named('computes', compute),
    inputs: mapValues(step.inputs, (input, key) =>
      declared(key) ? snakeKeys(wire.wireInput(input, links)) : undefined,
    ),
    // An output that is only named says nothing that its component does not.
    outputs: mapValues(step.outputs, (output) =>
      Object.keys(output).length > 0 ? snakeKeys(wire.wireOutput(output)) : undefined,
    ),
    identity: snakeKeys(wire.wireIdentity(step)),
    resources: snakeKeys(wire.wireResources(step)),
    distribution: snakeKeys(wire.wireDistribution(step)),
    queue_settings: snakeKeys(wire.wireQueueSettings(step)),
    services: step.services && mapValues(wire.wireServices(step), snakeKeys),
    ...ownFields(step, links),
  };
}

function ownFields(step: Step, links: Links): Wire {
  switch (step.type) {
    case 'command': {
      const timeout = wire.isoDuration(step.limits?.timeout?.toString());
      return { limits: timeout && { job_limits_type: 'Command', timeout } };
    }
    case 'sweep':
      return {
        limits: wire.numbers(step.limits),
        early_termination: snakeKeys(wire.wireStoppingPolicy(step.early_termination)),
      };
    case 'parallel':
      return {
        task: typeof step.task === 'object' ? taskSpec(step.task, links) : undefined,
        mini_batch_size: wire.toNumber(step.mini_batch_size),
        partition_keys: asJsonText(step.partition_keys),
      };
    case 'spark':
      return { entry: snakeKeys(step.entry && sparkEntry(step.entry)) };
    case 'automl':
      return automlFields(step, links);
    case 'pipeline':
      return {};
  }
}

export const sparkEntry = ({ file, class_name }: { file?: string; class_name?: string }): Wire =>
  file
    ? { sparkJobEntryType: 'SparkJobPythonEntry', file }
    : { sparkJobEntryType: 'SparkJobScalaEntry', className: class_name };

function automlFields(step: Step, links: Links): Wire {
  const { log_verbosity = 'info', search_space, ...fields }: Wire = { ...step };
  const data = ['training_data', 'validation_data', 'test_data'].map((key) => {
    const input = fields[key] as string | { type?: string; path?: string } | undefined;
    if (typeof input !== 'object') return [key, input];
    const { type = 'mltable', path = '' } = input;
    return [key, { ...input, type, path: links.data(path, type) }];
  });
  const space = Array.isArray(search_space)
    ? search_space.map((each: AzureFields) => imageSearchSpace(each))
    : undefined;
  return { ...Object.fromEntries(data), log_verbosity, search_space: space };
}

const asJsonText = (keys: string[] | undefined): string | undefined =>
  keys && `[${keys.map((key) => JSON.stringify(key)).join(', ')}]`;

/** Inside a component, an id of the workspace's is written as in YAML. */
const asReference = (id: string): string => (/^[/<]/.test(id) ? `azureml:${id}` : id);

const taskSpec = (task: ParallelTask, links: Links): Wire => ({
  ...task,
  code: task.code && asReference(links.code(task.code)),
  environment: asReference(links.environment(task.environment)),
});

/** What an anonymous component is registered with: its YAML, as JSON. */
export function componentSpec(component: Component, links: Links): Wire {
  const { type, code, environment, task, jobs, mini_batch_size, partition_keys } = component;
  return {
    is_deterministic: type === 'pipeline' ? undefined : true,
    ...component,
    name: 'azureml_anonymous',
    version: '1',
    // azure-ai-ml 1.4 gives a command without code a stand-in, so Azure may insist on some.
    code: code !== undefined || type === 'command' ? asReference(links.code(code)) : undefined,
    environment: environment && asReference(links.environment(environment)),
    task: task && taskSpec(task, links),
    mini_batch_size: mini_batch_size?.toString(),
    partition_keys: asJsonText(partition_keys),
    jobs: jobs && mapValues(jobs, (step) => wireStep(step, links)),
  };
}
