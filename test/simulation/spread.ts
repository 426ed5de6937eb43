// The same storm or ordeal, with its batches spread over three workspaces. One is in another subscription.
import { SECOND } from '../../src/core/base/time.ts';
import { OUTAGE_NAMES } from '../../src/emulator/model/faults.ts';
import { SPREAD_FROM } from './seeds.mjs';

export const isSpread = (seed) => seed >= SPREAD_FROM;

export const SITES = [undefined, 'lab-eu', '11111111-1111-1111-1111-111111111111/research/lab-us'];

/** Of a node and an hour, in each of `SITES`. */
export const PRICES = [3, 5, 2];

/** Every workspace has a datastore of this name. Only home's has the data. */
export const DATA = 'azureml://datastores/lake/paths/sales/';

export function withWorkspaces(plan, { between, chance, pick }) {
  if (plan.shape === 'adopted') return plan;
  const everywhere = SITES.map((workspace, at) => ({
    ...(workspace && { workspace, price: PRICES[at] }),
    compute: 'gpu',
    slots: plan.shape === 'large' ? between(10, 80) : between(1, 3),
  }));
  const targets = pick([everywhere, everywhere, everywhere.toReversed(), everywhere.slice(1)]);
  const slots = targets.reduce((sum, target) => sum + target.slots, 0);
  const concurrency = plan.story === 'regions' ? slots : plan.document.concurrency;
  /** Its quota can be read, and is none. */
  const leftOut = chance(0.1) && pick(SITES.slice(1));
  const others = Object.fromEntries(SITES.slice(1).map((site) => [site, site === leftOut ? { quota: {} } : {}]));
  const spread = { ...plan, others, leftOut, document: { ...plan.document, targets, concurrency } };
  if (!plan.shape) return spread;

  // In a storm, each workspace has its own outage.
  const outages = SITES.map(() => ({
    outage: chance(0.4) ? pick([pick(OUTAGE_NAMES), 'unreachable', 'silent']) : undefined,
    outageFromMs: between(0, 60) * SECOND,
    outageUntilMs: between(70, 400) * SECOND,
  }));
  return { ...spread, outages, document: withData(spread.document) };
}

/** Gives a batch's job something to read at home, and something to write. */
export function withData({ job, ...document }) {
  const ports = { inputs: { data: { type: 'uri_folder', path: DATA } }, outputs: { out: { type: 'uri_folder' } } };
  return { ...document, job: { ...job, ...ports } };
}
