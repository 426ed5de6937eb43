// Where a batch's jobs ran, and how many node-hours it is heading for.

import { limitedTargets } from '../../admission/targets.ts';
import { own, sum } from '../../base/objects.ts';
import { HOUR } from '../../base/time.ts';
import type { Head } from '../../state/head.ts';
import type { Attempt, Item } from '../../state/item.ts';
import { computeOf } from '../../state/target.ts';
import { countItemStates, nodeHours, sumTallies } from '../../state/totals.ts';
import { useOf } from '../../state/use.ts';
import { costOfUses } from '../money.ts';
import type { Content } from './entries.ts';
import { type Span, spanOf } from './spans.ts';

/** Fewer items than this say too little about the rest. */
const FEWEST_TO_GO_BY = 3;

/** How a compute's jobs stand, by outcome. Those that count as `running` include the queued. */
export interface TargetUse extends Record<Span['outcome'], number> {
  compute: string;
  slots?: number | undefined;
  nodeHours: number;
  /** Null where its price is unknown. */
  cost: number | null;
}

export interface Spending {
  /** The batch's targets, and any other compute with a cap that it has used. */
  targets: TargetUse[];
  /** The node-hours that the batch will come to, if its other items take what the finished ones did. */
  forecast?: number | undefined;
  /** The node-hours at which it will be ended. */
  budget?: number | undefined;
  /** The cost at which it will be ended. */
  costBudget?: number | undefined;
}

/** The content is that of `head`, which is the batch's own or a stage's. What later stages will take is unknown. */
export function spendingOf({ items, packs }: Content, batch: Head, head: Head, now: number): Spending {
  const unused = { running: 0, succeeded: 0, failed: 0, canceled: 0, nodeHours: 0 };
  const targets = new Map<string, Omit<TargetUse, 'cost'>>();
  for (const [compute, { slots }] of limitedTargets(head)) targets.set(compute, { compute, slots, ...unused });
  const count = (job: Attempt): void => {
    const compute = computeOf(job.target);
    if (!compute || job.reusedFrom || job.packed) return;
    const use = targets.get(compute) ?? { compute, ...unused };
    use[spanOf(job, now).outcome]++;
    use.nodeHours += hoursOf(job, head.meteredAt);
    targets.set(compute, use);
  };
  for (const { attempts } of items) attempts.forEach(count);
  packs.forEach(count);
  const { budget } = batch.policy;
  const uses = useOf(head);
  const costOn = (compute: string): number | null =>
    own(head.pricing?.prices, compute) === undefined ? null : costOfUses([own(uses, compute) ?? {}]);
  return {
    targets: [...targets.values()].map((use) => ({ ...use, cost: costOn(use.compute) })),
    forecast: head === batch ? forecastOf({ items, packs }, head) : undefined,
    budget: budget?.node_hours && budget.node_hours + batch.opening.nodeMsBefore / HOUR,
    costBudget: budget?.cost && budget.cost + (batch.opening.costBefore ?? 0),
  };
}

function hoursOf(attempt: Attempt, now: number): number {
  const { startedAt, endedAt } = spanOf(attempt, now);
  return ((endedAt - startedAt) * (attempt.nodes ?? 1)) / HOUR;
}

/** Halving has none, since its later trials are made to take longer. */
function forecastOf({ items, packs }: Content, head: Head): number | undefined {
  const { succeeded, failed, stopped, waiting } = countItemStates(head);
  const finished = succeeded + failed + stopped - sumTallies(head, ({ reused }) => reused);
  if (head.end || head.halt || head.steering?.resource !== undefined || finished < FEWEST_TO_GO_BY) return undefined;
  const ran = ({ attempts }: Item): number =>
    sum(attempts, (each) => (each.reusedFrom ? 0 : hoursOf(each, head.meteredAt)));
  // Packed items share a node, so each is charged in proportion to its time.
  const rate = packs.length > 0 ? nodeHours(head) / (sum(items, ran) || 1) : 1;
  const hours = (item: Item): number => rate * ran(item);
  const others = items.filter(({ state }) => state === 'active' || state === 'waiting' || state === 'canceled');
  const each = Math.max(0, nodeHours(head) - sum(others, hours)) / finished;
  const left = (item: Item): number => (item.state === 'active' ? Math.max(0, each - hours(item)) : 0);
  return nodeHours(head) + sum(others, left) + each * waiting;
}
