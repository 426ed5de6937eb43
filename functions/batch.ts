import * as df from 'durable-functions';
import { MINUTE, SECOND } from '../src/core/base/time.ts';
import type { Outcome } from '../src/core/loop/news.ts';
import type { NextStep } from '../src/core/loop/round.ts';

/** Replay costs grow with the square of a history, so each generation is kept short. */
const TASKS_PER_GENERATION = 24;

export interface BatchInput {
  batch: string;
  /** The outcomes of the previous generation's last wave. */
  outcomes?: Outcome[];
  failures?: number;
}

type Steps<T> = Generator<df.Task, T, unknown>;

/**
 * Drives one batch. `aggregate` counts and decides; this only carries out what it says: a wave of prepare, submit,
 * observe, steer, launch and announce tasks, or a wait. It holds no state that the ledger lacks, so it can be killed at any time.
 */
df.app.orchestration('batch', function* ({ df: context }): Steps<void> {
  let { batch, outcomes = [], failures = 0 } = context.getInput<BatchInput>();
  // One wait for the whole generation: with a new one each round, an event that lands between two is lost.
  const wake = context.waitForExternalEvent('wake');

  for (let tasks = 0; tasks < TASKS_PER_GENERATION && !wake.isCompleted; tasks++) {
    const input = { batch, instance: context.instanceId, outcomes, failures };
    const [step] = yield* settle<NextStep>(context, [context.callActivity('aggregate', input)]);
    if (step?.kind === 'done') return;
    if (step) outcomes = [];

    if (step?.kind === 'wait') {
      yield* sleep(context, step.ms, wake);
    } else if (step) {
      const wave = step.tasks.map(({ name, run = batch, page }) => context.callActivity(name, { batch: run, page }));
      const results = yield* settle<Outcome>(context, wave);
      outcomes = step.tasks.map((task, at) => results[at] ?? { ...task, failed: true });
      tasks += wave.length;
    }

    failures = !step || outcomes.some(({ failed }) => failed) ? failures + 1 : 0;
    if (failures > 0) yield* sleep(context, Math.min(2 ** (failures - 2) * SECOND, MINUTE), wake);
  }
  context.continueAsNew({ batch, outcomes, failures } satisfies BatchInput);
});

/**
 * Waits for every task, and gives undefined for one that threw. `Task.all` alone throws at the first failure, and work
 * scheduled while its siblings run gets their results (https://github.com/Azure/azure-functions-durable-js/issues/477).
 */
function* settle<T>(context: df.DurableOrchestrationContext, tasks: df.Task[]): Steps<(T | undefined)[]> {
  try {
    return (yield context.Task.all(tasks)) as T[];
  } catch {
    const results: (T | undefined)[] = [];
    for (const task of tasks) {
      try {
        results.push((yield task) as T);
      } catch {
        results.push(undefined);
      }
    }
    return results;
  }
}

/** A finished task never wins a `Task.any`, and a timer left open would hold up the end of the generation. */
function* sleep(context: df.DurableOrchestrationContext, ms: number, wake: df.Task): Steps<void> {
  if (wake.isCompleted) return;
  const timer = context.createTimer(new Date(context.currentUtcDateTime.getTime() + ms));
  yield context.Task.any([wake, timer]);
  if (!timer.isCompleted) timer.cancel();
}
