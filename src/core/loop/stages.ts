// Where each stage stands. It follows from the runs and from what `launch` last judged, so it is worked out afresh in
// every round, and no crash or retry can leave it behind.

import { sum } from '../base/objects.ts';
import { THEN } from '../batch/ids.ts';
import { ancestorsOf } from '../batch/stage-references.ts';
import type { Head, StagePhase, StageState } from '../state/head.ts';
import { isSealed } from '../state/stages.ts';
import { countItemStates } from '../state/totals.ts';
import { hasSettled, isTolerable } from './settling.ts';

export function updatePhases(head: Head): void {
  const known = new Map<string, StagePhase>();
  const phaseOf = (name: string): StagePhase => {
    const stage = stageOf(head, name);
    stage.phase =
      known.get(name) ?? (name === THEN ? thenPhase(head, stage) : phase(head, stage, stage.needs.map(phaseOf)));
    known.set(name, stage.phase);
    return stage.phase;
  };
  for (const { name } of head.stages ?? []) phaseOf(name);
}

export const stageOf = (head: Head, name: string): StageState =>
  head.stages?.find((stage) => stage.name === name) as StageState;

function phase(head: Head, stage: StageState, needs: StagePhase[]): StagePhase {
  const { judged, run, inputs } = stage;
  if (needs.some((need) => need === 'failed' || need === 'canceled' || need === 'skipped')) return 'skipped';
  if (needs.includes('gated')) return 'gated';
  if (!head.prepared || needs.some((need) => need !== 'succeeded')) return 'waiting';
  if (judged?.basis !== basisOf(head, stage)) return 'due';
  if (judged.refusal) return judged.refusal.phase;
  if (!run || judged.inputs !== inputs) return run && !run.end ? 'stale' : 'due';
  return run.end?.verdict ?? 'running';
}

/** The `then` job needs the batch's own items. It runs once in each opening, unless it has succeeded on these results. */
function thenPhase(head: Head, stage: StageState): StagePhase {
  const { judged, run } = stage;
  const verdict = run?.tallies[0]?.then?.isOutdated ? undefined : run?.end?.verdict;
  if (isSealed(head)) return verdict ?? (run?.end ? 'due' : 'running');
  if (verdict === 'succeeded' && judged?.basis === basisOf(head, stage)) return verdict;
  if (!hasSettled(head)) return 'waiting';
  return isTolerable(head) ? 'due' : 'skipped';
}

/** Changes whenever the results that a stage draws on may have. A run that has ended changes only by being opened again. */
export function basisOf(head: Head, { name }: StageState): string {
  if (name === THEN) return successesOf(head);
  const runs = ancestorsOf((each) => stageOf(head, each).needs, name).map((each) => stageOf(head, each).run);
  return [head.revision, ...runs.map((run) => `${run?.id.slice(head.id.length)}.${run?.opening.number}`)].join('');
}

/** Changes whenever the succeeded attempts do, or their metrics come to be read. Release 0.1.0 stored this very text. */
function successesOf(head: Head): string {
  const tallies = Object.values(head.tallies);
  const unread = tallies.filter((tally) => tally.refusals?.metric).length;
  return `${countItemStates(head).succeeded}+${sum(tallies, (tally) => tally.superseded)}${unread ? `-${unread}` : ''}`;
}

/** The stages that keep a batch from succeeding. */
export const stagesShort = ({ stages = [] }: Head): StageState[] =>
  stages.filter(({ phase }) => phase !== 'succeeded' && phase !== 'gated');
