// What a node costs for an hour. Every price is an estimate: amlherd never sees a bill.

import { own } from '../base/objects.ts';
import { Problem } from '../base/problem.ts';
import { listedFor, readComputeName } from '../base/site.ts';
import type { WorkspaceId } from '../base/workspace-id.ts';

/** The operator's prices, by machine. The prices in batch files are in this currency too. */
export interface PriceList {
  currency: string;
  prices: Record<string, number>;
}

/** The operator's prices, as a batch in one workspace looks them up. */
export interface OperatorPrices {
  currency: string;
  of(machine: string): number | undefined;
}

/** What a batch knows of prices. They are all in one currency. */
export interface Pricing extends PriceList {
  /** The prices of its targets, which come before the operator's. */
  given: Record<string, number>;
  /** The machines that it may use, and that have no price. */
  unknown: string[];
}

/** Azure's estimate for a machine. */
export interface Estimate {
  price: number;
  currency: string;
}

const NO_PRICES: PriceList = { currency: 'USD', prices: {} };

export const pricesSeenFrom = (home: WorkspaceId, { currency, prices } = NO_PRICES): OperatorPrices => ({
  currency,
  of: (machine) => listedFor(machine, home, (name) => own(prices, name)),
});

/** What a price is for: a cluster by its name, and serverless compute by its size and tier. */
export function machineName(where: {
  cluster?: string | undefined;
  vmSize?: string | undefined;
  isSpot?: boolean | undefined;
}): string {
  const { cluster, vmSize, isSpot } = where;
  return (cluster ?? (vmSize ? `${vmSize}${isSpot ? '-spot' : ''}` : 'serverless')).toLowerCase();
}

/** Reads `AMLHERD_PRICES`, such as `a100=3.67,cpu=0.19`, and `AMLHERD_CURRENCY`. */
export function parsePrices(variables: Record<string, string | undefined>): PriceList {
  const refuse = (place: string, message: string, remedy: string): never => {
    throw new Problem('invalid', { code: 'bad_price', place, message, remedy });
  };
  const currency = variables.AMLHERD_CURRENCY?.trim().toUpperCase() || NO_PRICES.currency;
  if (!/^[A-Z]{3}$/.test(currency)) refuse('AMLHERD_CURRENCY', 'This is no currency.', 'Write its code, such as EUR.');
  const entries = (variables.AMLHERD_PRICES ?? '').split(',').filter((entry) => entry.trim());
  const prices = entries.map((entry) => {
    const [, name = '', price] = /^([^=]*)=\s*(\d+(?:\.\d+)?)\s*$/.exec(entry) ?? [];
    const machine = readComputeName(name);
    const remedy =
      'Write each as [WORKSPACE/]COMPUTE=PRICE, with a decimal point, and commas between: a100=3.67,cpu=0.19';
    return machine
      ? [machine, Number(price)]
      : refuse('AMLHERD_PRICES', `${JSON.stringify(entry.trim())} is no price.`, remedy);
  });
  return { currency, prices: Object.fromEntries(prices) };
}

/**
 * `machines` are those that the batch may use, each with Azure's estimate if it has one. An estimate in another currency
 * than the rest counts as unknown. `settled` is the currency of a batch that has already begun.
 */
export function pricingOf(
  machines: Map<string, Estimate | undefined>,
  given: Pricing['given'],
  operator: OperatorPrices,
  settled?: string,
): Pricing {
  const isListed = [...machines.keys()].some((name) => (own(given, name) ?? operator.of(name)) !== undefined);
  const currency =
    settled ?? (isListed ? undefined : [...machines.values()].find(Boolean)?.currency) ?? operator.currency;
  const pricing: Pricing = { currency, given: currency === operator.currency ? given : {}, prices: {}, unknown: [] };
  for (const [name, estimate] of machines) {
    const price = priceOf(name, pricing, operator) ?? (estimate?.currency === currency ? estimate.price : undefined);
    if (price === undefined) pricing.unknown.push(name);
    else pricing.prices = { ...pricing.prices, [name]: price };
  }
  return pricing;
}

/** The operator's present price comes before the one that the batch began with. */
export function priceOf(machine: string, pricing: Pricing | undefined, operator: OperatorPrices): number | undefined {
  const listed = pricing?.currency === operator.currency ? operator.of(machine) : undefined;
  return own(pricing?.given, machine) ?? listed ?? own(pricing?.prices, machine);
}

/** Such as `12.50 USD`. */
export const moneyInWords = (amount: number, currency = ''): string =>
  `${amount.toLocaleString('en', amount > 0 && amount < 0.01 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 })} ${currency}`.trim();
