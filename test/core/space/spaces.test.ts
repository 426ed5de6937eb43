import { describe, expect, it } from 'vitest';
import { putBlob, within } from '../../../src/azureml/storage/blob-upload.ts';
import { openDatastore } from '../../../src/azureml/storage/datastore.ts';
import { planBatch } from '../../../src/batches/intake/plan.ts';
import { countItems, itemAt } from '../../../src/core/batch/layout.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { bodiesOf, problemOf, readFiles } from '../../spec/support.ts';
import { JOB, world } from '../../support/world.ts';
import { batchOf, HEAD, paramsOf, valuesOf } from './support.ts';

describe('a grid', () => {
  it('crosses its rows with the matrix, and keeps the entries of a map together', () => {
    const batch = batchOf(
      'rows: [{data: a, v: 1.10}, {v: 007, data: b}]\nmatrix:\n  net: [{kind: cnn, size: 1}, {kind: vit, size: 2}]',
    );
    expect(valuesOf(batch)).toEqual(['a 1.10 cnn 1', 'a 1.10 vit 2', 'b 007 cnn 1', 'b 007 vit 2']);
    expect(bodiesOf(batch)[1].environmentVariables).toMatchObject({ PARAM_NET_KIND: 'vit', PARAM_NET_SIZE: '2' });
  });

  it('leaves out what is excluded, and numbers the rest without gaps', () => {
    const matrix = 'matrix: {lr: {from: 1e-3, to: 1e-1, count: 3, scale: log}, v: [1.1, 1.10, 2]}\n';
    expect(valuesOf(batchOf(`${matrix}exclude: [{lr: 1e-3}, {lr: 0.1, v: [1.1, 2]}]`))).toEqual([
      '0.01 1.1',
      '0.01 1.10',
      '0.01 2',
      '0.1 1.10',
    ]);
  });

  it('finds its last item among a million with exclusions', () => {
    const batch = batchOf('matrix: {a: {from: 1, to: 1001}, b: {from: 1, to: 1000}}\nexclude: {a: 7}');
    expect([countItems(batch), itemAt(batch, 999_999).params]).toEqual([1_000_000, { a: '1001', b: '1000' }]);
  });
});

it('settles every kind of space to itself', () => {
  const batch = batchOf(`
rows: [{a: "x,\\n\\"y"}, {a: ""}]
matrix:
  b: [{c: 1}, {c: 2}]
  d: {type: choice, values: [1e-3, no]}
  e: {type: qlognormal, mu: 1, sigma: 1, q: 2}
  f: {from: 1e-4, to: 1, scale: log}
  g: {files: "azureml://datastores/data/paths/in", pattern: "*.csv"}
exclude: {d: no, b.c: 2}
search: {method: halving, resource: epochs, max: 9}
metric: {name: loss, goal: minimize}`);
  expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
});

