import { expect, it } from 'vitest';
import { batchFile, project, waitFor } from '../support/command-line.ts';

it('finds batches by name and age, and deletes the old ones once that is agreed', async () => {
  const { amlherd, json, start } = project({ 'done.yml': batchFile('true'), 'busy.yml': batchFile(waitFor('go')) });
  start('run', 'busy.yml', '--local');
  const ran = await Promise.all(
    ['a', 'b'].map((name) => json('run', 'done.yml', '--local', '--set', `name=done-${name}`)),
  );
  const names = async (...flags) => (await json('list', ...flags)).map(({ name }) => name).sort();
  expect([await names('--name', 'DONE', '--since', '1h'), await names('--since', '1ms')]).toEqual([
    ['done-a', 'done-b'],
    [],
  ]);

  const unasked = await amlherd('delete', '--older-than', '1ms');
  expect(unasked).toMatchObject({ status: 2, stderr: expect.stringMatching(/done-a.*the records of 2 batches/s) });
  for (const flags of [[], ['--older-than', '30'], ['@latest', '--older-than', '1ms'], ['@latest', '--owner', 'me']])
    expect((await amlherd('delete', '--yes', ...flags)).status).toBe(2);
  expect(await json('delete', '--older-than', '1h', '--yes')).toEqual([]);
  expect(await json('delete', '--older-than', '1ms', '--owner', 'nobody', '--yes')).toEqual([]);

  const deleted = await json('delete', '--older-than', '1ms', '--jobs', '--yes');
  expect(deleted.map(({ id, jobs }) => [id, jobs.length]).sort()).toEqual(ran.map(({ id }) => [id, 1]));
  expect(await names()).toEqual(['busy']);
});
