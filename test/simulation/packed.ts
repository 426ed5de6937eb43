// The same storm or ordeal, with its items in packs. Each life is then drawn for a pack's node, and for each of its items.

/** Every seventh seed, and every seed past a million. */
export const isPacked = (seed) => seed % 7 === 3 || seed > 1_000_000;

export function withPacks(plan, { pick }) {
  const pack = { items: pick(['auto', 'auto', 2, 3, 4]), ...pick([{}, {}, { parallel: 2 }, { gpus: 4 }]) };
  return { ...plan, pack, document: packed(plan.document, pack) };
}

export function packed({ pack: _, ...document }, pack) {
  const { early_stopping, ...rest } = document;
  return pack && !document.adopt ? { ...rest, pack } : document;
}
