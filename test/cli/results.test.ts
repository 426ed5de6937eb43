import { existsSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { withStudioLinks } from '../../src/azureml/studio.ts';
import { csvLine, markdownLine, markdownVerdict, toResult } from '../../src/cli/show/results.ts';
import { project } from '../support/command-line.ts';

const search = (values) => `
job:
  code: ./src
  command: sh score.sh \${{inputs.x}} \${{outputs.report}}
  environment: azureml:env:1
  outputs: { report: { type: uri_folder } }
matrix: { x: ${values}, state: ['=1+1'] }
metric:
  name: score
  goal: maximize
  file: outputs/score.txt
  regex: '\\d+'
  also: [{ name: size, file: report/size.txt, regex: '\\d+' }]
reuse: true
poll: 1s
`;

it("ranks by a job's files, reuses jobs for a wider grid, exports, and runs the best again", async () => {
  const { amlherd, json, write, lines } = project({
    'batch.yml': search('[5]'),
    'src/score.sh': 'echo $1 >> "$HERE/ran"; echo $1 > outputs/score.txt; echo 1$1 > "$2/size.txt"',
  });
  await json('run', 'batch.yml', '--local');
  write('batch.yml', search('[3, 5]'));
  expect(await json('run', 'batch.yml', '--local')).toMatchObject({
    attempts: 1,
    reused: 1,
    best: { item: 1, metric: 5 },
  });
  expect(lines('ran')).toEqual(['5', '3']);

  const [csv, jsonl, misspelt, job] = await Promise.all([
    amlherd('results', '--format', 'csv'),
    amlherd('results', '--format', 'jsonl', '--where', 'size<14', '--top', 1),
    amlherd('results', '--where', 'scor>1'),
    amlherd('results', '--job'),
  ]);
  expect(parse(csv.stdout, { columns: true })).toMatchObject([
    { item: '1', state: 'succeeded', score: '5', size: '15', 'params.state': "'=1+1" },
    { item: '0', reused_from: '' },
  ]);
  expect(JSON.parse(jsonl.stdout)).toMatchObject({ item: 0, metric: 3, also: { size: 13 } });
  expect(misspelt).toMatchObject({ status: 2, stderr: expect.stringContaining('Did you mean "score"?') });

  write('best.yml', job.stdout);
  await json('run', 'best.yml', '--local');
  expect(lines('ran')).toEqual(['5', '3', '5']);
});

it('compares two runs, chooses columns, and downloads every item', async () => {
  const batch = `
job:
  command: test $PARAM_X != $PARAM_BAD && echo $PARAM_X > \${{outputs.out}}/x && echo score=$((PARAM_X * PARAM_BAD))
  environment: azureml:env:1
  outputs: { out: { type: uri_folder } }
matrix: { x: [1, 2], flag: [--fast], bad: [3] }
metric: { name: score, goal: maximize, regex: 'score=(\\d+)' }
then: { command: 'echo all > \${{outputs.sum}}/x', environment: 'azureml:env:1', outputs: { sum: { type: uri_folder } } }
retry: 1
tolerate: 1
poll: 1s
`;
  const { amlherd, json, lines, path } = project({ 'batch.yml': batch });
  const first = await json('run', 'batch.yml', '--local');
  await json('run', 'batch.yml', '--local', '--set', 'bad=2');

  const [compared, raw, table, all, then] = await Promise.all([
    json('results', '--compare', first.id),
    amlherd('results', first.id, '--raw', '--columns', 'flag,score'),
    amlherd('results', '--compare', first.id, '--columns', 'x,change'),
    json('download', '@latest', '--all', '--to', 'got'),
    json('download', '@latest', 'then', '--to', 'merged'),
  ]);
  expect(compared).toMatchObject([
    { change: 'newly_failed', params: { x: '2' }, before: { metric: 6 } },
    { change: 'worse', metric: 2, delta: -1 },
  ]);
  expect(raw.stdout).toBe('flag,score\n--fast,6\n--fast,3\n');
  expect(table.stdout).toBe(
    `x  CHANGE\n2  newly failed\n1  worse\n\nAgainst ${first.id} (bad 3→2): 1 newly failed, 1 worse.\n`,
  );
  expect(all.map(({ job }) => job.split('-').slice(-2).join('-'))).toEqual(['0-1', 'then-1']);
  expect([lines('got/0/out/x'), lines('got/then/sum/x'), existsSync(path('got/1'))]).toEqual([['1'], ['all'], false]);
  expect([then.job, lines('merged/sum/x')]).toEqual([all[1].job, ['all']]);
});

it('keeps text as text in a spreadsheet and in Markdown', () => {
  expect(csvLine(['-1e-3', '-1+1', ' @SUM(A1)', 'a;=b', 'say "hi"\n'])).toBe(
    `-1e-3,'-1+1,"' @SUM(A1)","a;=b","say ""hi""\n"`,
  );
  expect(markdownLine(['a|b', '<b>[x](y)', 'val_loss'])).toBe('| a\\|b | \\<b\\>\\[x\\](y) | val_loss |');
});

it('says under a Markdown table that the then job failed', () => {
  const lines = markdownVerdict({ state: 'failed', then: { state: 'failed' } });
  expect(lines).toEqual(['', 'Batch: **failed**. The "then" job: failed.']);
});

it('gives the duration of the last attempt, and its page in the Studio of its cloud', () => {
  const workspace = { subscriptionId: '00000000-0000-0000-0000-000000000001', resourceGroup: 'group', name: 'lab' };
  const attempts = [{ job: 'a-0-1', startedAt: '2030-01-01T00:00:00Z', endedAt: '2030-01-01T00:01:30Z' }];
  const item = withStudioLinks({ attempts }, workspace, 'https://management.usgovcloudapi.net');
  expect(toResult(item, 0)).toMatchObject({
    seconds: 90,
    studio: expect.stringMatching(/^https:\/\/ml\.azure\.us\/runs\/a-0-1\?wsid=\/subscriptions\/.*\/workspaces\/lab$/),
  });
});
