import { OUTAGE_NAMES } from '../../src/emulator/model/faults.ts';

/** The outages that a lone workspace meets. Silence is left to the runs with several, where it matters. */
export const OUTAGES = OUTAGE_NAMES.filter((name) => name !== 'silent');
