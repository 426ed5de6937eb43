import type { Gate } from '../gate.ts';

/** A job that failed for want of quota holds back the whole batch, since any other would fare the same. */
export const quota: Gate = ({ tallies }) =>
  Object.values(tallies).flatMap(({ quota: wait }) =>
    wait ? { room: 0, until: wait.until, reason: `The quota is used up: ${wait.message}` } : [],
  );
