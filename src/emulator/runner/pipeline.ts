import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { endJob } from '../model/end-job.ts';
import { stepsFailed } from '../model/failures.ts';
import type { Ending, Job } from '../model/job.ts';
import { bareStep, type PipelineBody } from '../model/job-body.ts';
import { artifactsOf } from '../model/locations.ts';
import { guidOf } from '../model/signatures.ts';
import { failureOf } from './job-error.ts';
import type { RealService } from './job-folder.ts';
import { type PlannedStep, readSteps, stepBody } from './pipeline-steps.ts';

interface StepRunner {
  /** Resolves when the job has ended, which it may have already. */
  run(job: Job): Promise<void>;
  cancel(job: Job): void;
}

/**
 * Runs each step, as a child job, once those that it needs have completed. A step's name follows from its pipeline's,
 * so after a restart the pipeline finds the steps that it had, and goes on from there.
 */
export async function runPipeline(
  service: RealService,
  job: Job,
  body: PipelineBody,
  runner: StepRunner,
  signal: AbortSignal,
): Promise<Ending> {
  const { records } = service;
  const steps = readSteps(service, body.jobs);
  const log = executionLog(service, job);
  const children = new Map<string, Job>();
  const failed: string[] = [];
  const halt = new AbortController();
  signal.addEventListener('abort', () => halt.abort());
  halt.signal.addEventListener('abort', () => {
    for (const child of children.values()) runner.cancel(child);
  });

  const runStep = async (step: PlannedStep): Promise<void> => {
    if (halt.signal.aborted || step.needs.some((need) => children.get(need)?.status !== 'Completed')) return;
    const name = guidOf(`${job.serial} ${job.name} ${step.name}`);
    const child = records.find(name) ?? createStep(service, job, step, name, children);
    children.set(step.name, child);
    await runner.run(child);
    log(`Step ${step.name} (${name}) ended as ${child.status}. ${child.failure?.message ?? ''}`);
    if (child.status === 'Completed' || (child.status === 'Canceled' && halt.signal.aborted)) return;
    failed.push(step.name);
    if (`${body.settings?.continue_on_step_failure}`.toLowerCase() === 'false') halt.abort();
  };

  records.advance(job, 'Running');
  const ends = new Map<string, Promise<void>>();
  for (const step of steps)
    ends.set(
      step.name,
      Promise.all(step.needs.map((need) => ends.get(need))).then(() => runStep(step)),
    );
  await Promise.all(ends.values());
  if (signal.aborted) return signal.reason;
  return failed.length ? stepsFailed(failed) : 'Completed';
}

/** A step that cannot be made into a job still becomes a child, which has failed with the reason. */
function createStep(
  service: RealService,
  pipeline: Job,
  step: PlannedStep,
  name: string,
  earlier: Map<string, Job>,
): Job {
  const { records } = service;
  try {
    return records.create(name, stepBody(pipeline, step, earlier), pipeline.name);
  } catch (error) {
    const child = records.create(name, bareStep(step.name), pipeline.name);
    endJob(service, child, failureOf(error));
    return child;
  }
}

function executionLog({ blobs }: RealService, { name }: Job): (line: string) => void {
  const path = blobs.pathOf(`${artifactsOf(name)}/logs/azureml/executionlogs.txt`);
  mkdirSync(dirname(path), { recursive: true });
  return (line) => appendFileSync(path, `${line.trim()}\n`);
}
