import { describe, expect, it } from 'vitest';
import { sobolPoint } from '../../../src/core/space/sobol.ts';
import { batchOf, METRIC, paramsOf, valuesOf } from './support.ts';

const DRAWS = 4000;
const sample = (x, method = 'random') =>
  paramsOf(batchOf({ matrix: { x, y: { from: 0, to: 1 } }, search: { method, count: DRAWS, seed: 7 } })).map(
    ({ x }) => x,
  );

const span = { min_value: -2, max_value: 3 };
const bell = { mu: 1, sigma: 2 };

// Each pair is a value, and the share of draws that should lie below it.
describe.each(['random', 'sobol'])('%s draws', (method) => {
  it.each([
    [{ type: 'choice', values: [1, 5, 9, 2] }, [1.5, 0.25], [6, 0.75]],
    [{ type: 'randint', upper: 5 }, [0.5, 0.2], [3.5, 0.8], [4.5, 1]],
    [{ type: 'uniform', ...span }, [-2, 0], [0, 0.4], [3, 1]],
    [{ type: 'loguniform', ...span }, [Math.exp(-2), 0], [1, 0.4], [Math.exp(2), 0.8]],
    [{ type: 'quniform', ...span, q: 1 }, [-1.5, 0.1], [0.1, 0.5], [2.9, 0.9]],
    [{ type: 'qloguniform', ...span, q: 2 }, [0.1, 0.4], [2.1, (2 + Math.log(3)) / 5]],
    [{ type: 'normal', ...bell }, [-3, 0.0228], [1, 0.5], [3, 0.8413]],
    [{ type: 'lognormal', ...bell }, [Math.exp(-1), 0.1587], [Math.exp(5), 0.9772]],
    [{ type: 'qnormal', ...bell, q: 2 }, [0.1, 0.5], [2.1, 0.8413]],
    [{ type: 'qlognormal', ...bell, q: 2 }, [0.1, 0.3085]],
    [{ from: 1e-4, to: 1, scale: 'log' }, [1e-4, 0], [1e-3, 0.25], [1, 1]],
    [{ from: 1, to: 4, integer: true }, [1.1, 0.25], [3.9, 0.75], [4.1, 1]],
    [{ from: 1, to: 7, integer: true, scale: 'log' }, [1.1, 1 / 3], [3.9, 2 / 3], [7.1, 1]],
  ])('follow %j', (x, ...points) => {
    const values = sample(x, method).map(Number);
    for (const [value, share] of points) {
      const deviation = Math.sqrt((share * (1 - share)) / DRAWS);
      expect(Math.abs(values.filter((each) => each < value).length / DRAWS - share)).toBeLessThanOrEqual(4 * deviation);
    }
  });

  it('are the same for a seed, other for another, and kept when the count grows', () => {
    const draws = (count, seed) =>
      valuesOf(batchOf({ matrix: { x: { from: 0, to: 1 } }, search: { method, count, seed } }));
    expect(draws(20, 1).slice(0, 10)).toEqual(draws(10, 1));
    expect(new Set([...draws(20, 1), ...draws(20, 2)]).size).toBe(40);
  });

  it('never repeat a point of a small space, nor take an excluded one', () => {
    const matrix = { a: { from: 1, to: 7, step: 1 }, b: ['x', 'y', 'z'] };
    const drawn = valuesOf(batchOf({ matrix, exclude: { a: 2, b: 'y' }, search: { method, count: 50 } }));
    const all = valuesOf(batchOf({ matrix, exclude: { a: 2, b: 'y' } }));
    expect(drawn).not.toEqual(all);
    expect(drawn.toSorted()).toEqual(all);
  });

  it('run each point on every fold', () => {
    const matrix = { fold: [0, 1], x: { from: 0, to: 1 }, kind: ['a', 'b'] };
    const settings = { matrix, exclude: { kind: 'a' }, metric: { ...METRIC, mean_over: ['fold'] } };
    const params = paramsOf(batchOf({ ...settings, search: { method, count: 10 } }));
    expect(params.map(({ kind, fold }) => kind + fold).join('')).toBe('b0b1'.repeat(10));
    expect(new Set(params.map(({ x }) => x)).size).toBe(10);
  });
});

it('writes multiples of q without float noise', () => {
  expect(new Set(sample({ type: 'quniform', min_value: -0.1, max_value: 0.3, q: 0.1 }))).toEqual(
    new Set(['-0.1', '0', '0.1', '0.2', '0.3']),
  );
});

describe('the Sobol sequence', () => {
  it("starts with Joe and Kuo's points", () => {
    const sixteenths = Array.from({ length: 10 }, (_, n) =>
      sobolPoint(n, [0, 0, 0])
        .map((x) => x * 16)
        .join(' '),
    );
    expect(sixteenths.join(', ')).toBe(
      '0 0 0, 8 8 8, 12 4 4, 4 12 12, 6 6 10, 14 14 2, 10 2 14, 2 10 6, 3 5 15, 11 13 7',
    );
  });

  it("has SciPy's point 1000 in all its dimensions", () => {
    expect(
      sobolPoint(1000, Array(21).fill(0))
        .map((x) => x * 1024)
        .join(' '),
    ).toBe('225 99 531 693 287 929 47 921 513 71 87 261 165 393 147 379 737 353 1015 743 535');
  });

  it('puts one of 64 points in each cell of an 8 by 8 board, under any seed', () => {
    const side = { from: 0, to: 8 };
    const params = paramsOf(batchOf({ matrix: { x: side, y: side }, search: { method: 'sobol', count: 64, seed: 5 } }));
    expect(new Set(params.map(({ x, y }) => Math.floor(x) * 8 + Math.floor(y))).size).toBe(64);
  });
});
