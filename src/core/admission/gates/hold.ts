import type { Gate } from '../gate.ts';

/** While the first items all fail alike only the probes start, and the order that names them has their pages made. */
export const hold: Gate = (head) =>
  head.hold
    ? [
        {
          room: 0,
          on: 'unmade',
          reason: `A few items from across the batch, since the first all failed alike. ${head.hold}`,
        },
      ]
    : [];
