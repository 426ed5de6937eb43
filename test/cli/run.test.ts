import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { batchFile, project } from '../support/command-line.ts';
import { describeOutside, outside } from '../support/outside-files.ts';

describeOutside("Microsoft's own job files", () => {
  const basics = (name) => outside(`corpus/jobs/cli/jobs/basics/${name}.yml`);

  it('run unchanged, with the right logs and outputs', async () => {
    const { amlherd, json } = project();
    const run = (name) => json('run', basics(name), '--local');
    const [input, output] = await Promise.all([run('hello-world-input'), run('hello-world-output-data')]);
    const [log, [{ outputs }]] = await Promise.all([amlherd('logs', input.id), json('results', output.id)]);
    expect(log.stdout).toBe('hello world\n42\n');
    expect(readFileSync(join(outputs.hello_output, 'helloworld.txt'), 'utf8')).toBe('hello world\n');
  });
});

it('hands any value to the program as one argument, bare or quoted, and shows it without control characters', async () => {
  const values = ['a  b', `it's "so"`, '$(touch $HERE/ran)', 'a; touch $HERE/ran', 'two\nlines', '\x1b[2J\x9b*'];
  const command = 'printf "%s\\0" ${{inputs.v}} "${{inputs.v}}" \'${{inputs.v}}\' | tee "$HERE/args-$AMLHERD_ITEM"';
  const { amlherd, json, path } = project({ 'batch.json': batchFile(command, 0, { matrix: { v: values } }) });
  await json('run', 'batch.json', '--local');
  expect(values.map((_, item) => readFileSync(path(`args-${item}`), 'utf8'))).toEqual(
    values.map((v) => `${v}\0`.repeat(3)),
  );
  expect(readdirSync(path('.'))).not.toContain('ran');

  const looks = [['results'], ['results', '--json'], ['status', '@latest', 5], ['logs', '@latest', 5]];
  for (const { status, stdout } of await Promise.all(looks.map((args) => amlherd(...args)))) {
    expect(status).toBe(0);
    expect(stdout.replaceAll('\n', '')).toMatch(/^\P{Cc}+$/u);
  }
});

it('explains a failure, then takes a fix for only the items that failed', async () => {
  const job = { command: 'sh train.sh ${{inputs.n}}', code: 'src', environment: 'azureml:env:1' };
  const script = (bad) =>
    `echo $1 >> "$HERE/ran"; case $1 in ${bad}) echo "Error: no file /data/$1.csv"; exit 7;; esac`;
  const { amlherd, json, write, lines } = project({
    'train.yml': batchFile('', 4, { job, retry: { attempts: 1 } }),
    'src/train.sh': script('1|3'),
  });

  const run = await amlherd('run', 'train.yml', '--local', '--json');
  const { id, ...summary } = JSON.parse(run.stdout);
  const counts = { total: 4, waiting: 0, active: 0, succeeded: 2, failed: 2, canceled: 0, stopped: 0 };
  expect(run.status).toBe(1);
  expect(summary).toMatchObject({ name: 'train', state: 'failed', counts, attempts: 4 });

  const [status, timeline, log, watch, strict] = await Promise.all([
    amlherd('status', 'tra'),
    amlherd('status', id, 3),
    amlherd('logs', id),
    amlherd('watch', id),
    amlherd('watch', id, '--exit-status'),
  ]);
  expect([status, timeline, log, watch, strict].map((each) => each.status)).toEqual([0, 0, 0, 0, 1]);
  expect(status.stdout).toContain('2 × program  items 1, 3\n    Error: no file <path>');
  expect(status.stdout).toContain(`amlherd retry ${id}`);
  expect(timeline.stdout).toMatch(/submitted.*failed after .*exit status 7.*│ Error: no file.*→ no attempts left/s);
  expect(log.stdout).toBe('Error: no file /data/1.csv\n');

  write('src/train.sh', script('3'));
  expect((await amlherd('retry', id, '--file', 'train.yml')).status).toBe(1);
  expect(await json('retry', id, '--set', 'command=true')).toMatchObject({ id, state: 'succeeded', attempts: 7 });
  expect(lines('ran').sort()).toEqual(['0', '1', '1', '2', '3', '3']);
});

it('rehearses faults', async () => {
  const { amlherd } = project({ 'batch.yml': batchFile('true') });
  const run = await amlherd(
    'run',
    'batch.yml',
    '--local',
    '--faults',
    'infrastructure=100%',
    '--set',
    'retry.interruptions=1',
  );
  expect(run.status).toBe(1);
  expect(run.stdout).toMatch(/1 failed; 2 jobs.*1 × infrastructure/s);
});
