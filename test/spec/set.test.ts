import { describe, expect, it } from 'vitest';
import { nearest } from '../../src/spec/document/suggest.ts';
import { parseBatch, readBatch } from '../../src/spec/read-batch.ts';
import { readMessage } from '../../src/spec/requests.ts';
import { bodiesOf, JOB, problemOf } from './support.ts';

const job = { ...JOB, inputs: { mode: 'fast', data: { type: 'uri_file', path: 'azureml:d:1' } } };
const bodyWith = (set) => bodiesOf(parseBatch({ job }, { set }))[0];

describe('a value that is set', () => {
  const SCALARS = ['true', 'NO', '007', '1.10', '12:30', 'null', '~', '0x1F', '1_000'];
  const NO_COLLECTIONS = ['[draft] notes.txt', '[a', '{{name}}', '[*.csv]', '{a}{b}'];

  it.each([...SCALARS, ...NO_COLLECTIONS, '{"layers": [1,2]}', '{value: 3}'])('is the input %s as typed', (text) => {
    for (const key of ['mode', 'inputs.mode', 'job.inputs.mode', 'inputs.mode.default']) {
      expect(bodyWith({ [key]: text }).inputs.mode.value, key).toBe(text);
    }
  });

  it.each([...SCALARS, ...NO_COLLECTIONS, '["a","b"]', '{"path": 1}'])('is the variable or tag %s as typed', (text) => {
    const body = bodyWith({ 'environment_variables.V': text, 'tags.a.b': text });
    expect([body.environmentVariables.V, body.tags['a.b']]).toEqual([text, text]);
  });

  it('is text wherever only text will do', () => {
    const set = { description: '[weekly]', display_name: '{x}', command: '[ -d out ]', 'inputs.mode': '[1,2]' };
    expect(bodyWith(set)).toMatchObject({
      description: '[weekly]',
      displayName: '{x}',
      command: '[ -d out ]',
      inputs: { mode: { value: '[1,2]' } },
    });
    const metric = { name: 'loss', goal: 'minimize' };
    const rules = [{ when: { message: 'a' } }];
    const batch = parseBatch({ job, metric, retry: { rules } }, { set: { 'retry.rules.0.when.message': '[Ee]' } });
    expect(batch.retry.rules[0].when.message).toBe('[Ee]');
  });

  it("is a step's input or variable as typed", () => {
    const set = { 'jobs.train.inputs.flag': 'yes', 'jobs.train.environment_variables.V': '[1]' };
    const [pipeline] = parseBatch({ job: { type: 'pipeline', jobs: { train: JOB } } }, { set }).jobs;
    expect(pipeline.jobs.train).toMatchObject({ inputs: { flag: 'yes' }, environment_variables: { V: '[1]' } });
  });

  it('is a data input if it is a map with a type or a path', () => {
    const { inputs } = bodyWith({
      'inputs.mode': '{path: "azureml:m:1"}',
      data: '{type: mltable, path: "azureml:d:2"}',
    });
    expect(inputs).toMatchObject({
      mode: { uri: 'WS/data/m/versions/1' },
      data: { jobInputType: 'mltable', uri: 'WS/data/d/versions/2' },
    });
  });

  it('stays a list or a map where one is taken', async () => {
    const set = { mode: '[a, b]', 'resources.docker_args': '[--rm]', environment: '{image: python}', tags: '{a: b}' };
    expect(parseBatch({ job }, { set })).toMatchObject({
      matrix: { mode: ['a', 'b'] },
      jobs: [{ resources: { docker_args: ['--rm'] }, environment: { image: 'python' }, tags: { a: 'b' } }],
    });
    const { remedy } = await problemOf(() => bodyWith({ environment: '{imgae: python}' }));
    expect(remedy).toBe('Did you mean "image"?');
  });

  it('is the same in a message that names a template', () => {
    const sent = '{"mode": 1.10, "inputs.on": true, "inputs.name": "[b] c", "environment_variables.V": ["a"]}';
    const { batch } = readMessage(`{"template": "t", "set": ${sent}}`);
    expect(bodyWith(batch.set)).toMatchObject({
      inputs: { mode: { value: '1.10' }, on: { value: 'true' }, name: { value: '[b] c' } },
      environmentVariables: { V: '["a"]' },
    });
  });
});

describe('a suggestion', () => {
  it.each([
    ['include', 'exclude'],
    ['min_instance_count', 'max_instance_count'],
    ['output_data', 'input_data'],
    ['no_fail_fast', 'fail_fast'],
    ['disallow_empty', 'allow_empty'],
    ['deterministic', 'nondeterministic'],
  ])('for %s is never %s', (typed, opposite) => {
    expect([nearest(typed, [opposite]), nearest(opposite, [typed])]).toEqual([undefined, undefined]);
  });

  it.each([
    ['exlude', 'exclude'],
    ['node', 'mode'],
    ['nods', 'nodes'],
    ['dislpay_name', 'display_name'],
    ['maximise', 'maximize'],
  ])('for %s is still %s', (typed, meant) => {
    expect(nearest(typed, ['minimize', meant])).toBe(meant);
  });

  it('for the key "include" lists the keys', async () => {
    expect((await problemOf(() => parseBatch({ job, include: [] }))).remedy).toMatch(/^Use one of/);
  });
});

describe('a setting that may be a slip', () => {
  async function warningsFor(set) {
    const warnings = [];
    await readBatch({ job, matrix: { lr: [1] } }, { set, onWarning: (line) => warnings.push(line) });
    return warnings;
  }

  it.each([
    ['lr', '[0.1,0.2', 'no valid list'],
    ['matrix.lr', '{from: 1, to: 3', 'no valid list'],
    ['mode', '[a,,b]', 'no valid list'],
    ['inputs.lr', '5', '--set lr=VALUE'],
    ['inputs.data', 'azureml:d:2', '--set inputs.data.path=PATH'],
  ])('is warned of: %s=%s', async (key, text, advice) => {
    expect(await warningsFor({ [key]: text })).toEqual([expect.stringContaining(advice)]);
  });

  it('is told from one that is plain', async () => {
    const set = { lr: '[1, 2]', mode: '[draft] a.txt', 'inputs.mode': '[a,b', data: 'azureml:d:2', description: '[a,' };
    expect(await warningsFor(set)).toEqual([]);
  });
});
