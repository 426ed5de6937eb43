import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { batchFile, project } from '../support/command-line.ts';

describe('bad input exits with 2, says what to do, and stores nothing', () => {
  const files = {
    'good.yml': batchFile('true'),
    'typo.yml': 'job:\n  command: echo\n  environment: azureml:env:1\nconcurency: 3\n',
  };

  it.each([
    ['run typo.yml --local --json', /typo\.yml:4.*concurency.*concurrency/s],
    ['run good.yml', /No Azure ML workspace is named.*--local/s],
    ['run good.yml --local --faults gremlins=1', /gremlins.*Choose from/s],
    ['run good.yml --faults lost=5%', /Add --local/],
    ['run good.yml --local --timeout soon', /as in 90s/],
    ['plan missing.yml', /missing\.yml/],
    ['status nothing', /no batch nothing.*amlherd list/s],
    ['cancel', /missing required argument 'batch'/],
    ['retry @latest --items 5-2', /as in 3,7,10-19/],
    ['update @latest', /--concurrency/],
    ['lst', /Did you mean list/],
  ])('%s', async (line, remedy) => {
    const { amlherd, path } = project(files);
    expect(await amlherd(...line.split(' '))).toEqual({ status: 2, stdout: '', stderr: expect.stringMatching(remedy) });
    expect(existsSync(path('.amlherd'))).toBe(false);
  });
});

it('exits with 3, saying whether the workspace is missing, refuses us or is unreachable', async () => {
  const { start, json, serve, variables } = project({ 'batch.yml': batchFile('true') });
  const server = await serve();
  const right = { ...variables };
  const runWith = (changes) => {
    Object.assign(variables, right, changes);
    return start('run', 'batch.yml').ended;
  };
  const says = (pattern) => ({ status: 3, stdout: '', stderr: expect.stringMatching(pattern) });

  const [missing, refused] = await Promise.all([
    runWith({ AMLHERD_WORKSPACE: 'other' }),
    runWith({ AMLHERD_ARM_TOKEN: 'stale' }),
  ]);
  expect(missing).toEqual(says(/missing/));
  expect(refused).toEqual(says(/credential/));
  expect((await server.kill('SIGINT')).status).toBe(130);
  expect(await runWith({})).toEqual(says(/could not be reached/));
  expect(await json('list')).toEqual([]);
});
