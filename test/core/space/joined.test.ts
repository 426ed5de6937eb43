import { describe, expect, it } from 'vitest';
import { warningsOf } from '../../../src/spec/batch/warnings.ts';
import { parseBatch, readBatch } from '../../../src/spec/read-batch.ts';
import { scratch } from '../../support/scratch.ts';
import { batchOf, HEAD, METRIC, paramsOf, search, valuesOf } from './support.ts';

const KERNELS = 'matrix: [{kernel: linear, c: [1, 10]}, {kernel: rbf, c: 5, gamma: [0.1, 1]}]\n';

describe('a parameter that an item lacks', () => {
  it('is empty, in a list of maps and in rows', () => {
    expect(paramsOf(batchOf('matrix: {loss: [{kind: l2}, {kind: huber, constructor: 2}]}'))).toEqual([
      { 'loss.kind': 'l2', 'loss.constructor': '' },
      { 'loss.kind': 'huber', 'loss.constructor': '2' },
    ]);
    expect(valuesOf(batchOf('rows: [{a: 1}, {b: 2}]'))).toEqual(['1 ', ' 2']);
  });

  it('is refused in numbers that would make a huge table of a small file', () => {
    const rows = Array.from({ length: 200 }, (_, n) => ({ [`key${n}`]: 1 }));
    const remedy = (words) => expect.objectContaining({ remedy: expect.stringContaining(words) });
    expect(() => batchOf({ rows })).toThrow(remedy('lacks more than 100'));
    expect(() => batchOf({ matrix: rows })).toThrow(remedy('100 matrices'));
  });

  it('gets a warning only if it looks like a slip', () => {
    const warnings = (maps) => warningsOf(batchOf(`matrix: {opt: ${maps}}`));
    expect(warnings('[{momentum: 1}, {momentun: 2}]')).toEqual([expect.stringContaining('"opt.momentun"')]);
    expect(warnings('[{beta1: 1, a: 1}, {beta2: 2, b: 1}, {momentum: 1}]')).toEqual([]);
  });
});

describe('joined matrices', () => {
  it('run in turn, crossed with the rows and less the exclusions', () => {
    const batch = batchOf(`${KERNELS}rows: [{set: a}, {set: b}]\nexclude: [{gamma: 1}, {set: b, c: 1}]`);
    expect(valuesOf(batch)).toEqual(['a linear 1 ', 'a linear 10 ', 'a rbf 5 0.1', 'b linear 10 ', 'b rbf 5 0.1']);
    expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
  });

  it('are changed by --set where they have the parameter', () => {
    const batch = parseBatch(HEAD + KERNELS, { set: { gamma: '7', c: '[2]' } });
    expect(valuesOf(batch)).toEqual(['linear 2 ', 'rbf 2 7']);
  });

  it('list a local folder', async () => {
    const folder = scratch({ 'b.yml': `${HEAD}matrix: [{f: {files: ./in}}, {f: none}]`, 'in/a': '', 'in/b': '' });
    expect(valuesOf(await readBatch(`${folder}/b.yml`))).toEqual(['a', 'b', 'none']);
  });

  it('are searched without repeats, or with draws in each if they cannot be counted', () => {
    expect(new Set(valuesOf(batchOf(`${KERNELS}search: {method: random, count: 9}`))).size).toBe(4);
    const matrix = [{ opt: 'adam' }, { opt: 'sgd', momentum: { from: 0.5, to: 1 } }];
    const drawn = paramsOf(batchOf({ matrix, search: { method: 'sobol', count: 64 } }));
    const momenta = (opt) => drawn.filter((each) => each.opt === opt).map(({ momentum }) => momentum);
    expect([...new Set(momenta('adam'))]).toEqual(['']);
    expect(new Set(momenta('sgd').filter((value) => value >= 0.5 && value <= 1)).size).toBe(32);
  });

  it.each([
    [`${KERNELS}search: {method: bayesian, count: 3}\nmetric: {name: m, goal: minimize}`, 'across several matrices'],
    [`${KERNELS}search: {method: random, count: 3}\nmetric: {name: m, goal: minimize, mean_over: c}`, 'draw "c" too'],
    ['matrix: [{a: 1}, {f: {files: "azureml://datastores/d/paths/x"}}]', 'one of several matrices'],
    ['matrix: [{a: 1}, {a: {from: 0, to: 1e9}}]\nsearch: {method: grid, count: 2}', 'the most is 1,000,000'],
    ['matrix: [{a: 1}, {a: {from: 0, to: 0.5}}]', 'cannot run every value of "a"'],
    ['matrix: [{a: 1}, {a.b: 1, a: [{b: 2}]}]', 'given twice'],
    ['matrix: [{a: 1}, {}]', 'cannot be empty'],
    ['matrix: [{a: 1}, null]', 'cannot be "null"'],
  ])('refuse %s', (text, words) => expect(() => batchOf(text)).toThrow(words));
});

describe("a search's first points", () => {
  const matrix = { a: [1, 2, 3], b: ['x', 'y'] };

  it.each(['grid', 'random', 'sobol'])('come first in a %s search, and no point is lost or repeated', (method) => {
    const start = [{ a: 3, b: 'y' }, { a: 1, b: 'x' }, { a: 2 }];
    const values = valuesOf(batchOf({ matrix, search: { method, count: 6, start } }));
    expect(values.slice(0, 3)).toEqual(['3 y', '1 x', expect.stringMatching(/^2 [xy]$/)]);
    expect(values.toSorted()).toEqual(valuesOf(batchOf({ matrix })));
  });

  it('stay as typed, and teach a Bayesian search', () => {
    const settings = { method: 'bayesian', count: 12, initial: 1, start: [{ x: '1e2' }, { x: 0 }, { x: 1000 }] };
    const batch = batchOf({ matrix: { x: { from: 0, to: 1000 } }, search: settings, metric: METRIC });
    const xs = search(batch, ({ x }) => Math.abs(x - 100), { slots: 1 }).map(({ params }) => params.x);
    expect(xs.slice(0, 3)).toEqual(['1e2', '0', '1000']);
    expect(xs.slice(3).filter((x) => Math.abs(x - 100) < 250).length).toBeGreaterThan(4);
  });

  it('are in the first rung of halving', () => {
    const settings = { method: 'halving', resource: 'epochs', max: 3, start: { a: 2, b: 'y' } };
    expect(valuesOf(batchOf({ matrix, search: settings, metric: METRIC }))[0]).toBe('2 y 1');
  });

  it.each([
    [[{ a: 4 }], '"a" is never "4"'],
    [[{ lr: 2 }], '"lr" is never "2"'],
    [[{ c: 1 }], 'No parameter to start from'],
    [[{ a: 1, b: 'y' }], 'excluded'],
    [Array(2).fill({ a: 2, b: 'x', lr: 1 }), 'listed already'],
    [Array(4).fill({ a: 2 }), 'room for 3'],
  ])('refuse %j', (start, words) => {
    const space = { matrix: { ...matrix, lr: { from: 1e-3, to: 1, scale: 'log' } }, exclude: [{ a: 1, b: 'y' }] };
    expect(() => batchOf({ ...space, search: { method: 'random', count: 3, start } })).toThrow(words);
  });
});
