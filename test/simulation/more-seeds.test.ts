// A seed plays alike on every version of Node, so these run once, with `npm run test:processes`.
import { expect, it } from 'vitest';
import { bundle } from './bundle.mjs';
import { SPREAD_FROM, seedsFrom } from './seeds.mjs';

const { simulate } = await import(await bundle('simulate.ts'));

it.each([...seedsFrom(7, 19), ...seedsFrom(SPREAD_FROM, 8)])('keeps every invariant with seed %i', async (seed) => {
  const { violation } = await simulate(seed);
  expect(violation, `Replay it: npm run simulate -- --seed ${seed}`).toBeUndefined();
});
