import { expect, it } from 'vitest';
import { repeatSet } from '../../src/cli/options.ts';

it.each([
  ['run f --set a=1 inputs.b.path=x=y c[0]=2 --json', 'run f --set a=1 --set inputs.b.path=x=y --set c[0]=2 --json'],
  ['run --set a=1 ./lr=1.yml', 'run --set a=1 ./lr=1.yml'],
  ['run f --set a=1 --key=k --key b=2', 'run f --set a=1 --key=k --key b=2'],
])('takes several values after one --set, as az ml does: %s', (typed, meant) => {
  expect(repeatSet(typed.split(' ')).join(' ')).toBe(meant);
});
