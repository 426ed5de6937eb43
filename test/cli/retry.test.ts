import { expect, it } from 'vitest';
import { project } from '../support/command-line.ts';

it('warns that a plain retry runs the old code, and takes new code and a corrected row from the file', async () => {
  const job = { code: 'src', command: 'sh check.sh', environment: 'azureml:env:1' };
  const { amlherd, json, write } = project({
    'batch.yml': JSON.stringify({ job, rows: 'shops.csv', poll: '1s', retry: { attempts: 1 } }),
    'shops.csv': 'shop,days\nnorth,3\nsouth,five\n',
    'src/check.sh': 'test "$PARAM_DAYS" -gt 0',
  });
  expect((await amlherd('run', 'batch.yml', '--local')).status).toBe(1);

  write('src/check.sh', 'test "$PARAM_DAYS" -gt 1');
  expect((await amlherd('retry', '@latest')).stderr).toMatch(/The code in src has changed.*--file\s+batch\.yml/s);

  write('shops.csv', 'shop,days\nnorth,3\nsouth,5\n');
  expect(await json('retry', '@latest', '--file', 'batch.yml')).toMatchObject({ state: 'succeeded', attempts: 4 });
  expect((await json('results', '--order', 'item'))[1].params).toEqual({ shop: 'south', days: '5' });
  expect((await amlherd('retry', '@latest', '--items', 0)).stderr).not.toContain('has changed');
});
