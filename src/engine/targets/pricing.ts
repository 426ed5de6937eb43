// Finds a batch's prices, and gives each attempt its own.

import type { Survey } from '../../azureml/checks/preflight.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { type PriceList, type Pricing, priceOf, pricesSeenFrom, pricingOf } from '../../core/batch/prices.ts';
import { allTargets, targetName } from '../../core/batch/targets.ts';
import type { Head } from '../../core/state/head.ts';
import type { Attempt } from '../../core/state/item.ts';
import type { Page } from '../../core/state/page.ts';
import { machineOf } from '../../core/state/use.ts';

type Priced = { prices?: PriceList | undefined };

const givenPrices = (batch: Batch): Pricing['given'] =>
  Object.fromEntries(
    allTargets(batch).flatMap((each) => (each.price === undefined ? [] : [[targetName(each), each.price]])),
  );

export const hasCostBudget = ({ budget, stages = {} }: Batch): boolean =>
  [budget, ...Object.values(stages).map((stage) => stage.budget)].some((each) => each?.cost);

/** Adds to the prices that the head knows. Throws a Problem if the batch has a budget in money that could not be kept. */
export function priceBatch(
  { prices }: Priced,
  { workspace, pricing: earlier }: Head,
  batch: Batch,
  found: Survey,
): Pricing {
  const given = { ...earlier?.given, ...givenPrices(batch) };
  const pricing = pricingOf(found.machines, given, pricesSeenFrom(workspace, prices), earlier?.currency);
  const unknown = pricing.unknown.filter((machine) => !found.lacking.has(machine));
  if (hasCostBudget(batch) && unknown[0]) {
    throw new Problem('invalid', {
      code: 'no_price',
      place: 'budget.cost',
      message: `A budget in money needs a price in ${pricing.currency} for ${unknown.join(' and ')}, and Azure gives none.`,
      remedy: `Give a target its "price", set AMLHERD_PRICES=${unknown[0]}=PRICE, or write the budget as "node_hours".`,
    });
  }
  return { ...pricing, prices: { ...earlier?.prices, ...pricing.prices }, unknown };
}

/** Call it in the write that first knows an attempt's job, and so its machine. A price never changes. */
export function setPrices(services: Priced, { workspace, pricing }: Head, page: Page, attempts: Attempt[]): void {
  const prices = pricesSeenFrom(workspace, services.prices);
  const unpriced = attempts.filter(({ status, price }) => status && price === undefined);
  for (const job of unpriced.filter(({ packed }) => !packed)) job.price = priceOf(machineOf(job), pricing, prices);
  for (const member of unpriced.filter(({ packed }) => packed)) {
    const pack = page.packs?.find(({ attempts }) => attempts[0].job === member.job);
    const { price, machine } = pack?.attempts[0] ?? {};
    if (price === undefined || !(pack?.pace ?? member.end)) continue;
    Object.assign(member, { machine, price: price / (pack?.pace?.lanes ?? 1) });
  }
}
