import type { Gate } from '../gate.ts';

/** A batch that is being ended starts nothing more. */
export const ending: Gate = ({ halt }) =>
  halt ? [{ room: 0, reason: 'Azure, to confirm that the live jobs are canceled' }] : [];
