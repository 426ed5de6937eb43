import { isOpen } from '../../state/tally.ts';
import type { Gate } from '../gate.ts';

/** A page that cannot be read starts nothing. */
export const unreadable: Gate = ({ tallies }) =>
  Object.entries(tallies).flatMap(([page, tally]) =>
    tally.unreadable && isOpen(tally)
      ? {
          room: 0,
          on: Number(page),
          reason: `${tally.unreadable.problem} Or cancel the batch, which stops its jobs all the same.`,
        }
      : [],
  );
