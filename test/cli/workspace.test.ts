import { expect, it } from 'vitest';
import { batchFile, project } from '../support/command-line.ts';

it('finishes 200 items through failed and lost replies, with one job for each attempt', async () => {
  const { json, serve, servedJobs, lines } = project({
    'batch.yml': batchFile('echo ${{inputs.n}} >> "$HERE/ran"', 200),
  });
  await serve('--faults', 'errors=20%,lost=10%');
  expect(await json('run', 'batch.yml')).toMatchObject({
    state: 'succeeded',
    counts: { succeeded: 200 },
    attempts: 200,
  });

  const known = (await json('results')).flatMap(({ attempts }) => attempts.map(({ job }) => job));
  expect((await servedJobs()).map(({ name }) => name).sort()).toEqual(known.sort());
  expect(
    lines('ran')
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual([...Array(200).keys()]);
});

it('adopts the jobs of an experiment and resubmits the one that failed, then deletes only failed jobs', async () => {
  const job = {
    command: '[ ${{inputs.n}} = 0 ] || [ -e "$HERE/fixed" ]',
    environment: 'azureml:env:1',
    experiment_name: 'old',
  };
  const { amlherd, json, serve, write } = project({ 'first.yml': batchFile('', 2, { job, retry: 1 }) });
  await serve('--faults', 'lag=0s');
  expect((await amlherd('run', 'first.yml')).status).toBe(1);
  write('fixed');

  const [unknown, adopted] = await Promise.all([
    amlherd('adopt', 'no-such-job', '--name', 'other'),
    json('adopt', '--experiment', 'old'),
  ]);
  expect(unknown).toMatchObject({ status: 2, stderr: expect.stringContaining('no-such-job') });
  expect(adopted).toMatchObject({ state: 'succeeded', counts: { total: 2, succeeded: 2 }, attempts: 3 });

  const deletion = await json('delete', 'first', '--jobs', '--state', 'failed', '--keep-record', '--yes');
  expect(deletion).toMatchObject({ record: false, jobs: [expect.stringMatching(/-1-1$/)] });
  expect((await json('list')).map(({ name }) => name)).toEqual(['adopted', 'first']);
});