it.each([
  ['matrix: {x: {from: 0.1, to: 1}}', 'A grid cannot run every value of "x"'],
  ['matrix: {x: {type: uniform, min_value: 0, max_value: 1}}', 'add search:'],
  ['matrix: {x: {type: unifrom, min_value: 0, max_value: 1}}', 'uniform'],
  ['matrix: {x: {type: uniform, min_value: 1, max_value: 1}}', 'min_value below max_value'],
  ['matrix: {x: {type: loguniform, min_value: 1, max_value: 1000}}', 'exponents'],
  ['matrix: {x: [{}, {}]}', 'one at least has a key'],
  ['matrix: {x: {files: "https://example.com/data"}}', 'cannot be listed'],
  ['matrix: {x: {files: ./data}}', 'names a local file'],
  ['matrix: params.json', 'names a local file'],
  ['rows: /etc/passwd', 'names a local file'],
  ['rows: {file: rows.csv}', 'names a local file'],
  ['rows: []', 'There are no rows'],
  ['rows: {columns: [a, b], lines: \'["1"]\'}', 'one text for each column'],
  ['rows: {columns: [__proto__], lines: \'["1"]\'}', 'cannot name a parameter'],
  ['rows: [{x: 1}]\nmatrix: {x: [1]}', 'given twice'],
  ['matrix: {depth: [1, 2]}\nexclude: {depht: 1}', 'Did you mean "depth"?'],
  ['matrix: {x: [a, b]}\nexclude: {x: c}', '"x" is never "c"'],
  ['matrix: {x: [a, b]}\nexclude: {x: [a, b]}', 'Every item is excluded'],
  ['matrix: {x: [1]}\nsearch: random', '"count" is missing'],
  ['matrix: {x: [1]}\nsearch: {method: baysian, count: 5}', 'bayesian'],
  ['matrix: {x: [1]}\nsearch: {method: random, count: 5, sede: 1}', 'Did you mean "seed"?'],
  ['matrix: {x: [1]}\nsearch: {method: bayesian, count: 5}', 'needs a metric'],
  ['matrix: {x: [1]}\nsearch: {method: halving, resource: x, max: 9}', 'given twice'],
  ['search: {method: random, count: 5}', 'nothing to search'],
])('refuses %j', async (text, words) => {
  const { message, remedy, place } = await problemOf(() => batchOf(text));
  expect(`${message} ${remedy}`).toContain(words);
  expect(place).toMatch(/^line \d/);
});

describe('files', () => {
  const FILES = { 'in/b.csv': '', 'in/sub/a b.csv': '', 'in/c.txt': '', 'in/.hidden.csv': '' };

  it.each([
    ['', ['b.csv', 'c.txt', 'sub/a b.csv']],
    [', pattern: "*.csv"', ['b.csv', 'sub/a b.csv']],
    [', pattern: ["*.csv", "!b.csv"]', ['sub/a b.csv']],
    [', regex: "[bc]"', ['b.csv', 'c.txt']],
  ])('of a local folder%s are the values', async (filter, files) => {
    expect(valuesOf(await readFiles(`${HEAD}matrix: {file: {files: in${filter}}}`, FILES))).toEqual(files);
  });

  it.each([
    ['{files: in, pattern: "*.CSV"}', 'matches'],
    ['{files: out}', 'cannot be listed'],
  ])('that are not there are refused: %s', async (files, words) => {
    const problem = await problemOf(() => readFiles(`${HEAD}matrix:\n  file: ${files}`, FILES));
    expect(problem).toMatchObject({ place: 'batch.yml:3:3', message: expect.stringContaining(words) });
  });

  const files = 'azureml://datastores/scans/paths/in';
  const onDatastore = { job: JOB, matrix: { file: { files, pattern: '*.csv' }, n: [1, 2] }, retry: 1 };

  async function store({ clock, services }, names) {
    const { connection } = await services.connect();
    const container = await clock.run(openDatastore(connection, 'scans'));
    for (const name of names) await clock.run(putBlob(connection, within(container, name), Buffer.from('x')));
  }

  it('of a datastore are planned with a stand-in', () => {
    expect(planBatch(parseBatch(onDatastore))).toMatchObject({ total: 2, unlisted: [files] });
  });

  it('of a datastore are listed once, so a retry runs the same items', async () => {
    const app = world();
    await store(app, ['in/a&b.csv', 'in/z/c.csv', 'in/d.txt', 'inner/e.csv']);
    const { id, items } = await app.run(onDatastore);
    expect(items.map(({ params }) => `${params.file} ${params.n}`)).toEqual([
      'a&b.csv 1',
      'a&b.csv 2',
      'z/c.csv 1',
      'z/c.csv 2',
    ]);

    await store(app, ['in/0.csv']);
    await app.clock.run(app.herd.retry(id, { items: [0], set: { 'job.command': 'python again.py' } }));
    expect(await app.finish(id)).toMatchObject({ state: 'succeeded', attempts: 5, counts: { total: 4 } });
    expect((await app.results(id))[0].params.file).toBe('a&b.csv');
  });

  it('of a datastore fail the batch when there are none', async () => {
    const summary = await world().run(onDatastore);
    expect(summary).toMatchObject({ state: 'failed', attempts: 0 });
    expect(JSON.stringify(summary)).toContain('No file under');
  });
});

