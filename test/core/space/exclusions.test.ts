import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/core/base/random.ts';
import { toAxis } from '../../../src/core/space/axis.ts';
import { grid, product } from '../../../src/core/space/grid.ts';
import { randomPoints } from '../../../src/core/space/sample.ts';

const listed = ({ length, at }) => Array.from({ length }, (_, index) => at(index));

it('keeps the combinations that a look at each would keep, in their order', () => {
  const random = seededRandom(1);
  const some = (list) => list.filter(() => random() < 0.4);
  const pairs = ['p', 'q', 'p', 'r'].map((x, at) => ({ x, y: String(at % 2) }));
  const matrix = {
    down: { from: 0.4, to: 0.1, step: -0.1 },
    word: ['a', '', 'a', '1'],
    pair: pairs,
    up: ['1.0', '1.10', '2'],
  };
  const axes = Object.entries(matrix).map(([name, dimension]) => toAxis(name, dimension, false));
  const values = {
    down: ['0.4', '3e-1', '0.10', '9'],
    word: ['a', '', '1.0'],
    'pair.x': ['p', 'q'],
    'pair.y': ['0', '1'],
    up: ['1', '1.0', '1.1', '1.10', '2.0'],
  };
  const isSame = (written, value) => written === value || (written !== '' && String(Number(written)) === value);
  const names = (exclusion, params) =>
    Object.entries(exclusion).every(([name, written]) => written.some((each) => isSame(each, params[name])));
  const all = listed(product(axes));
  for (let round = 0; round < 300; round++) {
    const exclusions = Array.from({ length: 1 + (round % 6) }, () =>
      Object.fromEntries(some(Object.entries(values)).map(([name, each]) => [name, some(each)])),
    );
    const kept = all.filter((params) => !exclusions.some((exclusion) => names(exclusion, params)));
    expect(listed(grid(axes, exclusions)), JSON.stringify(exclusions)).toEqual(kept);
  }
});

it('looks at a few values of a long range for each exclusion, and not at all of them', () => {
  const axis = toAxis('n', { from: 1, to: 10_000_000, step: 1 }, false);
  let looks = 0;
  const at = (index) => {
    looks++;
    return axis.at(index);
  };
  const exclusions = Array.from({ length: 1000 }, (_, index) => ({ n: [String(1 + index * 100)] }));
  const points = grid([{ ...axis, at }], exclusions);
  expect([points.length, points.at(0), points.at(99)]).toEqual([9_999_000, { n: '2' }, { n: '102' }]);
  expect(looks).toBeLessThan(40 * exclusions.length);
});

it('leaves what is excluded out of a sample of more than ten million combinations', () => {
  const axes = [toAxis('n', { from: 1, to: 10_000_000, step: 1 }, true), toAxis('model', ['a', 'b'], true)];
  const { at } = randomPoints({ axes, exclusions: [{ model: ['a'] }] }, 0);
  expect(new Set(listed({ length: 50, at }).map(({ model }) => model))).toEqual(new Set(['b']));
});
