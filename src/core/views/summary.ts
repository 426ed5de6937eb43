// A batch as users and programs are shown it, from its head alone.

import { whyHeldBack } from '../admission/admission.ts';
import { own, sum } from '../base/objects.ts';
import { iso, isoIfSet } from '../base/time.ts';
import { shownNumber, THEN, THEN_ITEM } from '../batch/ids.ts';
import { adviseToPack } from '../packs/advice.ts';
import type { Head, StagePhase, StageState } from '../state/head.ts';
import { ITEM_STATES, ranWith } from '../state/item.ts';
import { WHY_NOT_REUSED } from '../state/not-reused.ts';
import { namedStages, openRuns, resultHeads, runsOf, shownRun, thenOf } from '../state/stages.ts';
import { isOpen, type Refusals } from '../state/tally.ts';
import { type Counts, countItemStates, countJobs, nodeHours, straysOf, sumTallies } from '../state/totals.ts';
import { viewLeader } from './item.ts';
import { viewMoney, viewTargets } from './money.ts';
import type { SetbackView, StageView, Summary, ThenView } from './types.ts';

const SETBACKS_SHOWN = 20;

export function summarize(head: Head): Summary {
  const [results, stages] = [resultHeads(head), namedStages(head).map((stage) => viewStage(head, stage))];
  const heads = [
    head,
    ...(head.stages ?? []).flatMap((stage) => (stage.name === THEN ? stage.run : shownRun(stage)) ?? []),
  ];
  const tallies = heads.flatMap((each) => Object.values(each.tallies));
  const lostPages = tallies.flatMap((tally) => (tally.unreadable && !isOpen(tally) ? tally.unreadable.problem : []));
  const warnings = [...heads.flatMap((each) => each.warnings ?? []), ...lostPages.slice(0, 5)];
  const strays = straysOf(head);
  const failed = head.end && stages.find(({ state }) => state === 'failed');
  return {
    id: head.id,
    name: head.name,
    key: head.key,
    owner: head.owner,
    group: head.group?.name,
    state: head.end?.verdict ?? (head.paused ? 'paused' : 'running'),
    counts: addCounts(results),
    attempts: countJobs(head),
    ...standings(head),
    reused: sum(results, countReused) || undefined,
    notReused: viewNotReused(results),
    stages: stages.length > 0 ? stages : undefined,
    then: viewThen(head),
    workspace: head.workspace,
    createdAt: iso(head.createdAt),
    retriedAt: head.opening.number > 1 ? iso(head.opening.at) : undefined,
    endedAt: isoIfSet(head.end?.at),
    concurrency: head.policy.concurrency,
    tolerate: head.policy.tolerate,
    nodeHours: Number(nodeHours(head).toFixed(4)),
    ...viewMoney(head),
    targets: viewTargets(head),
    reason:
      head.halt?.reason ?? (failed ? `The stage ${failed.name} failed. ${failed.reason ?? ''}`.trim() : undefined),
    waitingOn: head.end ? undefined : [head, ...openRuns(head)].map(waitingOn).find(Boolean),
    unaccepted:
      sum(heads, (each) => (each.troubles.submit ? sumTallies(each, (tally) => tally.unanswered?.count) : 0)) ||
      undefined,
    refusals: refusalsInWords(tallies.map((tally) => tally.refusals)),
    warnings: warnings.length > 0 ? warnings : undefined,
    advice: [head, ...runsOf(head)].map(adviseToPack).find(Boolean),
    stuck: sum(tallies, (tally) => tally.stuck) || undefined,
    strays: strays.length > 0 ? strays : undefined,
    setbacks: heads
      .flatMap(viewSetbacks)
      .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
      .slice(-SETBACKS_SHOWN),
  };
}

function addCounts(heads: Head[]): Counts {
  const all = heads.map(countItemStates);
  return Object.fromEntries(
    (['total', ...ITEM_STATES] as const).map((key) => [key, sum(all, (counts) => counts[key])]),
  ) as Counts;
}

const countReused = (head: Head): number => sumTallies(head, (tally) => tally.reused);

const viewSetbacks = ({ id, stage, setbacks }: Head): SetbackView[] =>
  setbacks.map((setback) => ({
    ...setback,
    ...(stage && { stage: stage.name }),
    at: iso(setback.at),
    item: shownNumber(id, setback.item),
  }));

