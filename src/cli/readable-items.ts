import type { Herd } from '../batches/herd.ts';
import { isUnreadable } from '../ledger/unreadable.ts';
import { warn } from './output.ts';

/**
 * A herd whose `items` leaves out what cannot be read, and warns of each gap once. It asks for that only once it has met
 * damage, since a service of release 0.1.0 refuses the question.
 */
export function withReadableItems(herd: Herd): Herd {
  const said = new Set<string>();
  let partial: true | undefined;
  const items: Herd['items'] = async (batch, query) => {
    const slice = await herd.items(batch, { ...query, partial }).catch((error) => {
      if (partial || !isUnreadable(error)) throw error;
      partial = true;
      return herd.items(batch, { ...query, partial });
    });
    for (const warning of slice.warnings ?? []) {
      if (!said.has(warning)) warn(warning);
      said.add(warning);
    }
    return slice;
  };
  return { ...herd, items };
}