describe("Batch AI's parameters", () => {
  const read = (params, more = '') =>
    readFiles(`${HEAD}matrix: params.json\n${more}`, { 'params.json': JSON.stringify({ params }, null, 1) });
  const number = (dataType, scale, start, end, spacing) => ({
    paramType: 'NumParam',
    parameterName: 'X',
    dataType,
    scale,
    start,
    end,
    ...spacing,
  });

  it.each([
    [number('INTEGER', 'LINEAR', 0, 10, { numValues: 5 }), '0 2 5 8 10'],
    [number('INTEGER', 'LINEAR', 1, 10, { step: 4, numValues: 2 }), '1 5 9'],
    [number('REAL', 'LOG', 0.001, 10, { numValues: 5 }), '0.001 0.01 0.1 1 10'],
    [number('REAL', 'LINEAR', 2, 3, { numValues: 1 }), '2'],
    [number('REAL', 'LINEAR', 0.0001, 0.0005, { step: 0.0001 }), '0.0001 0.0002 0.0003 0.0004 0.0005'],
    [number('REAL', 'LINEAR', 0.1, 0.3, { step: 0.1 }), '0.1 0.2 0.3'],
    [number('INTEGER', 'LOG', 1, 4, { numValues: 6 }), '1 2 3 4'],
  ])('%j are %s', async (param, values) => {
    expect(valuesOf(await read([param])).join(' ')).toBe(values);
  });

  it('are crossed in order, and one name never corrupts another', async () => {
    const batch = await read([
      { paramType: 'DiscreteParam', parameterName: 'LR', values: [0.1, 'a'] },
      { paramType: 'DictParam', parameterName: 'LR_DECAY', values: [{ k: 1 }, { k: 2 }] },
    ]);
    expect(valuesOf(batch)).toEqual(['0.1 1', '0.1 2', 'a 1', 'a 2']);
    expect(bodiesOf(batch)[2].environmentVariables).toMatchObject({
      PARAM_LR: 'a',
      PARAM_LR_DECAY_K: '1',
      PARAM_LR_DECAY__k: '1',
    });
  });

  it("take a container's files from the datastore of that name", async () => {
    const { matrix } = await read([{ paramType: 'FileParam', parameterName: 'F', container: 'raw-scans' }]);
    expect(matrix.F).toEqual({ files: 'azureml://datastores/raw_scans/paths/' });
  });

  it('stay whole in a random search, whatever their spacing', async () => {
    const batch = await read(
      [number('INTEGER', 'LOG', 1, 1000, { numValues: 2 })],
      'search: {method: random, count: 50}',
    );
    const values = paramsOf(batch).map(({ X }) => X);
    expect(values.filter((value) => /^\d+$/.test(value))).toHaveLength(50);
    expect(new Set(values).size).toBeGreaterThan(20);
  });

  it('are refused where they would make a grid of nothing', async () => {
    const problem = await problemOf(() => read([number('REAL', 'LINEAR', 0, 1)]));
    expect(problem.place).toMatch(/^params.json:3/);
  });

  it('name a datastore for their files, and drop the account key', async () => {
    const param = {
      paramType: 'FileParam',
      parameterName: 'F',
      storageAccountKey: 'SECRET',
      directory: 'in',
      filterStr: 'a.+',
    };
    expect((await problemOf(() => read([param]))).remedy).toContain('Add "datastore"');
    expect((await read([{ ...param, datastore: 'scans' }])).matrix).toEqual({
      F: { files: 'azureml://datastores/scans/paths/in', regex: 'a.+' },
    });
  });
});
