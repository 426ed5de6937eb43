import { choiceOf } from '../../state/targets.ts';
import type { Gate } from '../gate.ts';

/** With nowhere else to go, a job that failed for want of quota holds back the whole batch: any other would fare the same. */
export const quota: Gate = (head) =>
  Object.values(choiceOf(head) ? {} : head.tallies).flatMap(({ quota: wait }) =>
    wait ? { room: 0, until: wait.until, reason: `The quota is used up: ${wait.message}` } : [],
  );
