// A batch as users and programs are shown it, from its head alone.

import { whyHeldBack } from '../admission/admission.ts';
import { own } from '../base/objects.ts';
import { iso, isoIfSet } from '../base/time.ts';
import type { Head } from '../state/head.ts';
import { ranWith, THEN_ITEM } from '../state/item.ts';
import { WHY_NOT_REUSED } from '../state/not-reused.ts';
import { THEN_PAGE } from '../state/page.ts';
import { isOpen, type Refusals } from '../state/tally.ts';
import { isOffered, lacksThen } from '../state/then.ts';
import { countItemStates, nodeHours, sumTallies } from '../state/totals.ts';
import { viewLeader } from './item.ts';
import type { Summary, ThenView } from './types.ts';

export function summarize(head: Head): Summary {
  const strays = Object.values(head.tallies).flatMap((tally) => tally.strays ?? []);
  const lostPages = Object.values(head.tallies).flatMap((tally) =>
    tally.unreadable && !isOpen(tally) ? tally.unreadable.problem : [],
  );
  const warnings = [...(head.warnings ?? []), ...lostPages.slice(0, 5)];
  return {
    id: head.id,
    name: head.name,
    key: head.key,
    owner: head.owner,
    group: head.group?.name,
    state: head.end?.verdict ?? (head.paused ? 'paused' : 'running'),
    counts: countItemStates(head),
    attempts: sumTallies(head, (tally) => tally.jobs),
    ...standings(head),
    reused: sumTallies(head, (tally) => tally.reused) || undefined,
    notReused: viewNotReused(head),
    then: viewThen(head),
    workspace: head.workspace,
    createdAt: iso(head.createdAt),
    retriedAt: head.opening.number > 1 ? iso(head.opening.at) : undefined,
    endedAt: isoIfSet(head.end?.at),
    concurrency: head.policy.concurrency,
    tolerate: head.policy.tolerate,
    nodeHours: Number(nodeHours(head).toFixed(4)),
    reason: head.halt?.reason,
    waitingOn: head.end ? undefined : waitingOn(head),
    refusals: refusalsInWords(Object.values(head.tallies).map((tally) => tally.refusals)),
    warnings: warnings.length > 0 ? warnings : undefined,
    unaccepted: (head.troubles.submit && sumTallies(head, (tally) => tally.unanswered?.count)) || undefined,
    stuck: sumTallies(head, (tally) => tally.stuck) || undefined,
    strays: strays.length > 0 ? strays : undefined,
    setbacks: head.setbacks.map((setback) => ({ ...setback, at: iso(setback.at) })),
  };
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

function viewNotReused({ notReused = {} }: Head): Summary['notReused'] {
  const groups = Object.entries(notReused).map(([reason, group]) => ({
    reason,
    message: own(WHY_NOT_REUSED, reason) ?? reason,
    ...group,
  }));
  return groups.length > 0 ? groups.sort((a, b) => b.count - a.count) : undefined;
}

function waitingOn(head: Head): string | undefined {
  const tallies = Object.values(head.tallies);
  const isReading = tallies.some(({ unread }) => unread) && !tallies.some(({ live }) => live);
  return Object.values(head.troubles)[0] ?? whyHeldBack(head) ?? (isReading ? 'The last metrics to arrive' : undefined);
}

function viewThen(head: Head): ThenView | undefined {
  if (!head.merge) return undefined;
  const tallied = isOffered(head) || !lacksThen(head) ? head.tallies[THEN_PAGE]?.merge?.view : undefined;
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
