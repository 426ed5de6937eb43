// How a head begins: a batch's at intake, and that of a stage's run once `launch` has gathered what it is given.

import type { Params } from '../base/params.ts';
import type { Batch } from '../batch/batch.ts';
import { jobLabelsOf } from '../batch/job-labels.ts';
import { countItems } from '../batch/layout.ts';
import { stepKeysOf } from '../job/steps.ts';
import { isPackable } from '../packs/advice.ts';
import { isAdaptive } from '../results/propose.ts';
import type { Head, StageState } from '../state/head.ts';
import { giveOrder } from '../state/orders.ts';
import { splitBatch } from '../state/policy.ts';
import { newRun, newThenRun } from '../state/stages.ts';
import type { Steering } from '../state/steering.ts';
import { countJobs, nodeMs, straysOf } from '../state/totals.ts';
import { addUses, useOf } from '../state/use.ts';
import { reopen } from './control.ts';

/** The fields of a head that follow from what it runs. */
export const headFieldsOf = (batch: Batch) =>
  ({
    total: countItems(batch),
    adopts: batch.adopt && true,
    isPackable: isPackable(batch) || undefined,
    jobLabels: jobLabelsOf(batch),
    policy: splitBatch(batch).policy,
    steering: startSteering(batch),
    stage: batch.stage && { name: batch.stage.name, concurrency: batch.stage.concurrency },
  }) satisfies Partial<Head>;

function startSteering(batch: Batch): Steering | undefined {
  const { metric, early_stopping, search, jobs, adopt } = batch;
  const resource = search?.method === 'halving' ? search.resource : undefined;
  const done = { changes: 0, restUntil: 0 };
  const stepKeys = adopt || jobs.some(({ type }) => type === 'pipeline') ? stepKeysOf(jobs) : undefined;
  return (
    metric && {
      metric,
      resource,
      stopping: early_stopping,
      stepKeys,
      adapts: isAdaptive(batch),
      changes: 0,
      done,
      leaders: [],
    }
  );
}

/** Starts a stage afresh, on the inputs that were last judged. An earlier run must have ended. */
export function startRun(head: Head, stage: StageState, id: string, batch: Batch, now: number): void {
  const { run, past = { jobs: 0, nodeMs: 0, strays: [] } } = stage;
  if (run) {
    stage.past = {
      jobs: past.jobs + countJobs(run),
      nodeMs: past.nodeMs + nodeMs(run),
      strays: [...past.strays, ...straysOf(run)],
      use: addUses([stage.past?.use ?? {}, useOf(run)].flatMap(Object.entries)),
    };
  }
  stage.run = { ...newRun(head, id, now), ...headFieldsOf(batch) };
  stage.inputs = stage.judged?.inputs;
}

/** The `then` job keeps one run, so that its attempts are numbered on. Its values reach it as a correction does. */
export function offerThen(head: Head, stage: StageState, params: Params, now: number): void {
  stage.run ??= newThenRun(head, now);
  const { run } = stage;
  reopen(run, now);
  giveOrder(run, {
    kind: 'retry',
    items: [0],
    corrections: { 0: params },
    revised: run.revision !== head.revision || undefined,
  });
  Object.assign(run, { revision: head.revision, pricing: head.pricing });
  delete run.tallies[0]?.then;
  head.troubles = {};
}
