import { PAGE_SIZE } from '../../state/page.ts';
import { sumTallies } from '../../state/totals.ts';
import type { Gate } from '../gate.ts';

/** Items that wait for a seat may be overtaken by others, but looking further than a page ahead would make every page. */
export const seats: Gate = (head) => {
  const full = Object.values(head.tallies).find((tally) => tally.crowded)?.crowded;
  if (!full) return [];
  const turnedAway = sumTallies(head, (tally) => tally.crowded && tally.startable?.count);
  return [
    { room: turnedAway < PAGE_SIZE / 2 ? Infinity : 0, on: 'unmade', reason: `A free slot on ${full.join(' or ')}` },
  ];
};