const STAGE_STATE: Record<StagePhase, StageView['state']> = {
  ...{ waiting: 'waiting', due: 'waiting', stale: 'waiting', gated: 'skipped', skipped: 'skipped' },
  ...{ running: 'running', succeeded: 'succeeded', failed: 'failed', canceled: 'canceled' },
};

function viewStage(head: Head, stage: StageState): StageView {
  const { name, needs, phase } = stage;
  const run = shownRun(stage);
  return {
    name,
    needs,
    state: phase === 'running' && head.paused ? 'paused' : STAGE_STATE[phase],
    counts: addCounts(run ? [run] : []),
    attempts: run ? countJobs(run) : 0,
    ...(run && standings(run)),
    reused: (run && countReused(run)) || undefined,
    reason: whyNotRun(head, stage) ?? run?.halt?.reason,
    startedAt: isoIfSet(run?.createdAt),
    endedAt: isoIfSet(run?.end?.at),
  };
}

function whyNotRun(head: Head, { phase, needs, judged }: StageState): string | undefined {
  if (phase !== 'skipped' && phase !== 'gated' && phase !== 'failed') return undefined;
  const need = head.stages?.find(
    ({ name, phase }) => needs.includes(name) && !/succeeded|running|waiting|due/.test(phase),
  );
  if (need)
    return `It needs ${need.name}, which ${need.phase === 'failed' ? 'failed' : `was ${STAGE_STATE[need.phase]}`}.`;
  return phase === 'skipped' ? 'The batch ended before its turn.' : judged?.refusal?.reason;
}

function standings(head: Head): Pick<Summary, 'best' | 'leaders' | 'metric' | 'unranked'> {
  if (!head.steering) return {};
  const leaders = head.steering.leaders.map((leader) => viewLeader(leader, head));
  const example = head.steering.unranked;
  const { name, goal, mean_over } = head.steering.metric;
  const count = sumTallies(head, (tally) => tally.unranked);
  return {
    best: leaders[0],
    leaders: leaders.map((leader) => ({
      item: leader.item,
      jobLabel: leader.jobLabel,
      params: ranWith(leader),
      metric: leader.metric,
      group: leader.group,
    })),
    metric: { name, goal, mean_over },
    unranked: count > 0 && example ? { count, example } : undefined,
  };
}

function viewNotReused(heads: Head[]): Summary['notReused'] {
  const groups = heads.flatMap(({ notReused = {}, stage }) =>
    Object.entries(notReused).map(([reason, group]) => ({
      ...(stage && { stage: stage.name }),
      reason,
      message: own(WHY_NOT_REUSED, reason) ?? reason,
      ...group,
    })),
  );
  return groups.length > 0 ? groups.sort((a, b) => b.count - a.count) : undefined;
}

function waitingOn(head: Head): string | undefined {
  const tallies = Object.values(head.tallies);
  const isReading = tallies.some(({ unread }) => unread) && !tallies.some(({ live }) => live);
  return Object.values(head.troubles)[0] ?? whyHeldBack(head) ?? (isReading ? 'The last metrics to arrive' : undefined);
}

function viewThen(head: Head): ThenView | undefined {
  const stage = thenOf(head);
  if (!stage) return undefined;
  const tallied = /waiting|due|skipped/.test(stage.phase) ? undefined : stage.run?.tallies[0]?.then;
  if (!tallied) return { state: head.end ? 'skipped' : 'waiting', item: THEN_ITEM, outputs: {} };
  const { state, job, cause, message, outputs } = tallied;
  return { state, item: THEN_ITEM, job, cause, message, outputs };
}

function refusalsInWords(ofPages: (Refusals | undefined)[]): string[] | undefined {
  const [cancel, reason, metric] = (['cancel', 'reason', 'metric'] as const).map(
    (kind) => ofPages.find((refusals) => refusals?.[kind])?.[kind],
  );
  const said = [
    cancel && `Jobs could not be canceled: ${cancel}`,
    reason && `Why jobs failed could not be read: ${reason}`,
    metric &&
      `The metric ${metric.replace(/\.?$/, '.')} Afterwards \`retry\` reads it again, and reruns no job that succeeded.`,
  ].flatMap((sentence) => sentence || []);
  return said.length > 0 ? said : undefined;
}
