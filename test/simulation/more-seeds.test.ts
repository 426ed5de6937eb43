// A seed plays alike on every version of Node, so these run once, with `npm run test:processes`.
import { expect, it } from 'vitest';
import { bundle } from './bundle.mjs';

const { simulate } = await import(await bundle('simulate.ts'));

it.each(Array.from({ length: 19 }, (_, at) => at + 7))('keeps every invariant with seed %i', async (seed) => {
  const { violation } = await simulate(seed);
  expect(violation, `Replay it: npm run simulate -- --seed ${seed}`).toBeUndefined();
});
