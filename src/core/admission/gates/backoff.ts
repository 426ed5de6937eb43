import type { Gate } from '../gate.ts';

/** An item pauses after an interruption, and a page after it found no seat. */
export const backoff: Gate = ({ tallies }) =>
  Object.entries(tallies).flatMap(([page, { startable }]) =>
    startable?.at ? { room: 0, on: Number(page), until: startable.at } : [],
  );
