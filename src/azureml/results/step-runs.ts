// A pipeline's own run holds only Azure's log of its progress. Each step is a child run, with its own logs and metrics.
import { own } from '../../core/base/objects.ts';
import type { StepKeys } from '../../core/job/steps.ts';
import { isFailed } from '../transport/data-planes.ts';
import type { Failed } from '../transport/reply.ts';
import { type Run, stepName } from './runs.ts';

export interface StepRun {
  /** The step's name. A step inside another is `outer/inner`. */
  name: string;
  /** The run that holds the step's logs and metrics. */
  job: string;
  status: string | undefined;
}

const MAX_DEPTH = 10;

/**
 * Whether a child run is a step. A sweep's trials are children too, and so are the runs that a program nests in its own
 * with MLflow.
 */
const isStep = ({ runType }: Run): boolean => /step|pipeline/i.test(runType ?? '');

/** The steps that run a program, at any depth. None for a job that is no pipeline. */
export async function stepRunsOf(
  childrenOf: (job: string) => Promise<Run[] | Failed>,
  job: string,
  keys: StepKeys,
  depth = 0,
): Promise<StepRun[] | Failed> {
  const children = depth < MAX_DEPTH ? await childrenOf(job) : [];
  if (isFailed(children)) return children;
  const steps: StepRun[] = [];
  for (const child of children.filter(isStep)) {
    // A step that Azure reused has no logs of its own. azure-ai-ml names this property in `PipelineConstants`.
    const source = child.properties?.['azureml.reusedrunid'] || child.runId;
    if (!source) continue;
    const inner = await stepRunsOf(childrenOf, source, keys, depth + 1);
    if (isFailed(inner)) return inner;
    const name = own(keys, stepName(child)) ?? stepName(child);
    if (inner.length === 0 && !/pipeline/i.test(child.runType ?? ''))
      steps.push({ name, job: source, status: child.status });
    steps.push(...inner.map((step) => ({ ...step, name: `${name}/${step.name}` })));
  }
  return steps;
}
