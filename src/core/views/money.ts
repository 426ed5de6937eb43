// What a batch has cost, and how its targets stand, as users and programs are shown it.

import { own, sum } from '../base/objects.ts';
import { siteOf, workspaceAt } from '../base/site.ts';
import { HOUR, iso } from '../base/time.ts';
import { moneyInWords } from '../batch/prices.ts';
import { targetName } from '../batch/targets.ts';
import type { Head } from '../state/head.ts';
import { resultHeads, runsOf } from '../state/stages.ts';
import type { Use } from '../state/tally.ts';
import { isSpread, signsOf, silenceOf } from '../state/targets.ts';
import { countItemStates, sumTallies } from '../state/totals.ts';
import { useOf } from '../state/use.ts';
import type { Money, Summary, TargetView } from './types.ts';

export const tidyMoney = (amount: number | null): number | null => amount && Number(amount.toFixed(6));

/** An unknown price never passes for 0. */
export const costOfUses = (uses: Use[]): number | null =>
  uses.some(({ unpriced }) => unpriced) ? null : tidyMoney(sum(uses, ({ cost }) => cost));

export const hoursOfUses = (uses: Use[]): number => Number((sum(uses, ({ nodeMs }) => nodeMs) / HOUR).toFixed(4));

export function viewMoney(head: Head): Money {
  const uses = Object.values(useOf(head));
  const isUnknown = !head.pricing || (!uses.some(({ jobs }) => jobs) && head.pricing.unknown.length > 0);
  const cost = isUnknown ? null : costOfUses(uses);
  // The costs of some targets and attempts may be known all the same.
  if (cost === null) return { cost, ...(uses.some((use) => use.cost) && { currency: head.pricing?.currency }) };
  const left = head.end || head.halt ? [] : resultHeads(head).map(costLeft);
  return {
    cost,
    currency: head.pricing?.currency,
    wastedCost: tidyMoney(sum(uses, ({ wasted }) => wasted)) ?? 0,
    projectedCost:
      left.length > 0 && left.every(Number.isFinite) ? (tidyMoney(cost + sum(left, Number)) ?? 0) : undefined,
    isCostPartial: uses.some(({ partial }) => partial) || undefined,
  };
}

/** Each open item is taken to cost what those that have ended did. NaN until one has. */
function costLeft(head: Head): number {
  const uses = Object.values(useOf({ ...head, stages: undefined }));
  const { waiting, active, succeeded, failed, stopped } = countItemStates(head);
  const [cost, ofLive] = [sum(uses, ({ cost }) => cost), sum(uses, ({ ofLive }) => ofLive)];
  const ran = succeeded + failed + stopped - sumTallies(head, ({ reused }) => reused);
  if (waiting + active === 0) return 0;
  // Halving's later trials are made to take longer.
  if (head.steering?.resource !== undefined) return Number.NaN;
  return ran > 0 ? Math.max(0, ((cost - ofLive) / ran) * (waiting + active) - ofLive) : Number.NaN;
}

/** Undefined where the cost is unknown. */
export function moneyLine({ cost, currency, wastedCost, projectedCost, isCostPartial }: Money): string | undefined {
  if (cost === null || cost === undefined) return undefined;
  return [
    `an estimated ${moneyInWords(cost, currency)}`,
    isCostPartial && ' or more, since the nodes of steps and trials are not counted',
    wastedCost && `, of which ${moneyInWords(wastedCost)} on attempts that failed`,
    projectedCost !== undefined && `, heading for ${moneyInWords(projectedCost)}`,
  ]
    .filter(Boolean)
    .join('');
}

/** Once the batch has ended, nothing rests, is probed or is asked whether it answers. */
export function targetStateInWords({ state }: TargetView, { endedAt }: Summary): string {
  if (!endedAt || state === 'well' || state === 'left_out') return state.replace('_', ' ');
  return state === 'unreachable' ? 'was unreachable' : 'was unwell';
}

/** With stages, each target of any of them. The last stage to have begun tells its state. */
export function viewTargets(batch: Head): TargetView[] | undefined {
  const [views, use] = [new Map<string, TargetView>(), useOf(batch)];
  const heads = [batch, ...runsOf(batch)];
  for (const head of heads) {
    for (const target of head.policy.targets ?? []) {
      const name = targetName(target);
      const silence = silenceOf(head, name);
      const { fault, isLeftOut } = own(head.health, name) ?? {};
      const [uses, price] = [[own(use, name) ?? {}], own(head.pricing?.prices, name)];
      const isResting = fault && fault.until > head.roundAt;
      const live = heads.flatMap((each) => signsOf(each, name));
      views.set(name, {
        compute: name,
        workspace: heads.some(isSpread) ? workspaceAt(siteOf(name), head.workspace).name : undefined,
        slots: target.slots,
        state: isLeftOut ? 'left_out' : silence ? 'unreachable' : fault ? (isResting ? 'resting' : 'probing') : 'well',
        reason: (isLeftOut ? fault : (silence ?? fault))?.reason,
        until: isResting && !isLeftOut && !silence ? iso(fault.until) : undefined,
        live: sum(live, ({ live }) => live),
        jobs: sum(uses, ({ jobs }) => jobs),
        nodeHours: hoursOfUses(uses),
        price,
        cost: price === undefined ? null : costOfUses(uses),
      });
    }
  }
  return views.size > 0 ? [...views.values()] : undefined;
}
