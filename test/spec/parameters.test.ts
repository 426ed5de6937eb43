import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { jobBody } from '../../src/azureml/jobs/job-body.ts';
import { planBatch } from '../../src/batches/intake/plan.ts';
import { countItems, itemAt } from '../../src/core/batch/layout.ts';
import { demandsOf, renderJob } from '../../src/core/job/render.ts';
import { rangeValues } from '../../src/core/space/range.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { bodiesOf, bodyOf, JOB, problemOf } from './support.ts';

const valuesOf = (axis) => {
  const batch = parseBatch(`job: ${JSON.stringify(JOB)}\nmatrix:\n  x: ${axis}`);
  return Array.from({ length: countItems(batch) }, (_, n) => itemAt(batch, n).params.x);
};

/** Runs a body's command as Azure would: inputs put in unquoted, then handed to a shell. */
function run({ command, inputs, environmentVariables }) {
  const script = command.replace(/\$\{\{inputs\.(\w+)\}\}/g, (_, name) => inputs[name].value);
  return execFileSync('sh', ['-c', script], { env: { PATH: process.env.PATH, ...environmentVariables } }).toString();
}

describe('items', () => {
  it('are every combination, with the last parameter changing fastest and the job slowest', () => {
    const batch = parseBatch({ jobs: [JOB, JOB], matrix: { a: [1, 2], b: ['x', 'y', 'z'] } });
    expect(countItems(batch)).toBe(12);
    expect([1, 3, 11].map((n) => itemAt(batch, n))).toEqual([
      { template: 0, params: { a: '1', b: 'y' } },
      { template: 0, params: { a: '2', b: 'x' } },
      { template: 1, params: { a: '2', b: 'z' } },
    ]);
  });

  it('are not stored, even when there are a million', () => {
    const batch = parseBatch({ job: JOB, matrix: { seed: { from: 1, to: 1_000_000 } } });
    expect(JSON.stringify(batch).length).toBeLessThan(1000);
    expect(itemAt(batch, 999_999).params).toEqual({ seed: '1000000' });
    const plan = JSON.parse(JSON.stringify(planBatch(batch, { limit: 2 })));
    expect([plan.total, plan.items.map(({ params }) => params.seed)]).toEqual([1_000_000, ['1', '2']]);
  });

  it.each([
    ['{from: 2, to: 8, step: 2}', '2 4 6 8'],
    ['{from: 1, to: 6, step: 2}', '1 3 5'],
    ['{from: -0.3, to: 0.3, step: 0.1}', '-0.3 -0.2 -0.1 0 0.1 0.2 0.3'],
    ['{from: 3, to: 1, step: -1}', '3 2 1'],
    ['{from: 0, to: 1, count: 5}', '0 0.25 0.5 0.75 1'],
    ['{from: 1e-4, to: 1e-1, count: 4, scale: log}', '0.0001 0.001 0.01 0.1'],
    ['{from: 1, to: 1000, step: 10, scale: log}', '1 10 100 1000'],
    ['{from: 1, to: 3, count: 10, integer: true}', '1 2 3'],
    ['{from: 1, to: 8, count: 10, scale: log, integer: true}', '1 2 3 4 5 6 8'],
    ['{from: 0, to: 0, count: 3}', '0'],
    ['7', '7'],
  ])('come from %s without noise or repeats', (axis, values) => {
    expect(valuesOf(axis).join(' ')).toBe(values);
  });

  it('of an integer range are its points, rounded, each once', () => {
    const listed = (range) => Array.from({ length: rangeValues(range).length }, (_, n) => rangeValues(range).at(n));
    const halfToEven = (value) => Math.round(value) - (value % 2 === 0.5 ? 1 : 0);
    const end = fc.integer({ min: 1, max: 200 });
    const range = fc.record({ from: end, to: end, count: end, scale: fc.constantFrom('linear', 'log') });
    const property = fc.property(range, (points) => {
      const rounded = listed(points).map((value) => String(halfToEven(Number(value))));
      expect(listed({ ...points, integer: true })).toEqual([...new Set(rounded)]);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('a value', () => {
  it('reaches the command as typed, whatever YAML would make of it', () => {
    const typed = ['1e-3', '1.0', '1.10', '010', 'no', '695e0514', '12:30', '0x1F', 'null', 'True', '1_000'];
    const job = JSON.stringify({ ...JOB, command: 'echo ${{inputs.x}}' });
    const batch = parseBatch(`job: ${job}\nmatrix:\n  x: [${typed.join(', ')}]`);
    expect(bodiesOf(batch).map(run)).toEqual(typed.map((value) => `${value}\n`));
  });

  it('stays as typed in JSON too', () => {
    const batch = parseBatch(`{"job": ${JSON.stringify(JOB)}, "matrix": {"x": [1.10, 1E5, 12345678901234567890]}}`);
    expect(batch.matrix).toEqual({ x: ['1.10', '1E5', '12345678901234567890'] });
  });

  it("of a job's own input goes out as az ml sends it", () => {
    const inputs = '{a: 1.10, b: yes, c: 010, d: 1e-3, e: 0.00001, f: "", g: "1.10", h: 12:30, i: {value: 2.0}}';
    const body = bodyOf(`command: a\nenvironment: azureml:e:1\ninputs: ${inputs}`);
    const values = Object.values(body.inputs).map(({ value }) => value);
    expect(values).toEqual(['1.1', 'True', '8', '1e-3', '1e-05', '', '1.10', '750', '2.0']);
  });

  const AWKWARD = ['two  words', `it's "so"`, '$(echo ran) `echo ran` $HOME', 'a;b|c>d &', 'one\ntwo', '', '*', '-'];
  it.each([
    'printf [%s] X',
    'printf [%s] "X"',
    "printf [%s] 'X'",
    `: "it's" \\" '"' # isn't\nprintf [%s] X`,
    'printf %s "$(printf [%s] X)"',
    'printf %s "`printf [%s] X`"',
    'cat <<END | head -c -1\n[X]\nEND\n',
    "cat >/dev/null <<'END'\nit's\nEND\nprintf [%s] X",
  ])('is one argument and never syntax in %j', (command) => {
    const x = [...AWKWARD, '\\', '$&', '${{inputs.x}}', 'plain'];
    for (const placeholder of ['${{inputs.x}}', '${{ params.x }}', '${{inputs.carrier}}']) {
      const job = { ...JOB, command: command.replace('X', () => placeholder), inputs: { carrier: '${{params.x}}' } };
      expect(bodiesOf(parseBatch({ job, matrix: { x } })).map(run)).toEqual(x.map((value) => `[${value}]`));
    }
  });

  it('is refused where no variable would expand', async () => {
    const job = { ...JOB, command: "python <<'END'\nprint(${{inputs.x}})\nEND" };
    expect(await problemOf(() => parseBatch({ job, matrix: { x: ['a b'] } }))).toMatchObject({ code: 'unsafe_value' });
  });

  it('becomes an input and a variable, under a dotted name too', () => {
    const job = { ...JOB, command: 'echo ${{inputs.model.lr}} ${{inputs.constructor}} $PARAM_MODEL_LR $AMLHERD_ITEM' };
    const bodies = bodiesOf(parseBatch({ job, matrix: { 'model.lr': [1, 2], constructor: ['c'] } }));
    expect(bodies.map(run)).toEqual(['1 c 1 0\n', '2 c 2 1\n']);
    expect(Object.keys(bodies[0].inputs)).toEqual(['model_lr', 'constructor']);
  });

  it('fills any field, and the path of a data input of its name', () => {
    const job = {
      ...JOB,
      compute: 'azureml:gpu-${{params.n}}',
      resources: { instance_count: '${{params.n}}' },
      limits: { timeout: '${{params.n}}h' },
      inputs: { table: { type: 'uri_file' } },
    };
    expect(bodyOf({ job, matrix: { n: [4], table: ['azureml:t:2'] } })).toMatchObject({
      computeId: 'WS/computes/gpu-4',
      resources: { instanceCount: 4 },
      limits: { timeout: 'PT4H' },
      inputs: { table: { jobInputType: 'uri_file', uri: 'WS/data/t/versions/2' } },
    });
  });
});

describe('a later attempt', () => {
  const outputs = { state: null, named: { path: 'azureml://datastores/d/paths/${{name}}/' }, other: null };
  const [template] = parseBatch({
    job: { ...JOB, command: 'train ${{params.size}}', compute: 'cpu', outputs, tags: { team: 'a' } },
    matrix: { size: [64] },
  }).jobs;

  it("runs with a rule's changes, and leaves the template alone", () => {
    const overrides = { compute: 'azureml:gpu', tier: 'spot', timeout: '90m', params: { size: '32' } };
    const job = renderJob(template, { size: '64' }, overrides);
    expect(job).toMatchObject({ command: 'train 32', queue_settings: { job_tier: 'spot' } });
    expect(demandsOf(job)).toEqual({ timeoutMs: 5_400_000, nodes: 1, compute: 'gpu' });
    expect(demandsOf(template)).toEqual({ nodes: 1, compute: 'cpu' });
  });

  it("finds its item's checkpoint at the same path", () => {
    const context = { workspacePath: 'WS', references: {}, batch: { id: 'b-1', name: 'b' }, params: {} };
    const body = (item, attempt) =>
      jobBody(template, {
        ...context,
        name: `j${attempt}`,
        item,
        attempt,
        tags: { ours: '' },
        checkpoint: ['state', 'named'],
      });
    expect(body(7, 2).outputs).toEqual(body(7, 1).outputs);
    expect(Object.values(body(7, 2).outputs).map(({ uri }) => uri)).toEqual([
      'azureml://datastores/workspaceblobstore/paths/amlherd/b-1/7/state/',
      'azureml://datastores/d/paths/b-1/7/',
      undefined,
    ]);
    expect(body(8, 2)).toMatchObject({ experimentName: 'b', displayName: 'j2', tags: { team: 'a', ours: '' } });
  });
});
