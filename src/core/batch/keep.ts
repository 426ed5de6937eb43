import { Problem } from '../base/problem.ts';
import { DAY, durationToMs } from '../base/time.ts';

/** Reads `AMLHERD_KEEP`. Less than a day is refused: `3m` may have meant months, and nothing brings a record back. */
export function parseKeep(setting = ''): number | undefined {
  if (!setting.trim()) return undefined;
  if (durationToMs(setting) >= DAY) return durationToMs(setting);
  throw new Problem('invalid', {
    code: 'bad_setting',
    place: 'AMLHERD_KEEP',
    message: `${JSON.stringify(setting)} is no duration of a day or more.`,
    remedy: 'Write days, as in 90d, or leave it unset to keep every batch.',
  });
}
