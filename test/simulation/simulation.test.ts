import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { BREAKS } from './breaks.mjs';
import { bundle } from './bundle.mjs';

const { simulate } = await import(await bundle('simulate.ts'));

/** more-seeds.test.ts goes on from these. */
const QUICK = Array.from({ length: 6 }, (_, at) => at + 1);

/** Seeds that once showed a defect. */
const TELLING = [362, 1014, 2254, 3190, 3865, 5005, 7139, 7513, 8565, 2_000_602, 2_000_720];

it.each([...QUICK, ...TELLING])('keeps every invariant with seed %i', async (seed) => {
  const { violation } = await simulate(seed);
  expect(violation, `Replay it: npm run simulate -- --seed ${seed}`).toBeUndefined();
});

it('replays a seed exactly', async () => {
  const [first, again, other] = [await simulate(7), await simulate(7), await simulate(8)];
  expect(again.digest).toBe(first.digest);
  expect(other.digest).not.toBe(first.digest);
});

it('has planted defects that still fit the source', () => {
  expect(BREAKS.filter(({ file, from }) => !readFileSync(file, 'utf8').includes(from))).toEqual([]);
});
