// Runs one job in a local workspace, with no batch, no ledger and no second try.

import { basename } from 'node:path';
import { resolveReferences } from '../../azureml/assets/references.ts';
import { uploadLocalFiles } from '../../azureml/assets/upload.ts';
import { jobBody } from '../../azureml/jobs/job-body.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { diagnose } from '../../core/attempts/diagnose.ts';
import { Problem } from '../../core/base/problem.ts';
import { type Batch, DEFAULTS } from '../../core/batch/batch.ts';
import type { AzureJob } from '../../core/job/job.ts';
import { type Failure, isTerminal } from '../../core/state/item.ts';
import { DEFAULT_TARGET } from '../../core/state/target.ts';
import type { ItemView, Summary } from '../../core/views/types.ts';
import { artifactsOf } from '../../emulator/model/locations.ts';
import { FolderBlobs } from '../../emulator/runner/folder-blobs.ts';
import { systemClock as clock } from '../../support/clock.ts';

const LOOK_EVERY_MS = 100;

/** Hears of what a log has gained. Each step of a pipeline, and each process of a cluster, has a log of its own. */
export type OnOutput = (title: string, bytes: Buffer) => Promise<void>;

/** Submits the job with the variables that the item had, and gives its name. */
export async function submitHere(here: Workspace, job: AzureJob, batch: Summary, view: ItemView): Promise<string> {
  const { connection, jobs } = here;
  const { compute: _compute, ...anywhere } = job;
  const spec = await uploadLocalFiles({ ...DEFAULTS, name: batch.name, jobs: [anywhere] } as Batch, connection);
  const name = `${batch.id}-repro`;
  const body = jobBody(spec.jobs[0] as AzureJob, {
    workspacePath: connection.path,
    references: await resolveReferences(spec, connection),
    name,
    batch: { ...batch, stage: view.stage === undefined ? undefined : { name: view.stage } },
    item: view.item,
    attempt: Math.max(1, view.attempts.length),
    params: {},
    tags: {},
    checkpoint: [],
  });
  const reply = await jobs.put(name, body, 0, Infinity);
  if (reply.kind === 'found') return name;
  const message = `The job cannot run on this machine: ${reply.message}`;
  throw new Problem('invalid', { code: 'not_local', message, remedy: 'Use `amlherd retry` to run it where it ran.' });
}

/** Passes on the job's output until it ends, and gives its failure, if any. `folder` is the workspace's. */
export async function followHere(
  { jobs, history }: Workspace,
  folder: string,
  name: string,
  onOutput: OnOutput,
): Promise<Failure | undefined> {
  const titles = new Map<string, string>();
  const readOn = logReader(new FolderBlobs(folder), async (log, bytes) => {
    if (!titles.has(log)) {
      const step = (await history.allSteps(name)).find(({ job }) => log.startsWith(`${artifactsOf(job)}/`));
      titles.set(log, [step?.name, basename(log)].filter(Boolean).join(': '));
    }
    await onOutput(titles.get(log) ?? log, bytes);
  });
  for (;;) {
    // The job is fetched before its logs are read, so that the last read is sure to be complete.
    const found = await jobs.get(name, true);
    await readOn();
    const { status, jobType } = found.kind === 'found' ? found.definition : {};
    if (status === 'Completed') return undefined;
    if (status === 'Canceled') return { cause: 'timeout', message: 'The job reached its time limit.' };
    if (isTerminal(status ?? undefined)) {
      const attempt = { job: name, status: 'Failed', revision: '', target: DEFAULT_TARGET, recordedAt: 0 };
      return diagnose(attempt, await history.evidence(name, jobType === 'Pipeline'), clock.now());
    }
    await clock.sleep(LOOK_EVERY_MS);
  }
}

function logReader(blobs: FolderBlobs, onOutput: OnOutput): () => Promise<void> {
  const read = new Map<string, number>();
  const modifiedAt = (log: string): number => blobs.stat(log)?.modifiedAt ?? 0;
  return async () => {
    const logs = blobs.list(artifactsOf('')).filter((blob) => blob.includes('/user_logs/'));
    for (const log of logs.sort((a, b) => modifiedAt(a) - modifiedAt(b))) {
      const size = blobs.stat(log)?.size ?? 0;
      for (const bytes of blobs.read(log, read.get(log) ?? 0, size)) await onOutput(log, bytes);
      read.set(log, size);
    }
  };
}
