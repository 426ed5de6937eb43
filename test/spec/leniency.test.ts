import { describe, expect, it } from 'vitest';
import { readProject } from '../../src/settings/project.ts';
import { warningsOf } from '../../src/spec/batch/warnings.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { readMessage } from '../../src/spec/requests.ts';
import { scratch } from '../support/scratch.ts';
import { bodiesOf, problemOf, readFiles } from './support.ts';

const PROGRAM = 'command: train\nenvironment: azureml:torch:2\n';

async function read(text, others = {}, options = {}) {
  const warnings = [];
  const onWarning = (line) => warnings.push(line.replace(/^\S*[/\\]/, ''));
  const batch = await readFiles(text, others, { onWarning, ...options });
  return { batch, job: batch.jobs[0], warnings: [...warnings, ...warningsOf(batch)] };
}

describe('a repeated key', () => {
  const JOB = `${PROGRAM}description: old\ndescription: new\n`;

  it.each([
    [JOB, 'batch.yml:4:1'],
    ['job: job.yml', 'job.yml:4:1'],
    [`job:\n${JOB.replace(/^(?=.)/gm, '  ')}`, 'batch.yml:5:3'],
  ])('of a job has its last value, with a warning: %j', async (text, place) => {
    const { job, warnings } = await read(text, { 'job.yml': JOB });
    expect([job.description, warnings]).toEqual(['new', [expect.stringContaining(`${place}: The key "description"`)]]);
  });

  it('of a job is taken in a message too', () => {
    expect(readMessage(`batch:\n${JOB.replace(/^(?=.)/gm, '  ')}`).batch.jobs[0].description).toBe('new');
  });

  it.each([
    `${PROGRAM}concurrency: 1\nconcurrency: 2`,
    `${PROGRAM}matrix: {a: [1], a: [2]}`,
    `${PROGRAM}datasets: [a]\ndatasets: [b]`,
    `${PROGRAM}matrix: matrix.yml`,
    'job: job.yml\njob: job.yml',
    'name: a\nname: b\njob: job.yml',
  ])('of ours is refused: %j', async (text) => {
    const others = { 'job.yml': PROGRAM, 'matrix.yml': 'a: [1]\na: [2]' };
    expect((await problemOf(() => read(text, others))).message).toContain('appears twice');
  });
});

describe('a pipeline', () => {
  const pipeline = (step) => `type: pipeline\njobs:\n  fit:\n    component: ./fit.yml\n    ${step}`;

  it.each([
    ['when: nightly', '', /^batch.yml:5:5: "when" has no effect in a step/],
    ['environment: azureml:other:1', '', /"environment" has no effect.*Change the component/],
    ['code: ./gone', '', /"code" has no effect/],
    ['limit: {timeout: 5}', '', /Did you mean "limits"/],
    ['', 'owner: vision', /^fit.yml:3:1: "owner" has no effect in a component/],
  ])('sends the same with %j in a step or %j in its component, and warns', async (step, component, words) => {
    const { batch, warnings } = await read(pipeline(step), { 'fit.yml': PROGRAM + component });
    expect(warnings).toEqual([expect.stringMatching(words)]);
    expect(batch).toEqual((await read(pipeline(''), { 'fit.yml': PROGRAM })).batch);
  });

  it("takes a component's count of -1, and its binding of resources to an input that it lacks", async () => {
    const inner =
      'type: pipeline\njobs: {a: {component: ./a.yml, resources: {instance_type: "${{parent.inputs.size}}"}}}';
    const others = { 'fit.yml': inner, 'a.yml': `${PROGRAM}resources: {instance_count: -1}` };
    const { warnings } = await read(pipeline('type: pipeline'), others);
    expect(warnings).toEqual([expect.stringContaining('no input "size"'), expect.stringContaining('-1')]);
  });

  it.each([`${PROGRAM}owner: me`, 'type: pipeline\njobs: {a: {command: x, environment: "azureml:e:1", owner: me}}'])(
    'still refuses an unknown key elsewhere: %j',
    async (text) => expect((await problemOf(() => read(text))).code).toBe('unknown_key'),
  );
});

it('takes compute: local only for a run on this machine', async () => {
  const text = `${PROGRAM}compute: local`;
  const { batch } = await read(text, {}, { local: true, defaults: { compute: 'gpu' } });
  expect(bodiesOf(batch)[0].computeId).toBeUndefined();
  for (const refused of [() => read(text), () => parseBatch(text)]) {
    expect((await problemOf(refused)).remedy).toContain('--local');
  }
});

it("takes a cluster's empty optional field as left out, and refuses an empty one that is needed", async () => {
  const cluster = (runtime) =>
    JSON.stringify({
      kind: 'distributed',
      spec: {
        cluster: { kind: 'dask', spec: { image: 'dask:1', main: {} } },
        runtime: { type: 'git', spec: { uri: 'https://example.org/r.git', entryPoint: 'a.py', ...runtime } },
      },
    });
  const { batch, job, warnings } = await read(cluster({ branch: '' }));
  expect([job.spec.runtime.spec.branch, warnings]).toEqual([undefined, [expect.stringContaining('branch: ""')]]);
  expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
  expect((await problemOf(() => read(cluster({ entryPoint: '' })))).message).toContain('entryPoint');
});

describe("kedro's ${oc.env:NAME}", () => {
  const settingsOf = (value, variables, file = 'conf/base/azureml.yml') => {
    const text = file.startsWith('conf') ? `azure:\n  experiment_name: ${value}` : `experiment: ${value}`;
    return readProject({}, variables, scratch({ [file]: text }));
  };

  it.each([
    ['${oc.env:TEAM}', 'vision'],
    ['nightly-${oc.env:TEAM,none}', 'nightly-vision'],
    ["${oc.env:UNIT, 'core'}", 'core'],
    ['${oc.env:UNIT,${oc.env:TEAM}}', 'vision'],
    ['${oc.env:UNIT,null}', undefined],
  ])('in %s gives %s', async (value, experiment) => {
    expect((await settingsOf(value, { TEAM: 'vision' })).values.experiment).toBe(experiment);
  });

  it('names a variable that is not set, unless the setting is overridden', async () => {
    expect((await problemOf(() => settingsOf('${oc.env:UNIT}', {}))).message).toContain('UNIT, which is not set');
    expect((await settingsOf('${oc.env:UNIT}', { AMLHERD_EXPERIMENT: 'a' })).values.experiment).toBe('a');
  });

  it('is filled in nowhere else, so the service never reads its own variables', async () => {
    expect((await problemOf(() => settingsOf('${oc.env:A}', { A: 'a' }, 'amlherd.settings.yml'))).code).toBe(
      'bad_setting',
    );
    expect(parseBatch(`${PROGRAM}description: \${oc.env:PATH}`).jobs[0].description).toBe('${oc.env:PATH}');
  });
});
