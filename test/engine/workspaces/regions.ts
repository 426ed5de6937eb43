import { MINUTE } from '../../../src/core/base/time.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { items, world } from '../../support/world.ts';

export const HERE = { compute: 'gpu', slots: 2 };
export const THERE = { workspace: 'research/lab-eu', compute: 'gpu', slots: 2 };

/** A world with a second workspace, `eu`. */
export function regions({ eu = {}, runMs = MINUTE, ...options } = {}) {
  const w = world({ script: () => scripts.completes(runMs), ...options, others: { [THERE.workspace]: eu } });
  return { ...w, eu: w.azure.others[THERE.workspace] };
}

export const spread = (count, more) => items(count, { targets: [HERE, THERE], poll: '2m', ...more });

export const itemsIn = (view) => view.jobs().map(({ body }) => Number(body.tags.amlherd_item));
