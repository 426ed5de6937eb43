// A batch's head holds a whole head for the run of each of its stages. So a stage has every feature of a batch, while one
// driver steps them all and one write commands them all.

import { Problem } from '../base/problem.ts';
import type { Batch } from '../batch/batch.ts';
import { type ItemName, isThenId, parseItemName, THEN, THEN_ITEM, thenIdOf } from '../batch/ids.ts';
import { withoutParams } from '../batch/then.ts';
import { type Head, type StageState, untouchedHead } from './head.ts';

export function firstStages({ stages, then }: Batch): StageState[] | undefined {
  if (then) return [{ name: THEN, needs: [], phase: 'waiting' }];
  return stages && Object.entries(stages).map(([name, { needs }]) => ({ name, needs, phase: 'waiting' }));
}

export const thenOf = ({ stages }: Head): StageState | undefined => stages?.find(({ name }) => name === THEN);

/** The stages that the user wrote as such. */
export const namedStages = ({ stages = [] }: Head): StageState[] => stages.filter(({ name }) => name !== THEN);

export const runsOf = ({ stages = [] }: Head): Head[] => stages.flatMap(({ run }) => run ?? []);

export const openRuns = (head: Head): Head[] => runsOf(head).filter(({ end }) => !end);

/** Once the `then` job has its manifest the items must stay as they are, until the batch has ended. */
export const isSealed = (head: Head): boolean => thenOf(head)?.judged?.opening === head.opening.number;

/** A run whose inputs are no longer its stage's leaves the results and the counts. */
export const shownRun = ({ run, phase, judged, inputs }: StageState): Head | undefined =>
  phase === 'skipped' || phase === 'gated' || judged?.refusal || judged?.inputs !== inputs ? undefined : run;

/** The heads whose items are the batch's results, in order. With `stage`, only that one's. */
export function resultHeads(head: Head, stage?: string): Head[] {
  const stages = stage === undefined ? namedStages(head) : [stageNamed(head, stage)];
  return stages.length > 0 ? stages.flatMap((each) => shownRun(each) ?? []) : [head];
}

function stageNamed(head: Head, name: string): StageState {
  const stages = namedStages(head);
  const stage = stages.find((each) => each.name === name);
  if (stage) return stage;
  const remedy =
    stages.length > 0 ? `Its stages are ${stages.map((each) => each.name).join(', ')}.` : 'It has no stages.';
  throw new Problem('not_found', { code: 'no_such_stage', message: `${head.id} has no stage ${name}.`, remedy });
}

/** The head that an item belongs to, and its number there. A stage's name alone stands for its only item. */
export function locateItem(batch: Head, name: ItemName): { head: Head; number: number } {
  const { stage, item } = parseItemName(name);
  const head = stage === undefined ? batch : shownRun(stageNamed(batch, stage));
  const number = item ?? (head?.total === 1 ? 0 : -1);
  if (head && Number.isInteger(number) && number >= 0 && number < head.total) return { head, number };
  const [first] = namedStages(batch);
  const whose = stage === undefined ? 'Its items' : `The items of ${stage}`;
  const numbering = head?.total
    ? `${whose} are numbered from 0 to ${head.total - 1}.`
    : `${stage ?? 'It'} has no items yet.`;
  const remedy = first && stage === undefined ? `Name an item as STAGE/N, such as ${first.name}/0.` : numbering;
  throw new Problem('not_found', {
    code: 'no_such_item',
    message: `${batch.id} has no ${name === THEN_ITEM ? '"then" job' : `item ${name}`}.`,
    remedy,
  });
}

/** Like `locateItem`, for looking: the `then` job can be looked at too, even before its turn. */
export function locateForLooking(batch: Head, name: ItemName): { head: Head; number: number } {
  const then = name === THEN_ITEM ? thenOf(batch) : undefined;
  return then ? { head: then.run ?? newThenRun(batch, batch.roundAt), number: 0 } : locateItem(batch, name);
}

/** What a run has in common with its batch. */
export function newRun(batch: Head, id: string, now: number): Head {
  const { name, owner, group, workspace, revision, policy, pricing, driver } = batch;
  return {
    ...untouchedHead(now),
    id,
    name,
    owner,
    group,
    workspace,
    revision,
    policy,
    pricing,
    driver,
    content: '',
    token: '',
    total: 0,
  };
}

/** Its references were resolved with the batch's own, so it has nothing to prepare. */
export const newThenRun = (batch: Head, now: number): Head => ({
  ...newRun(batch, thenIdOf(batch.id), now),
  total: 1,
  prepared: true,
});

/** Passes down what commands have changed at the top. Call it before anything is decided from the head of a run. */
export function shareControl(batch: Head): void {
  const { concurrency, retry, poll, stuck } = batch.policy;
  for (const run of runsOf(batch)) {
    Object.assign(run, { deleted: batch.deleted, driver: batch.driver, group: batch.group });
    if (run.end) continue;
    Object.assign(run, { paused: batch.paused && !run.halt, commands: batch.commands });
    const { tolerate = run.policy.tolerate, attempts = run.policy.retry.attempts } = batch.updates ?? {};
    run.policy = isThenId(run.id)
      ? { concurrency, retry: withoutParams(retry), tolerate: 0, poll, stuck, fail_fast: false }
      : {
          ...run.policy,
          concurrency: Math.min(concurrency, run.stage?.concurrency ?? concurrency),
          tolerate,
          retry: { ...run.policy.retry, attempts },
        };
  }
}
