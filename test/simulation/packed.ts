// The same storm or ordeal, with its items in packs. Each life is then drawn for a pack's node, and for each of its items.

import { isSpread } from './spread.ts';

/** Every seventh seed, every seed of the second million, and more of those with several workspaces. */
export const isPacked = (seed) => seed % 7 === 3 || (isSpread(seed) ? seed % 7 === 5 : seed > 1_000_000);

export function withPacks(plan, { pick }) {
  const pack = { items: pick(['auto', 'auto', 2, 3, 4]), ...pick([{}, {}, { parallel: 2 }, { gpus: 4 }]) };
  return { ...plan, pack, document: packed(plan.document, pack) };
}

export function packed({ pack: _, ...document }, pack) {
  const { early_stopping, ...rest } = document;
  return pack && !document.adopt ? { ...rest, pack } : document;
}
