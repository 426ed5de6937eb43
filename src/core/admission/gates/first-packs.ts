import { sum } from '../../base/objects.ts';
import { MINUTE } from '../../base/time.ts';
import { isProven } from '../../packs/sizing.ts';
import { sumTallies } from '../../state/totals.ts';
import type { Gate } from '../gate.ts';

/** As many as it takes to put a batch on hold, if they all fail alike. */
const FIRST_PACKS = 10;

/** Items that take longer than this gain little from being packed, and should not keep the cluster waiting. */
const WAIT_MS = 2 * MINUTE;

/** With `pack: auto` a few small packs go first. They show whether the command works, and how long it takes. */
export const firstPacks: Gate = (head) => {
  if (head.policy.pack?.items !== 'auto' || isProven(head)) return [];
  const taken = sumTallies(head, ({ live }) => live) + sum(Object.values(head.grants), ({ slots }) => slots);
  return [{ room: FIRST_PACKS - taken, until: head.opening.at + WAIT_MS }];
};
