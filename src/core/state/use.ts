// What jobs have used and cost, by machine. Like every figure, it is added up afresh from the pages' tallies.

import { sum } from '../base/objects.ts';
import { HOUR } from '../base/time.ts';
import type { Head } from './head.ts';
import type { Attempt } from './item.ts';
import type { Tally, Use } from './tally.ts';

/** Stands for the machine of a job that release 0.1.0 recorded. */
export const UNKNOWN_MACHINE = 'unknown';

export const machineOf = ({ machine, target }: Attempt): string => machine ?? (target || UNKNOWN_MACHINE);

export const nodeMsOf = ({ startedAt, end, nodes = 1 }: Attempt, now: number): number =>
  startedAt ? Math.max(0, (end?.at ?? now) - startedAt) * nodes : 0;

/** Null where its price is unknown. An attempt with no job of its own making costs nothing. */
export function costOf(attempt: Attempt, now: number): number | null {
  if (!attempt.status || attempt.reusedFrom) return 0;
  return attempt.price === undefined ? null : (attempt.price * nodeMsOf(attempt, now)) / HOUR;
}

const FIGURES = ['jobs', 'nodeMs', 'cost', 'ofLive', 'wasted', 'unpriced', 'partial'] as const;

/** A figure of 0 is left out, which keeps the head small. */
export function addUses(uses: Iterable<[machine: string, use: Use]>): Record<string, Use> {
  const totals = new Map<string, Use>();
  for (const [machine, use] of uses) {
    const total = totals.get(machine) ?? {};
    for (const figure of FIGURES) if (use[figure]) total[figure] = (total[figure] ?? 0) + use[figure];
    totals.set(machine, total);
  }
  return Object.fromEntries(totals);
}

/**
 * A tally's use up to the batch's meter. What it has spent since it was made, or while its page could not be read, is
 * priced as its running jobs were.
 */
function* useIn({ jobs, nodeMs, meter, use = {}, rate }: Tally, head: Head): Generator<[string, Use]> {
  const known = Object.entries(use);
  yield* known;
  const unpriced = jobs - sum(known, ([, each]) => each.jobs);
  const more = nodeMs + (meter ? meter.nodes * (head.meteredAt - meter.at) : 0) - sum(known, ([, each]) => each.nodeMs);
  if (unpriced > 0) yield [UNKNOWN_MACHINE, { jobs: unpriced, unpriced, nodeMs: more }];
  if (unpriced > 0 || more <= 0) return;
  const cost = (more / HOUR) * (rate ?? Math.max(0, ...Object.values(head.pricing?.prices ?? {})));
  yield [
    (known.find(([, each]) => each.ofLive) ?? known[0])?.[0] ?? UNKNOWN_MACHINE,
    { nodeMs: more, cost, ofLive: cost },
  ];
}

/** Of a head and of all that its stages have run. */
export const useOf = (head: Head): Record<string, Use> =>
  addUses([
    ...Object.values(head.tallies).flatMap((tally) => [...useIn(tally, head)]),
    ...(head.stages ?? []).flatMap(({ run, past }) =>
      [run && useOf(run), past?.use].flatMap((each) => Object.entries(each ?? {})),
    ),
  ]);

/** What the jobs whose prices are known have cost. */
export const knownCost = (head: Head): number => sum(Object.values(useOf(head)), ({ cost }) => cost);
