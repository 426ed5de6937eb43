import { expect, it } from 'vitest';
import { durationToMs, msToWords } from '../../../src/core/base/time.ts';
import { VirtualClock } from '../../support/doubles/virtual-clock.ts';

it('reads durations as users write them', () => {
  expect(['250ms', '90s', '3.5h', '2d'].map(durationToMs)).toEqual([250, 90_000, 12_600_000, 172_800_000]);
  for (const text of ['30', '-5s', 'soon', '1w', '']) expect(durationToMs(text)).toBeNaN();
});

it('words a duration in its two largest units', () => {
  expect([0, 45_000, 200_000, 3_601_000, 187_260_000].map(msToWords)).toEqual(['0s', '45s', '3m 20s', '1h', '2d 4h']);
});

it('wakes virtual sleepers in order of time, then of arrival, and at once on abort', async () => {
  const clock = new VirtualClock(0);
  const woken = [];
  const abort = new AbortController();
  const sleep = (name, ms, signal) => clock.sleep(ms, signal).then(() => woken.push([name, clock.now()]));
  const all = [sleep('a', 20), sleep('b', 10).then(() => abort.abort()), sleep('c', 20), sleep('d', 99, abort.signal)];
  await clock.run(Promise.all(all));
  expect(woken.join(' ')).toBe('b,10 d,10 a,20 c,20');
  await expect(clock.run(new Promise(() => {}))).rejects.toThrow('Deadlock');
});
